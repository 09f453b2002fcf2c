"""`hetk suggest`: which rows to try next."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.saved_model import model_argument
from hetk_cli.cli.table_options import reading_options
from hetk_cli.errors import InputError

log = logging.getLogger(__name__)


@click.command()
@model_argument
@click.argument("candidates", type=click.Path(allow_dash=True, path_type=Path))
@click.option("--maximise", "--maximize", is_flag=True, help="Look for the highest target.")
@click.option("--minimise", "--minimize", is_flag=True, help="Look for the lowest.")
@click.option(
    "--goal",
    "goal_texts",
    multiple=True,
    metavar="TARGET=max|min",
    help="One of several targets, and the way that is better. Repeatable.",
)
@click.option(
    "--require",
    "requirement_texts",
    multiple=True,
    metavar="CONDITION",
    help='Such as "density<=8" or cracked=no. Repeatable.',
)
@click.option("--count", type=click.IntRange(1, 1000), default=5, help="How many. By default, 5.")
@options.table_out
@options.jobs
@reading_options
def suggest(
    model_path: Path,
    candidates: Path,
    maximise: bool,
    minimise: bool,
    goal_texts: tuple[str, ...],
    requirement_texts: tuple[str, ...],
    count: int,
    out: Path,
    jobs: int | None,
    table_flags: dict[str, Any],
) -> None:
    """Choose a varied batch of the CANDIDATES that are likeliest to beat the best training row.

    MODEL is a regression by auto. The rows are written whole, with their prediction and spread.
    """
    from hetk_cli.data.batches import read_whole
    from hetk_cli.data.spec import ReadOptions
    from hetk_cli.deployment.goals import Goal, read_goals, read_requirements
    from hetk_cli.deployment.suggesting import suggestions
    from hetk_cli.fitting.validation.columns import InputValidator
    from hetk_cli.persistence.archive import read_model
    from hetk_cli.runtime.threads import limit_threads

    if maximise + minimise + bool(goal_texts) != 1:
        raise InputError(
            "Say which way is better, with one of --maximise and --minimise, or --goal."
        )
    output = options.output_file(out, "suggest", model_path, candidates)
    model = read_model(model_path).fitted
    if model.parts and not goal_texts:
        raise InputError(
            f"The model has several targets. Name one, as in --goal {model.parts[0].name}=max."
        )
    goals = read_goals(model, goal_texts) or [Goal(target=0, sign=1 if maximise else -1)]
    requirements = read_requirements(model, requirement_texts)
    features, table = read_whole(candidates, model.inputs.columns, ReadOptions(**table_flags))
    validator = InputValidator(model.inputs)
    features, raw = validator.from_file(features)
    validator.log()
    with limit_threads(jobs):
        found = suggestions(model, raw, goals, count, features, requirements)
    if len(clashes := table.cells.columns.intersection(found.columns)):
        raise InputError(f"The output has its own column '{clashes[0]}'. Rename the candidates'.")
    whole = table.cells.iloc[found.index].set_axis(found.index).join(found)
    output.write_table([whole])
    log.info(f"Suggested {len(whole):,} of {len(raw):,} candidates.")
