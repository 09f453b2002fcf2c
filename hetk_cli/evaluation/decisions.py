"""What a cut between two classes finds, and what its errors cost."""

import numpy as np

from hetk_cli.targets.targets import Targets


def at_cut(targets: Targets, is_called: np.ndarray, costs: np.ndarray | None) -> dict[str, float]:
    """Precision and recall; and with the `costs` of an error in each class, the cost of a row."""
    counts = np.bincount(2 * targets.values + is_called, targets.row_weights, 4)
    _, alarms, misses, hits = counts
    with np.errstate(invalid="ignore"):
        found = {"precision": hits / (hits + alarms), "recall": hits / (hits + misses)}
    return found if costs is None else found | {"cost": costs @ [alarms, misses] / counts.sum()}
