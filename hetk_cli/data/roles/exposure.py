"""Each row's exposure: its time at risk."""

import numpy as np

from hetk_cli.errors import InputError
from hetk_cli.targets.kinds import Blame


def require_exposures(exposures: np.ndarray, blame: Blame) -> None:
    if (is_bad := ~(exposures >= 0)).any():
        raise blame(is_bad, "is no exposure: each row needs 0 or more. Correct the cell.")


def by_position(name: str, values: np.ndarray, positions: np.ndarray | None = None) -> Blame:
    """Blames the first marked row of an array, by its position in the user's table."""

    def blame(rows: np.ndarray, complaint: str) -> InputError:
        at = rows.argmax() if positions is None else positions[rows.argmax()]
        return InputError(f"'{name}', row {at} (from 0): {values[rows.argmax()]:g} {complaint}")

    return blame
