"""From what the user asked for to typed tables, fetching what the cache lacks."""

import logging
from collections.abc import Iterable
from pathlib import Path

from hetk_cli.data.build import build_table
from hetk_cli.data.generated import DEMO_HOMES, demo_table
from hetk_cli.data.readers import read_file
from hetk_cli.data.sources import cache
from hetk_cli.data.sources.catalog import DEMO, catalog, is_catalog_name, is_remote_id
from hetk_cli.data.sources.fetching import WAYS_OUT, download_all, explain
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError, suggestion

log = logging.getLogger(__name__)


def load_table(spec: TableSpec) -> Table:
    (table,), _ = load_tables([spec])
    return table


def load_tables(specs: Iterable[TableSpec]) -> tuple[list[Table], list[str]]:
    """The tables that could be had, in order, and a message for each that could not.

    A table that only its user can download is skipped with a note. Having none is an error.
    """
    named: dict[str, TableSpec] = {}
    for spec in specs:
        name = table_name(spec)
        if name in named:
            raise InputError(
                f"Two tables are called '{name}': {named[name].path} and {spec.path}. "
                "Leave one out, or give it a `name` in the config."
            )
        named[name] = spec.model_copy(update={"name": name})

    # What is at hand comes first, so that a mistake in it shows before any wait for a server.
    tables = {name: load_offline(spec) for name, spec in named.items()}
    lacking = {name: named[name] for name, table in tables.items() if table is None}
    outcomes = download_all(spec.path for spec in lacking.values())
    absent = [outcome for outcome in outcomes if outcome.status != "fetched"]
    fetched = {outcome.name for outcome in outcomes if outcome.status == "fetched"}
    tables |= {name: load_offline(spec) for name, spec in lacking.items() if spec.path in fetched}

    loaded = [table for table in tables.values() if table is not None]
    if not loaded:
        raise InputError("\n".join(["No table is available.", *explain(absent), WAYS_OUT]))
    for note in explain(each for each in absent if each.status == "skipped"):
        log.info("Skipping %s", note)
    return loaded, [f"{each.name}: {each.detail}" for each in absent if each.status == "failed"]


def load_offline(spec: TableSpec) -> Table | None:
    """The table, or `None` if it would have to be fetched."""
    spec = spec.model_copy(update={"name": table_name(spec)})
    if spec.path in (DEMO, DEMO_HOMES):
        return demo_table(spec=spec)
    if is_file(spec):
        return build_table(read_file(_existing(spec.path), spec), spec)
    if (published := cache.read(spec.path)) is None:
        return None
    for caution in published.cautions:
        log.warning(caution)
    roles = catalog().get(spec.path, published.roles)
    return build_table(published.raw, roles.under(spec, published.raw.cells.columns))


def table_name(spec: TableSpec) -> str:
    return spec.name or (spec.stem if is_file(spec) else spec.path)


def is_file(spec: TableSpec) -> bool:
    return not (is_catalog_name(spec.path) or is_remote_id(spec.path))


def _existing(name: str) -> Path:
    path = Path(name).expanduser()
    if name == path.stem != "-" and not path.exists():  # a bare word is more likely a name
        hint = suggestion(name, [*catalog(), DEMO, DEMO_HOMES])
        raise InputError(f"There is no table or file called '{name}'. {hint}")
    return path
