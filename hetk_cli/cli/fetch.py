"""`hetk fetch`: fill the cache."""

import logging
from pathlib import Path

import click

from hetk_cli.errors import InputError, WorkError, suggestion

log = logging.getLogger(__name__)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--from",
    "root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the catalog's files from under DIR, plain or gzipped, and use no network.",
)
@click.option("--force", is_flag=True, help="Download a table even if it is cached.")
def fetch(names: tuple[str, ...], root: Path | None, force: bool) -> None:
    """Fill the cache from OpenML and UCI, or from files on disk.

    NAME is a table of `hetk datasets`, openml:ID or uci:ID. With none, the whole catalog.
    """
    from tabulate import tabulate

    from hetk_cli.data.sources import cache, fetching
    from hetk_cli.data.sources.catalog import DEMO, catalog, is_remote_id
    from hetk_cli.data.sources.fetching import WAYS_OUT, FetchResult, explain

    wanted = [name for name in dict.fromkeys(names or catalog()) if name != DEMO]
    for name in wanted:
        if name not in catalog() and not is_remote_id(name):
            raise InputError(f"The catalog has no table '{name}'. {suggestion(name, catalog())}")
        if name not in catalog() and root:
            raise InputError(f"--from takes catalog names only. For {name}, use --dataset FILE.")
    if DEMO in names:
        log.info("demo is generated, so there is nothing to fetch for it.")
    if not wanted:
        return

    if root:
        outcomes = fetching.copy_all(wanted, root)
    else:
        cached = {} if force else {name: table for name in wanted if (table := cache.read(name))}
        outcomes = [FetchResult(name, "cached", cautions=cached[name].cautions) for name in cached]
        outcomes += fetching.download_all(name for name in wanted if name not in cached)

    if root and names:  # asked for by name, so its absence is a failure
        outcomes = [o._replace(status="failed") if o.status == "skipped" else o for o in outcomes]
    skipped = [outcome for outcome in outcomes if outcome.status == "skipped"]
    failed = [outcome for outcome in outcomes if outcome.status == "failed"]
    if skipped == outcomes:
        raise InputError("\n".join(["Nothing to fetch.", *explain(skipped)]))
    outcomes.sort(key=lambda outcome: wanted.index(outcome.name))
    click.echo(tabulate([(each.name, each.status) for each in outcomes], ["dataset", "status"]))
    for outcome in outcomes:
        for caution in outcome.cautions:
            log.warning(caution)
    for note in explain(skipped):
        log.info("Skipping %s", note)
    if failed:
        heading = f"Could not fetch {len(failed)} of {len(outcomes)}."
        raise WorkError("\n".join([heading, *explain(failed), *([] if root else [WAYS_OUT])]))
    log.info("The cache is %s", cache.folder())
