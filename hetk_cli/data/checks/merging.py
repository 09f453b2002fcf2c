"""One cause in many columns is one message."""

from collections.abc import Iterator, Mapping

from hetk_cli.data.checks.common import listed

_MOST_APART = 2


def one_for_each_cause(by_cause: Mapping[str, Mapping[str, str | None]]) -> Iterator[str]:
    """`by_cause` holds, under a cause such as "outliers", each column's warning or None."""
    for cause, by_column in by_cause.items():
        messages = {name: message for name, message in by_column.items() if message}
        if len(messages) <= _MOST_APART:
            yield from messages.values()
        else:
            first = next(iter(messages.values()))
            yield f"{listed(list(messages))} have {cause}. For example, {first}"
