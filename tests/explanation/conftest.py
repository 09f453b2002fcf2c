import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def sales():
    """Training rows and new ones. `price` adds up three columns, and `noise` plays no part."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "noise": rng.normal(size=400).round(3),
            "area": rng.uniform(30, 200, 400).round(1),
            "town": rng.choice(["Arden", "Brill", "Dunn"], 400),
            "age": rng.uniform(0, 50, 400).round(1),
        }
    )
    price = 2 * frame.area + 100 * (frame.town == "Dunn") - frame.age + rng.normal(0, 9, 400)
    frame["price"] = price.round(2)
    return frame[:250], frame[250:].reset_index(drop=True)


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a command's time, so the tests of the tables do without."""
    monkeypatch.setattr("hetk_cli.evaluation.saving.write_page", lambda *arguments: None)
