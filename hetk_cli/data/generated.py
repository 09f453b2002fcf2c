"""`demo`: a made-up table of loans, for trying `hetk` with no data and no network."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.data.build import build_table
from hetk_cli.data.readers import RawTable
from hetk_cli.data.sources.catalog import DEMO, Roles
from hetk_cli.data.spec import TableSpec
from hetk_cli.data.table import Table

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


def demo_table(rows: int = 2000, seed: int = 0, spec: TableSpec | None = None) -> Table:
    frame = demo_frame(rows, seed)
    spec = Roles(target=TARGET).under(spec or TableSpec(path=DEMO), frame.columns)
    table = build_table(RawTable(frame), spec)
    note = f"This table is generated (seed {seed}): its loans are not real."
    return replace(table, notes=(*table.notes, note))
