"""An output with columns of the user's choice, under names of their choice."""

from collections.abc import Sequence

import pandas as pd

from hetk_cli.errors import InputError, suggestion


def chosen_from(scored: pd.DataFrame, choices: Sequence[str]) -> pd.DataFrame:
    """Each choice is `COLUMN` or `NAME=COLUMN`. A label may hold a `=` too, as `<=50K` does."""
    columns: dict[str, pd.Series] = {}
    for choice in choices:
        is_renamed = "=" in choice and choice not in scored
        name, source = choice.split("=", 1) if is_renamed else (choice, choice)
        if source not in scored:
            raise InputError(
                f"--column {choice}: the output has no '{source}'. {suggestion(source, scored)} "
                "To copy a column of the file, use --keep."
            )
        if not name.strip() or name in columns:
            raise InputError(f"--column {choice} needs a name of its own, as in NAME={source}.")
        columns[name] = scored[source]
    return pd.DataFrame(columns)
