"""A made-up table of any length, whose target rewards more rows well past a million."""

import numpy as np
import pandas as pd

_NUMBERS = 10
_LEVELS = (4, 30, 300, 5000)


def generated_rows(count: int, seed: int, stream: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Features and a class of 0 or 1. `seed` fixes the rule, and `stream` which rows are drawn.

    The log-odds hold a wave, a step, a product, a ring, a slope for each level of one column and
    an effect for each level of three. The last two numbers are noise.
    """
    rule, rng = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1 + stream])
    x = rng.normal(size=(_NUMBERS, count))
    codes = [(levels * rng.random(count) ** 2).astype(np.int32) for levels in _LEVELS]
    slope, *effects = (
        rule.normal(size=levels)[own] for levels, own in zip(_LEVELS, codes, strict=True)
    )
    log_odds = (
        np.sin(2 * x[0] + x[1])
        + 1.2 * (x[2] > 0.5)
        + 0.8 * x[3] * x[4]
        + np.cos(3 * np.hypot(x[5], x[6]))
        + 0.7 * slope * x[7]
        + 0.6 * sum(effects)
        - 1
    )
    target = (log_odds > rng.logistic(size=count)).astype(np.intp)

    x[2:4] = np.exp(x[2:4])  # skewed, as amounts are
    x[4, rng.random(count) < 0.05] = np.nan
    features = pd.DataFrame(x.T, copy=False).add_prefix("number_")
    for levels, own in zip(_LEVELS, codes, strict=True):
        names = [f"k{level}" for level in rule.permutation(levels)]  # a name says nothing
        features[f"category_{levels}"] = pd.Categorical.from_codes(own, names)
    return features, target
