"""What a network needs to know of its rows. The features of `auto` are such rows."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np


class NetworkRows(Protocol):
    """Rows whose numbers are *places* among knots: 2.5 is halfway from knot 2 to knot 3."""

    @property
    def numbers(self) -> np.ndarray: ...

    @property
    def codes(self) -> np.ndarray: ...

    @property
    def ngrams(self) -> Sequence[Any]:
        """For each text: sparse `vectors` of its distinct strings, and `which` each row has."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any) -> "NetworkRows": ...


class Knots(Protocol):
    """The knots of one number, and the standardised distance from each to the next."""

    @property
    def knots(self) -> np.ndarray: ...

    @property
    def rises(self) -> np.ndarray: ...

    @property
    def median(self) -> float: ...

    def places(self, values: np.ndarray) -> np.ndarray: ...
