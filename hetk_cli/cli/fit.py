"""`hetk fit`: train on all rows, and keep the model."""

import logging
import time
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options
from hetk_cli.errors import InputError
from hetk_cli.files import is_stream
from hetk_cli.parts import ENCODINGS, KERNELS, LEARNERS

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
@click.option("--model", type=click.Choice([*LEARNERS]))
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
    from hetk_cli.models.files.archive import Saved, write_model
    from hetk_cli.models.files.members import is_model_file

    options.check_output(out, lambda f: f.suffix == ".hetk" or is_model_file(f), Path(dataset))
    if out_of_fold:
        _check_out_of_fold(out_of_fold, out, Path(dataset))
    path = find_config(config_path, "fit.yaml")
    config = load_config(FitConfig, path, flags | {"datasets": [dataset]}, table_flags)
    config = config.model_copy(update={"params": config.params | dict(map(_parameter, pairs))})
    chosen = {name: value for name, value in flags.items() if value is not None}
    fitted, final_fit = fitting.fit(config, from_run, chosen, started)
    write_model(Saved(fitted), out)
    (report,) = fitted.reports
    if not report.converged:
        cap = "--time-limit" if config.time_limit else "--fit-timeout"
        more = "" if fitted.recipe.learner.own_encoding else ", or regularise more strongly"
        log.warning(f"The fit did not converge. Raise {cap}{more}.")
    exactness = "approximate" if fitted.is_approximate else "exact"
    exactness = exactness if report.converged else "not converged"
    saved = f"{exactness}, by {report.solver}; saved to {out}"
    lines = [str(fitted.recipe), *fitting.describe_postprocessing(fitted), saved]
    click.echo("\n".join(lines), err=any(each and is_stream(each) for each in (out, out_of_fold)))
    if out_of_fold:
        from hetk_cli.data.output import write_batches
        from hetk_cli.deployment.out_of_fold import out_of_fold_table
        from hetk_cli.kernels.cpu.threads import limit_threads

        with limit_threads(config.threads):
            write_batches([out_of_fold_table(final_fit, fitted)], out_of_fold)


def _check_out_of_fold(path: Path, model: Path, dataset: Path) -> None:
    from hetk_cli.data.output import require_format
    from hetk_cli.deployment.out_of_fold import LEADING_COLUMNS
    from hetk_cli.runs.ownership import column_names

    if path.resolve() == model.resolve():
        raise InputError("--out and --out-of-fold name the same file. Give each its own.")
    require_format(path)
    options.check_output(
        path, lambda old: column_names(old)[:3] == LEADING_COLUMNS, dataset, flag="--out-of-fold"
    )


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
