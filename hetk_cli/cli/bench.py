"""`hetk bench`: Gram memory, Gram time, one fit and a whole search, each beside its peers."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import InputError, WorkError

if TYPE_CHECKING:
    import pandas as pd

    from hetk_cli.data.table import Table
    from hetk_cli.experiments.run_folder import RunFolder

log = logging.getLogger(__name__)

TABLES = "tables"  # the case of `bench runtime` that fits SVMs on real tables
_SHAPE = ["case", "kernel", "rows", "columns", "cardinality"]
_FORMATS = {"objective": ".7g", "kernel_difference": ".1e", "cardinality": ",g"}
_FORMATS |= dict.fromkeys(["accuracy", "kappa", "auc", "r2", "cv_score", "holdout_score"], ".4f")

cases = click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="NAME",
    help="One of the config's cases, or all. Repeatable. By default, the short ones.",
)


@click.group()
def bench() -> None:
    """Measure memory and speed beside one-hot routes, scikit-learn and intelex."""


@bench.command()
@options.together(cases, options.config, options.seed, options.out, options.resources)
def memory(cases: tuple[str, ...], **flags: Any) -> None:
    """How much a fresh process grows while it builds a Gram matrix."""
    from hetk_cli.experiments.bench.memory import MemoryConfig, bench_memory
    from hetk_cli.experiments.run_folder import open_run

    config = _config(MemoryConfig, "memory", flags).choose(cases)
    with open_run("bench memory", config) as folder:
        results = bench_memory(config, folder)
        figures = ["growth_mb", "gram_mb", "saving", "times_hetk"]
        show(results, [*_SHAPE, "dtype", "route"], figures)
        conclude(folder, [results])


@bench.command()
@options.together(cases, options.run, table_options)
def runtime(cases: tuple[str, ...], **flags: Any) -> None:
    """The time of a Gram matrix on random tables, and of an SVM fit on real ones.

    `--case tables` names the second part.
    """
    from hetk_cli.data.load import load_tables
    from hetk_cli.experiments.bench.runtime import RuntimeConfig, bench_grams, bench_tables
    from hetk_cli.experiments.run_folder import open_run

    config = _config(RuntimeConfig, "runtime", flags)
    if set(cases) == {TABLES}:
        config = config.model_copy(update={"cases": []})
    else:
        config = config.choose([name for name in cases if name != TABLES])
    tables: list[Table] = []
    missing: list[str] = []
    if not config.cases and not config.datasets:
        raise InputError("The config lists no datasets. Add some, or give --dataset.")
    if config.datasets and (not cases or {TABLES, "all"} & {*cases} or flags["datasets"]):
        try:
            tables, missing = load_tables(config.datasets)
        except InputError as error:
            if flags["datasets"] or flags["config_path"] or TABLES in cases:
                raise
            log.warning(f"Leaving out the fits on real tables. {error}")

    with open_run("bench runtime", config, tables) as folder:
        results = []
        if config.cases:
            results.append(grams := bench_grams(config, folder))
            _show_sweeps(grams)
        if tables:
            results.append(fits := bench_tables(config, tables, folder))
            show(_side_by_side(fits, ["dataset", "kernel"]), [], None)
            _explain(fits, ["dataset", "kernel", "route"])
        conclude(folder, results, missing)


@bench.command()
@options.together(cases, options.run, table_options)
def fit(cases: tuple[str, ...], **flags: Any) -> None:
    """One fit beside SVC, KernelRidge and intelex: time, memory, score and objective.

    With --dataset, the cases run on that table in place of their own.
    """
    from hetk_cli.experiments.bench.fit import FitConfig, bench_fit
    from hetk_cli.experiments.run_folder import open_run

    config = _config(FitConfig, "fit", flags).choose(cases, bool(flags["datasets"]))
    tables, missing = _tables(config)
    with open_run("bench fit", config, tables) as folder:
        results = bench_fit(config, tables, folder)
        figures = ["seconds", "peak_mb", "auc", "r2", "objective", "speedup", "times_hetk"]
        show(results, ["case", "dataset", "library", "input"], figures)
        conclude(folder, [results], missing)


@bench.command()
@options.together(cases, options.run, table_options)
def search(cases: tuple[str, ...], **flags: Any) -> None:
    """A whole grid search beside GridSearchCV, on the same candidates and folds.

    With --dataset, the cases run on that table in place of their own.
    """
    from hetk_cli.experiments.bench.search import SearchBenchConfig, bench_search
    from hetk_cli.experiments.run_folder import open_run

    config = _config(SearchBenchConfig, "search", flags).choose(cases, bool(flags["datasets"]))
    tables, missing = _tables(config)
    with open_run("bench search", config, tables) as folder:
        results = bench_search(config, tables, folder)
        figures = ["seconds", "peak_mb", "cv_score", "holdout_score", "speedup", "times_hetk"]
        show(results, ["case", "dataset", "library", "input"], figures)
        conclude(folder, [results], missing)


def show(results: pd.DataFrame, keys: list[str], figures: list[str] | None) -> None:
    """Print the columns that have values (for `None`, all), and under them the rows' notes."""
    import pandas as pd
    from tabulate import tabulate

    shown = results if figures is None else results[[*keys, *figures, "status"]]
    shown = shown.dropna(axis="columns", how="all")
    cells = pd.DataFrame({name: [_cell(name, value) for value in shown[name]] for name in shown})
    if "at_least" in results:
        capped = results.status == "capped"
        bounds = {"seconds": capped, "times_hetk": capped, "speedup": results.at_least}
        for name in bounds.keys() & {*cells}:
            cells.loc[bounds[name].to_numpy() & (cells[name] != ""), name] = "≥" + cells[name]
    align = ["right" if shown[name].dtype.kind in "fi" else "left" for name in shown]
    headers = [name.replace("_", "\n") for name in shown]
    click.echo(tabulate(cells.to_numpy(), headers, disable_numparse=True, colalign=align) + "\n")
    if keys:
        _explain(results, keys)


