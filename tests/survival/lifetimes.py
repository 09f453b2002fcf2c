"""Generated times to an event, whose true curves are known."""

import numpy as np
import pandas as pd


def customers(rows, seed=0):
    """Weibull lives. A higher `fee` shortens them, and `noise` does nothing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "fee": rng.normal(size=rows).round(3),
            "plan": rng.choice(["basic", "plus"], rows),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    lives = _scales(frame) * rng.weibull(1.5, rows)
    watched = rng.uniform(0, 400, rows)
    return frame.assign(days=np.minimum(lives, watched).round(), left=(lives <= watched) * 1)


def true_survival(frame, times):
    return np.exp(-((np.asarray(times) / _scales(frame)[:, None]) ** 1.5))


def _scales(frame):
    return 150 * np.exp(-0.6 * frame.fee + 0.5 * (frame.plan == "plus")).to_numpy()
