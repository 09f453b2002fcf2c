"""Made-up tables, for trying `hetk` with no data and no network: loans, and sales of homes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.build import build_resumed
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.settled import NOTHING_SETTLED, Settled
from hetk_cli.data.sources.catalog import DEMO, Roles
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table

DEMO_HOMES = "demo-homes"
TARGET = "outcome"
BRANCHES = [f"B{number:03}" for number in range(300)]
PURPOSES = ["car", "home", "education", "business", "medical", "travel"]
HOUSING = ["rent", "mortgage", "own"]
EMPLOYMENT = ["salaried", "self-employed", "retired", "student"]


def demo_frame(rows: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Loans whose risk is U-shaped in age and has interactions, so that RBF beats linear."""
    rng = np.random.default_rng(seed)
    branch_risk = rng.normal(0, 0.9, len(BRANCHES))
    branch_size = 1 / np.arange(5, 5 + len(BRANCHES))  # a few large branches and a long tail

    branch = rng.choice(len(BRANCHES), rows, p=branch_size / branch_size.sum())
    purpose = rng.choice(len(PURPOSES), rows, p=[0.28, 0.24, 0.14, 0.14, 0.1, 0.1])
    housing = rng.choice(len(HOUSING), rows, p=[0.45, 0.35, 0.2])
    employment = rng.choice(len(EMPLOYMENT), rows, p=[0.6, 0.2, 0.12, 0.08])
    age = rng.integers(19, 76, rows)
    wealth, loan_size = rng.normal(size=(2, rows))
    card_usage = rng.beta(2, 2, rows)

    log_odds = (
        -2.9
        + 1.5 * ((age - 47) / 16) ** 2
        + 0.7 * (loan_size - wealth)
        + np.array([7.0, 0.0, -5.0])[housing] * (card_usage - 0.5)
        + np.array([-0.3, -0.6, 0.0, 1.0, 0.4, 0.7])[purpose]
        + np.array([-0.3, 0.7, 0.0, 0.5])[employment]
        + branch_risk[branch]
    )
    defaulted = log_odds > rng.logistic(size=rows)

    frame = pd.DataFrame(
        {
            "age": age,
            "income": np.round(42_000 * np.exp(0.4 * wealth), -2),
            "amount": np.round(9_000 * np.exp(0.5 * loan_size), -1),
            "card_usage": card_usage.round(3),
            "branch": pd.Categorical.from_codes(branch, BRANCHES),
            "purpose": pd.Categorical.from_codes(purpose, PURPOSES),
            "housing": pd.Categorical.from_codes(housing, HOUSING),
            "employment": pd.Categorical.from_codes(employment, EMPLOYMENT),
            TARGET: np.where(defaulted, "default", "repaid"),
        }
    )
    for column, share in {"income": 0.06, "card_usage": 0.03, "employment": 0.05}.items():
        frame[column] = frame[column].mask(rng.random(rows) < share)
    return frame


def homes_frame(rows: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Sales in order of date. Prices are skewed, and less certain for homes in a poor state."""
    rng = np.random.default_rng(seed)
    district_level, district = rng.normal(0, 0.3, 30), rng.integers(30, size=rows)
    kind = rng.choice(3, rows, p=[0.5, 0.35, 0.15])
    state = rng.choice(3, rows, p=[0.15, 0.55, 0.3])
    area = np.array([60, 105, 170])[kind] * rng.lognormal(0, 0.3, rows)
    built = 2020 - rng.gamma(2, 22, rows).astype(int)
    station = rng.gamma(2, 0.8, rows)
    day = np.sort(rng.integers(3 * 365, size=rows))

    log_price = (
        np.log(6000 * area**0.9)
        + district_level[district]
        + np.array([-0.25, 0.0, 0.12])[state]
        + 0.2 * np.minimum(abs(built - 1970), 60) / 60
        - np.array([0.12, 0.05, 0.0])[kind] * station
        + 0.01 * day / 365
        + np.array([0.22, 0.1, 0.06])[state] * rng.normal(size=rows)
    )
    return pd.DataFrame(
        {
            "sold": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"),
            "area": area.round(),
            "built": np.where(rng.random(rows) < 0.05, np.nan, built),
            "station_km": station.round(1),
            "district": pd.Categorical.from_codes(district, [f"D{k:02}" for k in range(30)]),
            "kind": pd.Categorical.from_codes(kind, ["flat", "terraced", "detached"]),
            "state": pd.Categorical.from_codes(state, ["poor", "fair", "good"]),
            "price": np.exp(log_price).round(-3),
        }
    )


def demo_table(
    rows: int = 2000,
    seed: int = 0,
    spec: TableSpec | None = None,
    settled: Settled = NOTHING_SETTLED,
) -> Table:
    spec = spec or TableSpec(path=DEMO)
    what, make = ("sales", homes_frame) if spec.path == DEMO_HOMES else ("loans", demo_frame)
    frame = make(rows, seed)
    spec = Roles(target=frame.columns[-1]).under(spec, frame.columns)
    table = build_resumed(RawTable(frame), spec, settled)
    note = f"This table is generated (seed {seed}): its {what} are not real."
    return replace(table, notes=(*table.notes, note))
