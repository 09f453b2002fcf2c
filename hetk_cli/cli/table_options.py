"""The flags that say how to read a table, shared by the commands that take one."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from hetk_cli.parts import LIKELIHOODS

Command = Callable[..., Any]

_READING: dict[str, dict[str, Any]] = {
    "--separator": {"metavar": "CHAR", "help": "Between fields: a character, 'tab' or 'space'."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "--charset": {"metavar": "NAME", "help": "The file's character set, such as cp1250."},
    "--date-order": {
        "type": click.Choice(["dmy", "mdy"]),
        "help": "Whether 01/02/2024 has the day or the month first.",
    },
    "--header-row": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "The row of column names, from 1; 0 if there is none.",
    },
    "--skip-rows": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "Rows to skip under the header, such as units.",
    },
    "--sheet": {"metavar": "NAME", "help": "A workbook's sheet, by name or number."},
    "--missing": {
        "metavar": "TOKEN",
        "multiple": True,
        "help": "A further mark for a missing value, such as -999. Repeatable.",
    },
}
_COLUMNS = {"metavar": "COLUMN", "multiple": True}
_ROLES: dict[str, dict[str, Any]] = {
    "--target": {**_COLUMNS, "help": "The column to predict. Repeat it for several."},
    "--event": {
        "metavar": "COLUMN",
        "help": "The target is a time to an event, and this says whether it was seen: 1 or true.",
    },
    "--task": {
        "type": click.Choice(["classification", "binary", "multiclass", "regression"]),
        "help": "By default, decided from the target's values.",
    },
    "--categorical": {**_COLUMNS, "help": "Take this column as categories. Repeatable."},
    "--numeric": {
        **_COLUMNS,
        "help": "Take this column as numbers, even those that look like marks. Repeatable.",
    },
    "--date": {
        **_COLUMNS,
        "help": "Take this column's numbers as dates, such as 240320 or 45371. Repeatable.",
    },
    "--text": {
        **_COLUMNS,
        "help": "Let this column's spelling count, where a metric is learnt. Repeatable.",
    },
    "--drop": {**_COLUMNS, "help": "Leave this column out. Repeatable."},
    "--group": {"metavar": "COLUMN", "help": "Keep rows that share this value in one fold."},
    "--group-copies/--no-group-copies": {
        "default": None,
        "help": "Keep all equal rows in one fold, or none. By default, only true copies.",
    },
    "--time": {"metavar": "COLUMN", "help": "Validate in this order: train on earlier rows only."},
    "--series": {**_COLUMNS, "help": "With --time: it names each row's series. Repeatable."},
    "--horizon": {
        "type": click.IntRange(min=1),
        "metavar": "N",
        "help": "With --time: validate forecasts of up to this many periods.",
    },
    "--holidays": {"metavar": "PLACE", "help": "Learn public holidays, such as US or DE-BY."},
    "--weight": {"metavar": "COLUMN", "help": "Count each row this many times."},
    "--positive": {"metavar": "LABEL", "help": "The class of interest, of two."},
    "--log-target/--no-log-target": {
        "default": None,
        "help": "Fit on the target's logarithm. Answers and scores stay in its own units.",
    },
    "--likelihood": {
        "type": click.Choice(list(LIKELIHOODS)),
        "help": "The kind of number: plain, with outliers, a count, or an amount that is often 0.",
    },
    "--exposure": {"metavar": "COLUMN", "help": "Time at risk. Predictions are in proportion."},
    "--binarize/--no-binarize": {"default": None, "help": "The majority class against the rest."},
}


def reading_options(command: Command) -> Command:
    """Pass `table_flags`: the fields of `ReadOptions` that the user gave."""
    return _gathered(command, _READING)


def table_options(command: Command) -> Command:
    """Pass `table_flags`: the fields of `TableSpec` that the user gave."""
    return _gathered(command, _ROLES | _READING)


def _gathered(command: Command, options: dict[str, dict[str, Any]]) -> Command:
    fields = [flag.split("/")[0].removeprefix("--").replace("-", "_") for flag in options]

    @wraps(command)
    def gather(*args: Any, **kwargs: Any) -> Any:
        values = {field: kwargs.pop(field) for field in fields}
        given = {field: value for field, value in values.items() if value not in (None, ())}
        return command(*args, table_flags=given, **kwargs)

    for flag, settings in reversed(options.items()):
        click.option(flag, **settings)(gather)
    return gather
