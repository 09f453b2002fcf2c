"""`hetk bench`: accuracy, a Gram matrix, one fit and a whole search, each beside its peers."""

from __future__ import annotations

import logging
from collections.abc import Callable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.measurements import conclude, show, show_means, show_routes
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import InputError

if TYPE_CHECKING:
    from hetk_cli.data.table import Table

log = logging.getLogger(__name__)

TABLES = "tables"  # the case of `bench runtime` that fits SVMs on real tables
_SHAPE = ["case", "kernel", "rows", "columns", "cardinality"]

cases = click.option(
    "--case",
    "cases",
    multiple=True,
    metavar="NAME",
    help="One of the config's cases, or all. Repeatable. By default, the short ones.",
)

folder_of_tables = options.together(
    click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path)),
    click.option("--table", "tables", multiple=True, metavar="NAME", help="Only it. Repeatable."),
    click.option("--fold", type=int, help="The fold to test on. By default, 0."),
    *(options.config, options.seed, options.out, options.jobs),
)


@click.group()
def bench() -> None:
    """Measure accuracy, memory and speed beside other libraries."""


@bench.command()
@click.option(
    "--peer",
    "peers",
    multiple=True,
    type=click.Choice(["catboost", "lightgbm", "skrub", "scikit-learn"]),
    help="Repeatable. By default, the first three, where installed.",
)
@click.option("--splits", type=int, help="How many shuffles of each table. By default, 3.")
@click.option("--train-rows", metavar="N|all", help="The most rows to train on. By default, 4000.")
@click.option(
    "--generated",
    multiple=True,
    type=int,
    metavar="ROWS",
    help="A made-up table with this many training rows, in place of the config's. Repeatable.",
)
@click.option(
    "--widen",
    type=int,
    metavar="N",
    help="Also run each table with N times the columns. The new ones are shuffled copies.",
)
@click.option(
    "--cap",
    type=float,
    metavar="SECONDS",
    help="Stop a peer that is slower than this and than auto.",
)
@click.option(
    "--patience",
    type=float,
    metavar="SECONDS",
    help="After so long a fit, its table gets no further split.",
)
@click.option(
    "--job",
    type=click.Choice(
        ["deviance", "quantiles", "forecast", "trials", "shapes", "series", "survival", "several"]
    ),
    help="Measure this in place of the usual loss, beside the peers that suit it.",
)
@options.together(options.run, table_options)
def accuracy(**flags: Any) -> None:
    """The loss and time of auto beside CatBoost, LightGBM and skrub, on the same splits."""
    from hetk_cli.bench.accuracy.contest import AccuracyConfig, arenas_for, bench_accuracy
    from hetk_cli.bench.report.accuracy import markdown, summary
    from hetk_cli.files import write_text
    from hetk_cli.runs.folder import open_run

    config = _config(AccuracyConfig, "accuracy", flags)
    if flags["generated"] and not flags["datasets"]:
        config = config.model_copy(update={"datasets": []})
    tables, missing = _accuracy_tables(config, named=bool(flags["datasets"]))
    if config.job:
        _jobs(config, tables)
        return
    arenas = arenas_for(config, tables)
    with open_run("bench accuracy", config, tables) as folder:
        results = bench_accuracy(config, arenas, folder)
        folder.write_table("accuracy-tables.csv", means := summary(results))
        write_text(markdown(results), folder.claim("accuracy.md"))
        show_means(means, results)
        conclude(folder, [results], missing)


def _jobs(config: Any, tables: list[Table]) -> None:
    from tabulate import tabulate

    from hetk_cli.bench.accuracy.jobs import bench_jobs
    from hetk_cli.bench.accuracy.series import bench_series
    from hetk_cli.bench.accuracy.several import bench_several
    from hetk_cli.bench.accuracy.shapes import bench_shapes
    from hetk_cli.bench.accuracy.survival import bench_survival
    from hetk_cli.runs.folder import open_run

    own = {
        "shapes": bench_shapes,
        "series": bench_series,
        "survival": bench_survival,
        "several": bench_several,
    }
    measure = own.get(config.job, bench_jobs)
    if not tables and measure is not bench_shapes:
        raise InputError("--job needs a table. Name one with --dataset.")
    with open_run("bench accuracy", config, tables) as folder:
        folder.write_table("jobs-tables.csv", means := measure(config, tables, folder))
    click.echo(
        tabulate(
            means.astype(object).where(means.notna(), None), "keys", showindex=False, floatfmt=".5g"
        )
    )
    log.info(f"The tables are in {folder.path}.")


