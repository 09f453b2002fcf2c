"""Classes that are too small, or not really classes."""

import re
import shlex
from collections.abc import Iterator, Sequence

import numpy as np

from hetk_cli.data.checks.common import Advice, listed, missing_flags
from hetk_cli.data.checks.levels import respellings
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError

_NO_ANSWER = re.compile(r"(?i)#?n[/.]?a\.?|nan|<na>|null|\\n|#\S+[!?]|-9+|9{2,}")


def require_plain_labels(table: Table) -> None:
    """Stop where Yes beside yes, or NA, would be learnt as a class of its own."""
    if not table.kind.has_classes:
        return
    if doubts := list(about_labels(table.target_name, table.classes, np.bincount(table.target))):
        confirm = f"--categorical {shlex.quote(table.target_name)}"
        raise InputError(f"{' '.join(doubts)} If the classes are right, confirm with {confirm}.")


def warnings(table: Table, folds: int | None) -> Iterator[str]:
    counts = np.bincount(table.target)
    rare = [
        f"'{name}' ({n})" for name, n in zip(table.classes, counts, strict=True) if n < (folds or 5)
    ]
    if rare:
        named = ", ".join(rare[:8]) + (f" and {len(rare) - 8} more" if len(rare) > 8 else "")
        other = " or --binarize" if len(counts) > 2 else ""
        yield (
            f"Some classes have fewer rows than the {folds} folds: {named}; "
            f"consider fewer --folds{other}."
            if folds
            else f"Some classes have very few rows: {named}; consider more rows{other}."
        )


def about_labels(
    name: str, labels: Sequence[str], counts: np.ndarray, advice: Advice = missing_flags
) -> Iterator[str]:
    twins, rows = respellings(labels, counts)
    is_alphabet = len(labels) > 26 and all(len(label) == 1 for label in labels)
    if twins and not is_alphabet:
        yield (
            f"The target '{name}' has classes that differ only in spelling, such as "
            f"{listed(twins, 3)}, in {rows:,} row(s): unify them."
        )
    are_places = all(re.fullmatch("[A-Z]{2}", label) for label in labels)  # Namibia, North America
    for label, count in zip(labels, counts, strict=True):
        is_counted_to = label.isdigit() and len(labels) > 20
        if _NO_ANSWER.fullmatch(label) and len(labels) > 2 and not (are_places or is_counted_to):
            yield (
                f"The target '{name}' has the class '{label}' in {count:,} row(s): if that means "
                f"missing, {advice([label])}."
            )
