"""Codes with a point are categories, and padded measurements are numbers."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli.data.batches import read_whole
from hetk_cli.data.columns.respelling import respelt
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

ROWS = 400
RNG = np.random.default_rng(0)


def csv(cells, name="c"):
    return pd.DataFrame({name: cells, "y": np.arange(len(cells)) / 7}).to_csv(index=False)


def families(*wholes):
    return [f"{whole}.{end}" for whole in wholes for end in ("0", "00", "1", "10", "5", "50")]


def from_two_sources(values):
    """Half of the rows are padded to two decimals."""
    return [f"{value:.2f}" if row % 2 else f"{value:g}" for row, value in enumerate(values)]


CODES = {
    "diagnoses": families("038", "250", "410"),
    "diagnoses with no leading zero": families("250", "410", "414", "780"),
    "diagnoses with no twins": ["038.9", "250.00", "401.9", "414.01"],
    "two versions": ["3.1", "3.10"],
    "versions": [f"{major}.{minor}" for major in (1, 2, 3) for minor in range(13)],
    "versions with no twins": ["3.8", "3.9", "3.10", "3.11"],
    "sections": [f"4.{minor}" for minor in range(1, 46)],
}
MEASUREMENTS = {
    "padded": [f"{value:.2f}" for value in RNG.uniform(3, 4, ROWS)],
    "few and padded": RNG.choice(["3.10", "3.20", "3.30"], ROWS),
    "padded in front": [f"{value:05.1f}" for value in RNG.choice([38.1, 45, 270.5], ROWS)],
    "tenths from two sources": from_two_sources(RNG.uniform(3, 6, ROWS).round(1)),
    "hundredths from two sources": from_two_sources(RNG.lognormal(3, 1, ROWS).round(2)),
    "halves from two sources": from_two_sources(RNG.integers(2, 11, ROWS) / 2),
    "a tariff from two sources": from_two_sources(RNG.choice([9.9, 19.9, 49.5, 99.9], ROWS)),
    "three figures": [f"{value:#.3g}" for value in RNG.uniform(1, 99, ROWS)],
    "one padded cell": ["3.10", *(f"{value:.1f}" for value in RNG.uniform(3, 6, ROWS))],
}


@pytest.mark.parametrize("case", CODES)
def test_codes_stay_apart_in_training_and_in_a_new_file(read, save, case):
    codes = CODES[case]
    table = read(csv(np.resize(codes, ROWS)), target="y")
    assert len(table.features.c.cat.categories) == len(codes)
    new, _ = read_whole(save(csv(codes[-1:]), "new.csv"), table.columns, ReadOptions())
    assert new.c.tolist() == [table.features.c[len(codes) - 1]]


@pytest.mark.parametrize("case", MEASUREMENTS)
def test_measurements_stay_numbers(read, case):
    cells = MEASUREMENTS[case]
    assert read(csv(cells)).c.tolist() == [float(cell) for cell in cells]


def test_a_flag_or_the_name_of_a_quantity_keeps_numbers(read):
    cells = np.resize(["3.1", "3.10", "3.2"], ROWS)
    assert read(csv(cells), numeric="c").c.nunique() == 2
    assert read(csv(cells, "unit_price")).unit_price.nunique() == 2


def test_a_float_that_could_be_two_codes_is_refused():
    levels = ["3.1", "3.10", "3.20"]
    assert respelt(pd.Series([3.2]), levels, by_value=True).tolist() == ["3.20"]
    with pytest.raises(InputError, match=r"'3\.1' or '3\.10'"):
        respelt(pd.Series([3.1]), levels, by_value=True)


def test_whole_days_are_a_duration(read):
    assert read(csv([f"{days} days" for days in range(20)])).c.tolist() == [
        days * 86_400 for days in range(20)
    ]
