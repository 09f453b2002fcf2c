"""Filling the cache, table by table. One that fails never stops the rest."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from hetk_cli.data.sources import cache, local, network, openml, uci
from hetk_cli.data.sources.catalog import catalog
from hetk_cli.errors import WorkError

log = logging.getLogger(__name__)

PUBLISHERS = {"openml": openml, "uci": uci}
_BUSY_MEANS_DOWN = 3  # tables in a row for which a server stayed busy
WAYS_OUT = (
    "With the files on disk, run `hetk fetch --from DIR`. To work with no data, use --dataset demo."
)


class FetchResult(NamedTuple):
    name: str
    status: Literal["fetched", "cached", "skipped", "failed"]
    detail: str = ""
    cautions: tuple[str, ...] = ()


def download_all(names: Iterable[str]) -> list[FetchResult]:
    """Download catalog names and remote ids. Servers are asked side by side, each in turn."""
    sources = {name: catalog()[name].source if name in catalog() else name for name in names}
    queues = defaultdict(list)
    for name, source in sources.items():
        queues[source.partition(":")[0]].append(name)
    if not queues:
        return []
    from joblib import Parallel, delayed

    side_by_side = Parallel(len(queues), backend="threading")
    done = side_by_side(map(delayed(_download_in_turn), queues.values()))
    outcomes = {outcome.name: outcome for queue in done for outcome in queue}
    return [outcomes[name] for name in sources]


def copy_all(names: Iterable[str], root: Path) -> list[FetchResult]:
    """Cache the catalog tables whose files are under `root`."""
    folder = local.Folder(root)

    def copy(name: str) -> FetchResult:
        entry = catalog()[name]
        if lacking := folder.lacks(entry):
            detail = f"No {' or '.join(lacking)} under {root}. {entry.by_hand or ''}"
            return FetchResult(name, "skipped", detail.strip())
        try:
            return _store(name, folder.read(entry))
        except WorkError as error:
            return FetchResult(name, "failed", str(error))

    return [copy(name) for name in names]


def explain(outcomes: Iterable[FetchResult]) -> list[str]:
    """One line for each cause, naming the tables that it struck."""
    struck = defaultdict(list)
    for outcome in outcomes:
        struck[outcome.detail].append(outcome.name)
    return [f"{', '.join(names)}: {detail}" for detail, names in struck.items()]


def _download_in_turn(names: list[str]) -> list[FetchResult]:
    outcomes, busy_in_a_row = [], 0
    for position, name in enumerate(names):
        try:
            outcomes.append(_download(name))
            busy_in_a_row = 0
        except WorkError as error:
            busy_in_a_row = busy_in_a_row + 1 if isinstance(error, network.Busy) else 0
            if isinstance(error, network.Unreachable) or busy_in_a_row == _BUSY_MEANS_DOWN:
                rest = [FetchResult(each, "failed", str(error)) for each in names[position:]]
                return outcomes + rest
            outcomes.append(FetchResult(name, "failed", str(error)))
    return outcomes


def _download(name: str) -> FetchResult:
    entry = catalog().get(name)
    if entry and entry.by_hand:
        return FetchResult(name, "skipped", entry.by_hand)
    publisher, number = (entry.source if entry else name).split(":")
    log.info("Fetching %s%s", name, f" from {entry.source}" if entry else "")
    if entry:
        return _store(name, PUBLISHERS[publisher].download_entry(entry, int(number)))
    return _store(name, PUBLISHERS[publisher].download_id(int(number)))


def _store(name: str, table: cache.Published) -> FetchResult:
    cache.write(name, table)
    return FetchResult(name, "fetched", cautions=table.cautions)
