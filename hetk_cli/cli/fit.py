"""`hetk fit`: train on all rows, and keep the model."""

import logging
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import InputError
from hetk_cli.files import is_stream
from hetk_cli.parts import ENCODINGS, KERNELS, LEARNERS

if TYPE_CHECKING:
    from hetk_cli.config.fit import FitConfig
    from hetk_cli.models.recipe import Recipe
    from hetk_cli.runs.output_file import OutputFile

log = logging.getLogger(__name__)


@click.command()
@click.argument("dataset")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file."
)
@click.option(
    "--from-run",
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="Take the target, columns and winner of this search. The next three flags narrow it.",
)
@click.option("--encoding", type=click.Choice([*ENCODINGS]))
@click.option(
    "--model",
    type=click.Choice([*LEARNERS]),
    help="By default auto, unless another flag needs another model.",
)
@click.option("--kernel", type=click.Choice([*KERNELS]))
@click.option(
    "--param", "pairs", multiple=True, metavar="NAME=VALUE", help="Such as C=10. Repeatable."
)
@options.parameters
@click.option(
    "--calibrate/--no-calibrate", default=None, help="Give probabilities, learnt out of fold."
)
@click.option(
    "--threshold",
    metavar="RULE",
    help="Predict the positive class above a probability: 0.2, or the one for f1, recall=0.8 or "
    "cost=5 (a miss, in false alarms).",
)
@click.option(
    "--intervals/--no-intervals",
    default=None,
    help="Prepare a regression for predict --interval. On by default.",
)
@click.option(
    "--keep-rows/--no-keep-rows",
    default=None,
    help="Store the training rows' cells, for explain to show beside a row.",
)
@click.option(
    "--compact/--no-compact",
    default=None,
    help="Keep a small, quick student of the model, and no training row.",
)
@click.option(
    "--monotone",
    multiple=True,
    metavar="COLUMN=up|down",
    callback=lambda _, __, pairs: _directions(pairs),
    help="The answer only rises, or only falls, with it. Repeatable. Implies --compact.",
)
@click.option(
    "--out-of-fold",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a prediction of each training row, by a model that never saw it.",
)
@click.option("--time-limit", type=float, metavar="SECONDS", help="The cap on the whole command.")
@click.option("--scheduler", metavar="ADDRESS", help="Fit auto's members on this Dask cluster.")
@options.together(options.config, options.seed, options.resources)
@table_options
def fit(
    dataset: str,
    out: Path,
    from_run: Path | None,
    out_of_fold: Path | None,
    pairs: tuple[str, ...],
    config_path: Path | None,
    table_flags: dict[str, Any],
    **flags: Any,
) -> None:
    """Train a model on all rows of DATASET, and save it."""
    started = time.monotonic()
    from hetk_cli.config.base import find_config, load_config
    from hetk_cli.config.fit import FitConfig
    from hetk_cli.deployment import fitting
    from hetk_cli.deployment.description import describe_postprocessing
    from hetk_cli.deployment.held_out_score import held_out_lines
    from hetk_cli.fitting.training_cells import without_cells
    from hetk_cli.persistence.archive import Saved, write_model
    from hetk_cli.persistence.members import is_model_file
    from hetk_cli.runtime.threads import limit_threads

    options.check_output(out, is_model_file, Path(dataset))
    fold_output = _out_of_fold_file(out_of_fold, out, Path(dataset)) if out_of_fold else None
    path = find_config(config_path, "fit.yaml")
    config = load_config(FitConfig, path, flags | {"datasets": [dataset]}, table_flags)
    config = config.with_params(dict(map(_parameter, pairs)))
    chosen = {name: value for name, value in flags.items() if value is not None}
    fitted, final_fit = fitting.fit(config, from_run, chosen, started)
    with limit_threads(config.threads):
        stored = fitted if config.keep_rows else without_cells(fitted)
    write_model(Saved(stored), out)
    (report,) = fitted.reports
    if not report.converged:
        log.warning(f"The fit did not converge. {_way_to_converge(config, fitted.recipe)}")
    exactness = "approximate" if fitted.is_approximate else "exact"
    exactness = exactness if report.converged else "not converged"
    saved = f"{exactness}, by {report.solver}; saved to {out}"
    lines = [
        str(fitted.recipe),
        *describe_postprocessing(stored),
        *held_out_lines(fitted, final_fit.training),
        saved,
    ]
    click.echo("\n".join(lines), err=any(each and is_stream(each) for each in (out, out_of_fold)))
    if fold_output:
        from hetk_cli.deployment.out_of_fold import out_of_fold_table

        with limit_threads(config.threads):
            fold_output.write_table([out_of_fold_table(final_fit, fitted)])


def _way_to_converge(config: "FitConfig", recipe: "Recipe") -> str:
    ways = []
    if config.time_limit:
        ways.append("raise --time-limit")
    elif math.isfinite(config.fit_timeout):
        ways.append("raise --fit-timeout")
    if not recipe.learner.own_encoding:
        ways.append("regularise more strongly")
    return f"{', or '.join(ways).capitalize()}."


def _out_of_fold_file(path: Path, model: Path, dataset: Path) -> "OutputFile":
    from hetk_cli.data.output import require_format

    if path.resolve() == model.resolve():
        raise InputError("--out and --out-of-fold name the same file. Give each its own.")
    require_format(path)
    return options.output_file(path, "fit", dataset, flag="--out-of-fold")


def _directions(pairs: tuple[str, ...]) -> dict[str, str] | None:
    directions: dict[str, str] = {}
    for pair in pairs:
        name, _, way = (part.strip() for part in pair.rpartition("="))
        if not name or way not in ("up", "down"):
            raise InputError(f"--monotone takes COLUMN=up or COLUMN=down, not '{pair}'.")
        if directions.setdefault(name, way) != way:
            raise InputError(f"--monotone gives '{name}' both directions. Choose one.")
    return directions or None


def _parameter(pair: str) -> tuple[str, Any]:
    from hetk_cli.config.yaml_file import parse_yaml

    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--param takes NAME=VALUE, such as C=10, not '{pair}'.")
    return name.strip(), parse_yaml(value, f"--param {name}")
