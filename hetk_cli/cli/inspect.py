"""`hetk inspect`: how a table was read, what is odd about it, and what encoding it costs."""

import logging
from pathlib import Path
from typing import Any

import click

from hetk_cli.cli import options
from hetk_cli.cli.table_options import table_options

log = logging.getLogger(__name__)


@click.command()
@click.argument("dataset")
@options.config
@table_options
def inspect(dataset: str, config_path: Path | None, table_flags: dict[str, Any]) -> None:
    """Show each column's type, warnings, and what each encoding costs.

    DATASET is a file, a catalog name, demo, openml:ID or uci:ID. A file needs no --target.
    With --config, DATASET gets the settings that a search's config gives it.
    Given a saved model, it describes that.
    """
    from hetk_cli.persistence.members import is_model_file

    if (file := Path(dataset).expanduser()).suffix == ".hetk" or is_model_file(file):
        from hetk_cli.deployment.description import describe_model

        click.echo(describe_model(file))
        return
    from hetk_cli.data.describe import describe
    from hetk_cli.data.spec import TableSpec

    if config_path is None:
        spec = TableSpec(path=dataset, **table_flags)
    else:
        from hetk_cli.config.base import find_config, load_config
        from hetk_cli.config.search import SearchConfig

        path = find_config(config_path, "")
        spec = load_config(SearchConfig, path, {"datasets": [dataset]}, table_flags).datasets[0]
    description, warnings = describe(spec)
    click.echo(description)
    for warning in warnings:
        log.warning(warning)
