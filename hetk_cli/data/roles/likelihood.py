"""The kind of number that a regression predicts, and each row's exposure."""

from collections.abc import Callable

import numpy as np

from hetk_cli.errors import InputError

WITH_LOG_LINK = ("poisson", "tweedie")
Blame = Callable[[np.ndarray, str], InputError]  # names the first marked row, before a complaint


def settled_likelihood(
    asked: str | None, y: np.ndarray, has_exposure: bool, log_target: bool, blame: Blame
) -> str:
    """With an exposure, it is by default the one that suits the values."""
    if log_target and (has_exposure or asked in WITH_LOG_LINK):
        raise InputError(
            "The logarithm of the target suits neither an exposure nor the poisson and tweedie "
            "likelihoods, which predict a mean. Leave out --log-target."
        )
    if asked in WITH_LOG_LINK and (y < 0).any():
        raise blame(y < 0, f"is negative, which {asked} rules out. Correct it, or use gaussian.")
    if asked in WITH_LOG_LINK and not y.any():
        raise InputError(f"The target is 0 in every row, so {asked} has nothing to learn from.")
    if asked or not has_exposure or y.min() < 0 or not y.any():
        return asked or "gaussian"
    return "tweedie" if (y % 1).any() or y[y > 0].min() > 5 else "poisson"


def require_exposures(exposures: np.ndarray, blame: Blame) -> None:
    if (is_bad := ~(exposures >= 0)).any():
        raise blame(is_bad, "is no exposure: each row needs 0 or more. Correct the cell.")


def by_position(name: str, values: np.ndarray, positions: np.ndarray | None = None) -> Blame:
    def blame(rows: np.ndarray, complaint: str) -> InputError:
        at = rows.argmax() if positions is None else positions[rows.argmax()]
        return InputError(f"'{name}', row {at} (from 0): {values[rows.argmax()]:g} {complaint}")

    return blame
