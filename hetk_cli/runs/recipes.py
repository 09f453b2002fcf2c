"""`recipes.json`: what each candidate of a run is, so that none is parsed out of CSV cells."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from hetk_cli.errors import InputError
from hetk_cli.files import write_text
from hetk_cli.runs.folder import RunFolder
from hetk_cli.runs.tables import PARAMETERS

_FILE = "recipes.json"
_SETTINGS = ("scaling", "cross_fit", "class_weight", "fit_intercept", "standardize_target", "seed")


def write_recipes(folder: RunFolder, by_table: dict[str, list[dict[str, Any]]]) -> None:
    write_text(json.dumps(by_table), folder.claim(_FILE))


def read_recipe(folder: Path, record: dict[str, Any], row: pd.Series) -> dict[str, Any]:
    """The parameters of the candidate in this row of `cv.csv`."""
    if record["format_version"] == 1:
        return _from_cells(record["config"], row)
    try:
        return json.loads((folder / _FILE).read_bytes())[row.dataset][row.candidate]
    except (FileNotFoundError, ValueError, LookupError):
        raise InputError(f"{folder / _FILE} is missing or damaged. Repeat the search.") from None


def _from_cells(config: dict[str, Any], row: pd.Series) -> dict[str, Any]:
    """A run of version 1 has its candidates nowhere else."""
    cells = row.filter(PARAMETERS).dropna().drop("gamma_scale", errors="ignore").to_dict()
    for key, cell in cells.items():
        if isinstance(cell, str) and cell[0] in "[{0123456789":
            cells[key] = json.loads(cell)
    return {key: config[key] for key in _SETTINGS if key in config} | cells
