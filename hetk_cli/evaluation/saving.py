"""The tables and the page of `evaluate` or `explain`, written into a folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from hetk_cli.data.output import write_csv
from hetk_cli.report.page import write_page
from hetk_cli.report.sections import Section
from hetk_cli.runs.manifest import OutputFolder

Folder = str | os.PathLike[str]


def stacked_by_target(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table from each target's. Of several, a first column names the target."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    filled = {name: table for name, table in tables.items() if len(table)} or tables
    return pd.concat(filled, names=["target", None]).reset_index(0).reset_index(drop=True)


def headed_by_target(texts: Mapping[str, str]) -> str:
    """One text from each target's. Of several, each stands under its target's name."""
    if len(texts) == 1:
        return next(iter(texts.values()))
    return "\n\n".join(f"== {name} ==\n{text}" for name, text in texts.items())


def save_results(
    tables: Mapping[str, pd.DataFrame],
    page: Section,
    folder: OutputFolder,
    command: str,
    subject: str,
) -> Path:
    """No table or plot of an earlier call remains. An empty table leaves no file."""
    with TemporaryDirectory(prefix="hetk-") as scratch:
        for name, table in tables.items():
            if len(table):
                write_csv(table, Path(scratch, f"{name}.csv"))
        write_page(page, Path(scratch, folder.page.name), command, subject)
        folder.replace_with(Path(scratch))
    return folder.page
