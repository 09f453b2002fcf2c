"""A generated study of alloys. Strength and hardness go together, and `luck` is unrelated."""

import numpy as np
import pandas as pd

FEATURES = ["nickel", "chrome", "heat"]


def alloys(rows, seed=0, emptied=0.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((rows, 3)).round(4), columns=FEATURES)
    firmness = np.sin(4 * frame.nickel) + 2 * frame.chrome * frame.heat
    targets = pd.DataFrame(
        {
            "strength": firmness + rng.normal(0, 0.1, rows),
            "hardness": 10 * firmness + rng.normal(0, 1, rows),
            "cost": 3 * frame.nickel + frame.chrome + rng.normal(0, 0.1, rows),
            "cracked": np.where(frame.heat + rng.normal(0, 0.1, rows) > 0.7, "yes", "no"),
            "luck": rng.normal(size=rows),
        }
    )
    return frame.join(targets.mask(rng.random(targets.shape) < emptied))
