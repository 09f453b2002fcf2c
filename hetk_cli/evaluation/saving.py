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
