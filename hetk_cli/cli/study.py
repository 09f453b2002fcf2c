"""`hetk study`: rerun the published study."""

import logging
from pathlib import Path

import click

from hetk_cli.cli import options
from hetk_cli.errors import WorkError

log = logging.getLogger(__name__)


@click.command()
@options.config
@click.option("--step", "steps", multiple=True, help="Run only this step. Repeatable.")
@click.option("--force", is_flag=True, help="Run steps even if their results are there.")
@click.option("--out", type=options.FOLDER, help="By default, results/thesis.")
def study(config_path: Path | None, steps: tuple[str, ...], force: bool, out: Path | None) -> None:
    """Rerun the thesis's experiments, beside its published figures.

    Steps whose results are already there are kept, and an interrupted search resumes.
    """
    from hetk_cli.bench.report.study import summarise
    from hetk_cli.bench.study import StudyConfig, run_study
    from hetk_cli.config.base import find_config, validated
    from hetk_cli.config.yaml_file import read_yaml

    path = find_config(config_path, "study.yaml")
    config = validated(StudyConfig, read_yaml(path) | ({"out": out} if out else {}), str(path))
    try:
        failed = run_study(config, steps, force)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Finished steps are kept. Repeat the command to go on.") from None
    for table in summarise(config, path.parent):
        click.echo(table)
    log.info(f"Results are in {config.out}.")
    if failed:
        raise WorkError(f"These steps failed: {', '.join(failed)}. Repeat the command to retry.")
