"""What the next experiment is for: targets to raise or lower, and requirements to meet."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.data.columns.names import Names
from hetk_cli.data.roles.target import position_of
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.targets.scores import probabilities

_SIGNS = {"max": 1, "min": -1}


class Goal(NamedTuple):
    """The `target` is a position among the model's. A `sign` of 1 maximises, and −1 minimises."""

    target: int
    sign: int


class Requirement(NamedTuple):
    """A number is to lie between `low` and `high`; or classes are to be the one at `label`."""

    target: int
    low: float = -np.inf
    high: float = np.inf
    label: int | None = None

    def chances(self, scores: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """From the target's own scores, and for a number their standard deviations."""
        if self.label is not None:
            return probabilities(scores)[:, self.label]
        below_low, below_high = (
            scipy.special.ndtr((end - scores[:, 0]) / (deviations + 1e-100))
            for end in (self.low, self.high)
        )
        return below_high - below_low


def read_goals(model: Fitted, given: Sequence[str]) -> list[Goal]:
    """Each is `TARGET=max` or `TARGET=min`."""
    goals: dict[int, Goal] = {}
    for text in given:
        name, _, way = (part.strip() for part in text.rpartition("="))
        if not name or way.lower() not in _SIGNS:
            raise InputError(f"--goal takes TARGET=max or TARGET=min, not '{text}'.")
        target = _position(model, name, "--goal")
        if not model.by_target[target].kind.is_number:
            raise InputError(f"A goal needs a number. For a class, use --require {name}=LABEL.")
        if target in goals:
            raise InputError(f"--goal names '{name}' twice. Give it one direction.")
        goals[target] = Goal(target, sign=_SIGNS[way.lower()])
    return list(goals.values())


def read_requirements(model: Fitted, given: Sequence[str]) -> list[Requirement]:
    """Each is like `density<=8` or `cracked=no`. Two bounds on one target make one requirement."""
    found: dict[int, Requirement] = {}
    for text in given:
        if not (match := re.fullmatch(r"(.+?)\s*([<>]=?|==?)\s*(.+)", text.strip())):
            raise InputError(
                f'--require takes "TARGET<=8", "TARGET>=8" or TARGET=LABEL, not {text}.'
            )
        name, relation, value = match.groups()
        target = _position(model, name, "--require")
        old = found.get(target, Requirement(target))
        new = _narrowed(old, model.by_target[target], relation[0], value)
        if new.low >= new.high or old.label not in (None, new.label):
            raise InputError(f"Nothing can meet all that is required of '{name}'. Check --require.")
        found[target] = new
    return list(found.values())


def _narrowed(old: Requirement, model: Fitted, relation: str, value: str) -> Requirement:
    name = model.inputs.target
    if model.kind.has_classes != (relation == "="):
        form = f"{name}=LABEL" if model.kind.has_classes else f'"{name}<=8" or "{name}>=8"'
        raise InputError(f"'{name}' is {model.kind.noun}, so write its requirement as {form}.")
    if relation == "=":
        return old._replace(label=position_of(value, model.labels.tolist(), "--require"))
    try:
        bound = float(value)
    except ValueError:
        bound = np.nan
    if np.isnan(bound):
        raise InputError(f"--require needs a number for '{name}', such as 8.5, not '{value}'.")
    if relation == "<":
        return old._replace(high=min(old.high, bound))
    return old._replace(low=max(old.low, bound))


def _position(model: Fitted, name: str, flag: str) -> int:
    names = [own.inputs.target or "y" for own in model.by_target]
    return names.index(Names(names).find(name, flag))
