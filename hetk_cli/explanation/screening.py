"""Where a table is too wide to probe every column well, a few probes of each find the leaders.

This is successive halving (Karnin, Koren and Somekh, ICML 2013): each round keeps the columns that
moved the answers most, and gives them more probes.
"""

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.runtime.threads import slices

_LEADERS, _KEPT = 30, 0.15
_SECONDS = 20  # of probing all columns, beyond which they are screened
_PAIRS, _CELLS_AT_ONCE = 64, 4_000_000


def worth_probing(
    outputs: ModelOutput, rows: Rows, donors: Rows, probes: int, rng: np.random.Generator
) -> list[str]:
    """The columns to give so many `probes` each, in which `rows` take a cell from the `donors`."""
    names = np.array(rows.layout.names, object)
    if len(names) <= 2 * _LEADERS or len(names) * probes <= outputs.affordable(_SECONDS):
        return list(names)
    answers, draws, moves = outputs(rows), 1, np.zeros(len(names))
    while len(names) > _LEADERS:
        parts = slices(len(names), 1 + _CELLS_AT_ONCE // (draws * len(rows.layout.names)))
        given = outputs, rows, answers, donors, draws, rng
        moves += np.concatenate([_moves(names[part], *given) for part in parts])
        kept = np.argsort(-moves, kind="stable")[: max(_LEADERS, int(_KEPT * len(names)))]
        names, moves, draws = names[np.sort(kept)], moves[np.sort(kept)], min(4 * draws, _PAIRS)
    return list(names)


def differs(own: list[np.ndarray], others: list[np.ndarray]) -> np.ndarray:
    """For two of `Rows.column`. Two missing numbers are equal."""
    pairs = zip(own, others, strict=True)
    return np.any([(a != b) & ((a == a) | (b == b)) for a, b in pairs], axis=0)


def _moves(
    names: np.ndarray,
    outputs: ModelOutput,
    rows: Rows,
    answers: np.ndarray,
    donors: Rows,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """No probe is spent on a cell that would stay as it is. Its chance is allowed for."""
    takers, givers = (rng.integers(len(each), size=(len(names), _PAIRS)) for each in (rows, donors))
    chances = np.empty(len(names))
    for k, name in enumerate(names):
        own = [cells[takers[k]] for cells in rows.column(name)]
        changes = differs(own, [cells[givers[k]] for cells in donors.column(name)])
        order, chances[k] = np.argsort(~changes, kind="stable"), changes.mean()
        takers[k], givers[k] = takers[k, order], givers[k, order]
    probes = rows[takers[:, :draws].ravel()]
    for k, name in enumerate(names):
        for cells, theirs in zip(probes.column(name), donors.column(name), strict=True):
            cells[k * draws : (k + 1) * draws] = theirs[givers[k, :draws]]
    changed = outputs(probes).reshape(len(names), draws, -1)
    return chances * np.abs(changed - answers[takers[:, :draws]]).sum(axis=(1, 2))
