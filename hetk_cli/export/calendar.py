"""The parts of a date, as `DATE_PARTS` gives them, in arithmetic on days since 1970.

The formulas are from Neri and Schneider, Euclidean affine functions and their application to
calendar algorithms, 2022. Their years start in March, so that leap days come last.
"""

from hetk_cli.export.graph import Graph

_DAYS_BEFORE_1970 = 719_468  # since 1 March of the year 0
_DAYS_OF_FOUR_CENTURIES = 146_097
_DAYS_OF_FOUR_YEARS = 1461
_DAYS_OF_FIVE_MONTHS = 153


def date_parts(graph: Graph, days: str) -> dict[str, str]:
    midnight = graph.Floor(days)
    month, day_of_month = _month_and_day(graph, midnight)
    # 31 days after any month's first day lie in the next month.
    in_next_month = graph.Add(graph.Sub(midnight, day_of_month), 31.0)
    next_first = graph.Sub(in_next_month, _month_and_day(graph, in_next_month)[1])
    return {
        "weekday": _remainder(graph, graph.Add(midnight, 3.0), 7),
        "month": month,
        "hour": graph.Mul(graph.Sub(days, midnight), 24.0),
        "day_of_month": day_of_month,
        "days_left_in_month": graph.Sub(next_first, graph.Add(midnight, 1.0)),
    }


def _month_and_day(graph: Graph, midnight: str) -> tuple[str, str]:
    """The month, from 0 in January, and the day, from 0 on its first."""
    day = graph.Add(midnight, float(_DAYS_BEFORE_1970))
    for cycle in _DAYS_OF_FOUR_CENTURIES, _DAYS_OF_FOUR_YEARS:
        day = _quotient(graph, _remainder(graph, _linear(graph, day, 4, 3), cycle), 4)
    since_march = _quotient(graph, _linear(graph, day, 5, 2), _DAYS_OF_FIVE_MONTHS)
    first = _quotient(graph, _linear(graph, since_march, _DAYS_OF_FIVE_MONTHS, 2), 5)
    return _remainder(graph, graph.Add(since_march, 2.0), 12), graph.Sub(day, first)


def _quotient(graph: Graph, value: str, divisor: int) -> str:
    return graph.Floor(graph.Div(value, float(divisor)))


def _remainder(graph: Graph, value: str, divisor: int) -> str:
    return graph.Sub(value, graph.Mul(_quotient(graph, value, divisor), float(divisor)))


def _linear(graph: Graph, value: str, slope: int, offset: int) -> str:
    return graph.Add(graph.Mul(value, float(slope)), float(offset))