def _accuracy_tables(config: Any, named: bool) -> tuple[list[Table], list[str]]:
    from hetk_cli.data.load import load_plain_tables, load_tables

    load = load_tables if config.job in ("survival", "several") else load_plain_tables
    if not config.datasets and not config.generated:
        raise InputError("The config lists no datasets. Add some, or give --dataset.")
    try:
        return load(config.datasets) if config.datasets else ([], [])
    except InputError as error:
        if named:
            raise
        raise InputError(
            f"{error}\nThe config's tables are not all here. Name a table with --dataset and "
            "--target, or try --dataset demo."
        ) from error


@bench.command()
@options.together(cases, options.config, options.seed, options.out, options.resources)
def memory(cases: tuple[str, ...], **flags: Any) -> None:
    """How much a fresh process grows while it builds a Gram matrix."""
    from hetk_cli.bench.memory import MemoryConfig, bench_memory
    from hetk_cli.runs.folder import open_run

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
    from hetk_cli.bench.runtime import RuntimeConfig, bench_grams, bench_tables
    from hetk_cli.data.load import load_plain_tables
    from hetk_cli.runs.folder import open_run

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
            tables, missing = load_plain_tables(config.datasets)
        except InputError as error:
            if flags["datasets"] or flags["config_path"] or TABLES in cases:
                raise
            log.warning(f"Leaving out the fits on real tables. {error}")

    with open_run("bench runtime", config, tables) as folder:
        results = []
        if config.cases:
            results.append(grams := bench_grams(config, folder))
            show_routes(grams, _SHAPE, named_by=["case"])
        if tables:
            results.append(fits := bench_tables(config, tables, folder))
            show_routes(fits, ["dataset", "kernel"], named_by=["dataset", "kernel"])
        conclude(folder, results, missing)


@bench.command()
@options.together(cases, options.run, table_options)
def fit(cases: tuple[str, ...], **flags: Any) -> None:
    """One fit beside SVC, KernelRidge and intelex: time, memory, score and objective.

    With --dataset, the cases run on that table in place of their own.
    """
    from hetk_cli.bench.fit import FitBenchConfig, bench_fit

    _race("fit", FitBenchConfig, bench_fit, ["auc", "r2", "objective", "gap"], cases, flags)


@bench.command()
@options.together(cases, options.run, table_options)
def search(cases: tuple[str, ...], **flags: Any) -> None:
    """A whole grid search beside GridSearchCV, on the same candidates and folds.

    With --dataset, the cases run on that table in place of their own.
    """
    from hetk_cli.bench.search import SearchBenchConfig, bench_search

    _race("search", SearchBenchConfig, bench_search, ["cv_score", "holdout_score"], cases, flags)


@bench.command()
@options.together(options.config, options.seed, options.out)
def coverage(**flags: Any) -> None:
    """Whether intervals and probabilities hold on simulated new rows."""
    from tabulate import tabulate

    from hetk_cli.bench.coverage import CoverageConfig, bench_coverage
    from hetk_cli.runs.folder import open_run

    config = _config(CoverageConfig, "coverage", flags)
    with open_run("bench coverage", config) as folder:
        results = bench_coverage(config, folder)
    click.echo(tabulate(results.round(3).fillna(""), "keys", showindex=False))
    log.info(f"The table is in {folder.path}.")


