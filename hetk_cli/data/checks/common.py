"""What the checks share: a column as codes, its name as words, and the wording of a finding."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

ENOUGH_ROWS = 20  # in fewer, every pattern arises by chance

Advice = Callable[[Sequence[str]], str]  # how to make these values missing


class Finding(NamedTuple):
    """What is said of one column, what of several, and the flag that helps."""

    singular: str
    plural: str
    flag: str


def sentences(findings: Mapping[str, Finding | None]) -> Iterator[str]:
    """One sentence for all the columns with the same finding."""
    for finding in dict.fromkeys(filter(None, findings.values())):
        names = [name for name, each in findings.items() if each == finding]
        if len(names) == 1:
            name = names[0]
            yield f"'{name}' {finding.singular}: consider {finding.flag} {shlex.quote(name)}."
        else:
            yield f"{listed(names)} {finding.plural}: consider {finding.flag} for each."


def missing_flags(marks: Sequence[str]) -> str:
    return "pass " + " ".join(f"--missing {shlex.quote(mark)}" for mark in marks)


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + more


def codes_of(values: pd.Series) -> np.ndarray:
    """0 where missing, and from 1 for each distinct value."""
    categorical = isinstance(values.dtype, pd.CategoricalDtype)
    codes = values.array.codes if categorical else pd.factorize(values.to_numpy())[0]
    return codes.astype(np.int64) + 1


def are_whole(numbers: np.ndarray) -> bool:
    return not (np.floor(numbers) < numbers).any()
