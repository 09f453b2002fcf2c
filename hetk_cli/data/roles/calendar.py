"""A table's series and holidays."""

from collections.abc import Sequence
from dataclasses import replace

from hetk_cli.data.columns.levels import spell
from hetk_cli.data.roles.series import TimedRows, as_numbers, find_timeline, holidays_of
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError


def with_calendar(
    table: Table, *, keys: Sequence[str], horizon: int | None, holidays: str | None
) -> Table:
    """The table with the `holidays` of a place, and with a timeline if its rows make series."""
    if holidays:
        dates = [as_numbers(table.features[c.name]) for c in table.columns if c.kind == "date"]
        table = replace(table, holidays=holidays_of(holidays, dates))

    is_declared = bool(keys or horizon)
    clock = next((c for c in table.columns if c.name == table.time_name), None)
    if clock is None or clock.kind == "categorical":
        if is_declared:
            raise InputError(
                f"A forecast needs dates or numbers, and '{table.time_name}' is read as "
                "categories. Name it in --date or --numeric."
            )
        return table
    if not table.kind.is_number or not (is_declared or table.targets.units.are_periods):
        return table

    features = table.features
    rows = TimedRows(
        clock=clock.name,
        times=as_numbers(features[clock.name]),
        is_dated=clock.kind == "date",
        zones=clock.zones or (),
        codes={
            str(name): values.cat.codes.to_numpy()
            for name, values in features.select_dtypes("category").items()
        },
        cell=lambda name, row: spell(features[name].iloc[row]),
    )
    notes = list(table.notes)
    timeline = find_timeline(rows, keys=keys, horizon=horizon, notes=notes)
    return replace(table, timeline=timeline, notes=tuple(notes))
