"""From what the user asked for to typed tables, fetching what the cache lacks."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from hetk_cli.data.build import build_resumed
from hetk_cli.data.generated import DEMO_HOMES, demo_table
from hetk_cli.data.readers import read_file
from hetk_cli.data.roles.settled import NOTHING_SETTLED, Settled
from hetk_cli.data.sources import cache
from hetk_cli.data.sources.catalog import DEMO, catalog, is_catalog_name, is_remote_id
from hetk_cli.data.sources.fetching import WAYS_OUT, download_all, explain
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError, suggestion

log = logging.getLogger(__name__)


def load_table(spec: TableSpec, settled: Settled = NOTHING_SETTLED) -> Table:
    (table,), _ = load_tables([spec], {table_name(spec): settled})
    return table


def load_tables(
    specs: Iterable[TableSpec], settled: Mapping[str, Settled] = {}
) -> tuple[list[Table], list[str]]:
    """The tables that could be had, in order, and a message for each that could not.

    A table that only its user can download is skipped with a note. Having none is an error.
    `settled` holds the choices of a stored run, by the name of the table.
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

    def at_hand(name: str) -> Table | None:
        return load_offline(named[name], settled.get(name, NOTHING_SETTLED))

    # What is at hand comes first, so that a mistake in it shows before any wait for a server.
    tables = {name: at_hand(name) for name in named}
    lacking = {name: named[name] for name, table in tables.items() if table is None}
    outcomes = download_all(spec.path for spec in lacking.values())
    absent = [outcome for outcome in outcomes if outcome.status != "fetched"]
    fetched = {outcome.name for outcome in outcomes if outcome.status == "fetched"}
    tables |= {name: at_hand(name) for name, spec in lacking.items() if spec.path in fetched}

    loaded = [table for table in tables.values() if table is not None]
    if not loaded:
        raise InputError("\n".join(["No table is available.", *explain(absent), WAYS_OUT]))
    for note in explain(each for each in absent if each.status == "skipped"):
        log.info("Skipping %s", note)
    return loaded, [f"{each.name}: {each.detail}" for each in absent if each.status == "failed"]


def load_plain_tables(specs: Iterable[TableSpec]) -> tuple[list[Table], list[str]]:
    """As `load_tables`, for a benchmark: it times or scores models of classes or of a number."""
    tables, missing = load_tables(specs)
    for table in tables:
        table.require_plain("This benchmark")
    return tables, missing


def load_offline(spec: TableSpec, settled: Settled = NOTHING_SETTLED) -> Table | None:
    """The table, or `None` if it would have to be fetched."""
    spec = spec.model_copy(update={"name": table_name(spec)})
    if spec.path in (DEMO, DEMO_HOMES):
        return demo_table(spec=spec, settled=settled)
    if is_file(spec):
        return build_resumed(read_file(_existing(spec.path), spec), spec, settled)
    if (published := cache.read(spec.path)) is None:
        return None
    for caution in published.cautions:
        log.warning(caution)
    roles = catalog().get(spec.path, published.roles)
    spec = roles.under(spec, published.raw.cells.columns)
    return build_resumed(published.raw, spec, settled)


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
