"""Which model `fit` trains, and whether that model takes the parameters that were asked for."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from hetk_cli.config.fit import FLAGGED, SETTINGS
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError, suggestion
from hetk_cli.models.postprocessing_options import Postprocessing
from hetk_cli.models.recipe import all_parameters
from hetk_cli.parameters import parameters_of
from hetk_cli.parts import LEARNERS

_IN_ORDER_OF_CHOICE = "auto", "svm", "ridge", "logistic", "knn"
_COUNTERPARTS = {
    "class_weight": "To weigh rows, use --weight COLUMN.",
    "calibrate": "For how sure a prediction is, use hetk predict --interval 0.9.",
    "threshold": "For a range around a prediction, use hetk predict --interval 0.9.",
    "intervals": "For how sure a prediction is, use --calibrate.",
}


def default_model(asked: Collection[str], table: Table) -> str:
    """`auto`, unless these parameters need another model.

    If no model takes them all, it is the first that takes the most, and `require_known` will name
    the rest.
    """

    def taken_by(model: str) -> int:
        return len(set(asked) & set(_known_parameters(model, table)))

    suited = [
        name for name in _IN_ORDER_OF_CHOICE if table.kind.has_classes or LEARNERS[name].regresses
    ]
    return max(suited, key=taken_by)


def require_known(
    asked: Mapping[str, Any], model: str, table: Table, ignorable: Collection[str]
) -> None:
    """Stop at the first parameter that the model does not take, unless it is `ignorable`."""
    learner = LEARNERS[model]
    if not (learner.can_be_saved or asked.get("compact") or asked.get("monotone")):
        raise InputError(f"{model} can be saved only as a student. Add --compact, or use auto.")
    known = [*_known_parameters(model, table), *ignorable]
    if (name := next((name for name in asked if name not in known), None)) is None:
        return
    if name in parameters_of(learner) or name in parameters_of(Postprocessing):
        raise unsuited(name, table)
    # A slip may be meant for another model, which the right spelling would have chosen.
    of_others = get_close_matches(name, all_parameters(), n=1)
    hint = suggestion(name, [*known, *of_others])
    if owners := [other for other, each in LEARNERS.items() if name in parameters_of(each)]:
        hint = f"It suits --model {' or '.join(owners)}."
    elif name in TableSpec.model_fields:
        hint = f"Pass --{name.replace('_', '-')} in place of --param."
    raise InputError(f"{model} has no parameter '{name}'. {hint}")


def _known_parameters(model: str, table: Table) -> list[str]:
    learner = LEARNERS[model]
    declared = {**parameters_of(learner), **parameters_of(Postprocessing)}
    known = [name for name, each in declared.items() if each.suits(table.kind.has_classes)]
    if not learner.own_encoding:
        of_learners = {name for each in LEARNERS.values() for name in parameters_of(each)}
        known += ["kernel", "encoding", *sorted(all_parameters().keys() - of_learners)]
    return [*known, "seed", "categorical", *SETTINGS]


def unsuited(name: str, table: Table) -> InputError:
    """For a parameter of the other task."""
    option = f"--{name.replace('_', '-')}" if name in FLAGGED else name
    needs, has = (
        ("a regression", "classes") if table.kind.has_classes else ("classes", "a regression")
    )
    if not table.kind.is_plain:
        return InputError(f"{option} does not work with {table.kind.noun}. Leave it out.")
    default = "Leave it out, or check --task."
    return InputError(
        f"{option} is for {needs}, not for {has} such as '{table.target_name}'. "
        f"{_COUNTERPARTS.get(name, default)}"
    )
