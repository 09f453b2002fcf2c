"""`read_table`: a file as the commands read it, for use in Python."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from hetk_cli.data.build import build_features
from hetk_cli.data.checks.values import about_readings
from hetk_cli.data.columns.zones import marked_utc
from hetk_cli.data.readers import read_file
from hetk_cli.data.spec import ReadOptions, TableSpec
from hetk_cli.errors import DataWarning, InputError, suggestion

_ROLES = ("categorical", "numeric", "date", "text", "drop")


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a file as the commands do.

    Parameters
    ----------
    path : str or Path
        A CSV, ARFF, Parquet or spreadsheet file.
    **options
        The commands' flags for reading, with `_` for `-`, such as `skip_rows=2` or
        `missing=[-999]`; and `categorical`, `numeric`, `date`, `text` and `drop`.

    Returns
    -------
    frame : DataFrame
        Every column as floats, datetimes or categories of text.
    """
    known = [*ReadOptions.model_fields, *_ROLES]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"There is no option '{unknown[0]}'. {suggestion(unknown[0], known)}")
    try:
        spec = TableSpec(path=os.fspath(path), **options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}.") from error
    frame, columns = build_features(read_file(Path(path).expanduser(), spec), spec)
    for message in about_readings(columns):
        warnings.warn(message, DataWarning, stacklevel=2)
    return marked_utc(frame, columns)
