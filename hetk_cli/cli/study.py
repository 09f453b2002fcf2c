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
    from hetk_cli.bench.report import contrasts, reproduction
    from hetk_cli.bench.study import StudyConfig, run_study
    from hetk_cli.config.base import find_config, validated
    from hetk_cli.config.yaml_file import read_yaml
    from hetk_cli.data.output import write_csv

    path = find_config(config_path, "study.yaml")
    config = validated(StudyConfig, read_yaml(path) | ({"out": out} if out else {}), str(path))
    try:
        failed = run_study(config, steps, force)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Finished steps are kept. Repeat the command to go on.") from None
    if config.published:
        figures = reproduction.beside_published(config, path.parent / config.published)
        write_csv(figures, config.out / "reproduction.csv")
        click.echo(reproduction.markdown(figures))
    if len(leads := contrasts.against_hetero(config)):
        write_csv(leads, config.out / "contrasts.csv")
        click.echo(contrasts.markdown(leads))
    log.info(f"Results are in {config.out}.")
    if failed:
        raise WorkError(f"These steps failed: {', '.join(failed)}. Repeat the command to retry.")