@bench.command()
@folder_of_tables
def predict(**flags: Any) -> None:
    """What auto costs in production, full and compact, beside default CatBoost.

    FOLDER has a tables.csv, which lists files with a column `fold`.
    """
    from tabulate import tabulate

    from hetk_cli.bench.arena.predict import PredictConfig, bench_predict, ratios
    from hetk_cli.bench.arena.tables import specs_in
    from hetk_cli.runs.folder import open_run

    if not find_spec("catboost"):
        raise InputError("This benchmark needs catboost. Run: pip install catboost")
    config = _config(PredictConfig, "predict", flags)
    specs = specs_in(config.folder, config.tables)
    with open_run("bench predict", config) as folder:
        folder.record["versions"]["catboost"] = metadata.version("catboost")
        folder.write_table(
            "predict-ratios.csv", table := ratios(bench_predict(config, specs, folder))
        )
    click.echo(tabulate(table, "keys", showindex=False, floatfmt=".3f"))
    log.info(f"Under 1 is better. The figures behind these ratios are in {folder.path}.")


@bench.command()
@folder_of_tables
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(["standard", "kernels", "best", "catboost"]),
    help="An effort of auto, its kernels alone, or the peer. Repeatable. By default, standard "
    "and catboost.",
)
@click.option("--apart", multiple=True, metavar="NAME", help="Also rate these alone. Repeatable.")
@click.option("--cap", type=float, metavar="SECONDS", help="Stop the peer after so long.")
def arena(**flags: Any) -> None:
    """Auto's Elo against its time, beside published results such as TabArena's.

    FOLDER has a tables.csv, which lists files with a column `fold`, and a published.csv.
    """
    from tabulate import tabulate

    from hetk_cli.bench.arena.contest import PEER, ArenaConfig, bench_arena
    from hetk_cli.bench.arena.ratings import plot_ratings, ratings, read_published
    from hetk_cli.bench.arena.tables import specs_in
    from hetk_cli.report.plots.style import save
    from hetk_cli.runs.folder import open_run

    config = _config(ArenaConfig, "arena", flags)
    if PEER in config.methods and not find_spec(PEER):
        raise InputError("catboost is not installed. Install it, or pass --method standard.")
    specs_in(config.folder, config.apart)
    specs = specs_in(config.folder, config.tables)
    published = read_published(config.folder, [str(spec.name) for spec in specs])
    if config.fold:
        log.warning(f"The published errors compare only if they too are of fold {config.fold}.")
    with open_run("bench arena", config) as folder:
        if PEER in config.methods:
            folder.record["versions"][PEER] = metadata.version(PEER)
        results = bench_arena(config, specs, folder)
        folder.write_table("arena-elo.csv", table := ratings(results, published, config.apart))
        save(plot_ratings(table, len(specs)), folder.claim("arena.png"))
        shown = table[table.source == "measured"].drop(columns="source").round(2)
        cells = shown.astype(object).where(shown.notna(), None)
        click.echo(tabulate(cells, "keys", showindex=False, floatfmt=".4g"))
        conclude(folder, [results])


def _race(
    name: str,
    kind: Any,
    measure: Callable[..., Any],
    scores: list[str],
    cases: tuple[str, ...],
    flags: dict[str, Any],
) -> None:
    from hetk_cli.data.load import load_plain_tables
    from hetk_cli.runs.folder import open_run

    config = _config(kind, name, flags).choose(cases, bool(flags["datasets"]))
    specs = dict.fromkeys(spec for case in config.cases for spec in config.specs(case))
    tables, missing = load_plain_tables(specs) if specs else ([], [])
    with open_run(f"bench {name}", config, tables) as folder:
        results = measure(config, tables, folder)
        figures = ["seconds", "peak_mb", *scores, "speedup", "times_hetk"]
        show(results, ["case", "dataset", "library", "input"], figures)
        conclude(folder, [results], missing)


def _config(kind: Any, name: str, flags: dict[str, Any]) -> Any:
    from hetk_cli.config.base import find_config, load_config

    keys = dict(flags)
    given: Path | None = keys.pop("config_path")
    table_flags = keys.pop("table_flags", {})
    return load_config(kind, find_config(given, f"bench-{name}.yaml"), keys, table_flags)