def conclude(
    folder: RunFolder, results: Sequence[pd.DataFrame], missing: Sequence[str] = ()
) -> None:
    """Draw the plots, say what won, and fail if any measurement did."""
    from hetk_cli.report.bench_plots import figures, headline
    from hetk_cli.report.style import save

    command = folder.record["command"]
    for name, figure in figures(command, folder.path).items():
        save(figure, folder.claim(f"{name}.png"))
    for sentence in headline(command, folder.path):
        click.echo(sentence)
    log.info(f"The tables and plots are in {folder.path}.")
    problems = [f"Left out {each}" for each in missing]
    if failed := sum((frame.status == "failed").sum() for frame in results):
        problems.append(f"{failed} of the measurements failed: the notes above say why.")
    if problems:
        raise WorkError("\n".join(problems))


def _config(kind: Any, name: str, flags: dict[str, Any]) -> Any:
    from hetk_cli.experiments.config import find_config, load_config

    keys = dict(flags)
    given: Path | None = keys.pop("config_path")
    table_flags = keys.pop("table_flags", {})
    return load_config(kind, find_config(given, f"bench-{name}.yaml"), keys, table_flags)


def _tables(config: Any) -> tuple[list[Table], list[str]]:
    from hetk_cli.data.load import load_tables

    specs = dict.fromkeys(spec for case in config.cases for spec in config.specs(case))
    return load_tables(specs) if specs else ([], [])


def _show_sweeps(grams: pd.DataFrame) -> None:
    show(_side_by_side(grams, _SHAPE), [], None)
    _explain(grams, ["case", "route"])


def _side_by_side(results: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A column of seconds for each route that finished, and our speedup."""
    import pandas as pd

    rows = []
    for values, routes in results.groupby(keys, sort=False):
        done = routes[routes.status == "ok"]
        seconds = {f"{row.route}_(s)": row.seconds for row in done.itertuples()}
        speedup = routes.speedup[routes.route == "hetero"].max()
        rows.append(dict(zip(keys, values, strict=True)) | {"speedup": speedup} | seconds)
    frame = pd.DataFrame(rows)
    return frame[[*frame.columns.drop("speedup"), "speedup"]]


def _explain(results: pd.DataFrame, keys: list[str]) -> None:
    """Each note once, with the rows that it is about."""
    for note, rows in results.groupby("note", sort=False):
        alike = results.merge(rows[keys[:-1]].drop_duplicates())
        named = keys[:-1] if len(alike) == len(rows) else keys
        labels = [" ".join(map(str, row)) for row in rows[named].drop_duplicates().to_numpy()]
        level = (
            logging.WARNING if rows.status.isin(["failed", "not-converged"]).any() else logging.INFO
        )
        log.log(level, f"{'; '.join(labels)}: {note}")


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else value or ""
    if value != value:
        return ""
    return format(value, _FORMATS.get(column, ",.0f" if value >= 100 else "#.3g"))
