"""What the commands that use a saved model share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hetk_cli.cli import options

if TYPE_CHECKING:
    from hetk_cli.evaluation.cases import Cases

model_argument = click.argument(
    "model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path)
)
model_and_file = options.together(
    model_argument, click.argument("file", type=click.Path(allow_dash=True, path_type=Path))
)
spread_options = options.together(
    click.option(
        "--interval",
        type=float,
        metavar="LEVEL",
        help="Add lower and upper, which hold this share of true values, such as 0.9.",
    ),
    click.option("--quantiles", metavar="LEVELS", help="Add a column for each, as in 0.1,0.5,0.9."),
    click.option("--std", is_flag=True, help="Add the standard deviation of the true value."),
)
labelled_rows = options.together(
    model_and_file,
    click.option(
        "--out",
        type=options.FOLDER,
        help="A folder for the CSV files and the page. Without it, results are only printed.",
    ),
    click.option(
        "--target",
        metavar="COLUMN",
        help="The true values, or one of several targets. By default, as in training.",
    ),
    click.option(
        "--weight",
        metavar="COLUMN",
        help="How much each row counts. By default, as in training; '' for none.",
    ),
    click.option(
        "--seed", type=click.IntRange(min=0), default=0, help="Seeds every random choice."
    ),
    options.jobs,
)


@contextmanager
def opened_cases(
    model_path: Path,
    file: Path,
    target: str | None,
    weight: str | None,
    jobs: int | None,
    table_flags: dict[str, Any],
    positive: str | None = None,
    group: str | None = "",  # a command without --group resamples nothing
    by: str | None = None,
) -> Iterator[tuple[list["Cases"], str]]:
    """FILE's rows for each of MODEL's targets, and a heading. Within, `jobs` cores are used."""
    from hetk_cli.data.spec import ReadOptions
    from hetk_cli.evaluation.cases import from_file
    from hetk_cli.persistence.archive import read_model
    from hetk_cli.runtime.threads import limit_threads, thread_count

    model = read_model(model_path).fitted
    by_target = from_file(model, file, ReadOptions(**table_flags), target, weight, group, by)
    with limit_threads(jobs or thread_count()):
        yield (
            [own.with_positive(positive) for own in by_target],
            f"{model_path.name} on {file.name}",
        )
