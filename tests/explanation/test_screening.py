import numpy as np
import pandas as pd

from hetk_cli.encoding.schema import Schema
from hetk_cli.explanation.screening import worth_probing


class Costly:
    """A linear model that can afford no probes."""

    def __call__(self, rows):
        return rows.numbers[:, [7, 150, 399]] @ np.array([[3.0], [2.0], [1.0]]) + (
            0.01 * rows.numbers.sum(axis=1, keepdims=True)
        )

    def affordable(self, seconds):
        return 0


def test_screening_keeps_the_columns_that_matter_among_many():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 400))).add_prefix("c")
    rows = Schema.of(frame).rows(frame)
    kept = worth_probing(Costly(), rows, rows, 100, rng)
    assert len(kept) == 30 and {"c7", "c150", "c399"} <= set(kept)
