"""Whether a target keeps rising or falling with time, and whether a model would carry that on."""

import logging
import shlex
from dataclasses import replace

from hetk_cli.encoding.clock import clock_position, stand_ins
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.elementary import Linear
from hetk_cli.models.course import Course
from hetk_cli.models.recipe import Recipe
from hetk_cli.targets.targets import Targets

log = logging.getLogger(__name__)


def trend_column(raw: Rows, targets: Targets) -> int | None:
    """The position of the number along which a regression may have a trend.

    In time order that is the time column. Otherwise it is the date with the steepest lasting trend.
    """
    if not targets.kind.is_number:
        return None
    if targets.times is not None:
        return clock_position(raw, targets)
    rises = _trending_dates(raw, targets)
    return max(rises, key=rises.__getitem__, default=None)


def along_trend(raw: Rows, targets: Targets) -> tuple[Rows, str | None]:
    """The rows as a learner that carries a trend sees them, and the name of the trend's column.

    In time order, the stand-ins for that column are made constant, so nothing is learnt of them.
    """
    clock = trend_column(raw, targets)
    if clock is None:
        return raw, targets.clock
    if targets.times is not None and (hidden := stand_ins(raw, clock)):
        numbers = raw.numbers.copy()
        numbers[:, hidden] = 0
        raw = replace(raw, numbers=numbers)
    return raw, raw.layout.numbers[clock]


def dates_that_level_off(raw: Rows, targets: Targets, recipe: Recipe) -> tuple[str, ...]:
    """The dates with a lasting trend that a model of this recipe, without times, leaves behind."""
    if not targets.kind.is_number or targets.times is not None or recipe.learner.carries_trend:
        return ()
    return tuple(raw.layout.numbers[k] for k in _trending_dates(raw, targets))


def check_trend(raw: Rows, targets: Targets, recipe: Recipe) -> None:
    """Says how a trend will go on. In time order, refuses a recipe under which it would not."""
    if not targets.kind.is_number:
        return
    if recipe.learner.carries_trend and (clock := trend_column(raw, targets)) is not None:
        _announce(raw, clock, is_in_time_order=targets.times is not None)
        return
    if targets.times is None:
        return
    clock = clock_position(raw, targets)
    if clock is not None and _is_linear(recipe) and not stand_ins(raw, clock):
        return
    # The user has said that later rows will come, so a likely trend is enough to refuse.
    if not (rise := Course.of(raw, targets, clock).prevailing_rise()):
        return

    name = targets.clock or "time"
    finding = f"The target keeps {'rising' if rise > 0 else 'falling'} with '{name}'"
    model = "" if recipe.learner.carries_trend else ", and use --model auto"
    if clock is not None:
        raise InputError(
            f"{finding}, and {recipe.model} would not carry that trend on to later rows. "
            "Use --model auto, which does."
        )
    if name in raw.layout.codes:
        raise InputError(
            f"{finding}, but that column is read as categories, along which no trend can go on. "
            f"Pass --date {shlex.quote(name)} if it holds dates or periods, or else "
            f"--numeric {shlex.quote(name)}{model}."
        )
    raise InputError(
        f"{finding}, but that column is left out, so the trend cannot go on. "
        f"Take it out of --drop{model}."
    )


def _trending_dates(raw: Rows, targets: Targets) -> dict[int, float]:
    """The size of each lasting trend, by the position of its date."""
    rises = {}
    for name in raw.layout.dates:
        position = raw.layout.numbers.index(name)
        if rise := Course.of(raw, targets, position).lasting_rise():
            rises[position] = abs(rise)
    return rises


def _announce(raw: Rows, clock: int, *, is_in_time_order: bool) -> None:
    names = raw.layout.numbers
    if not is_in_time_order:
        log.info(
            f"The target has a steady trend along '{names[clock]}', which goes on past its end."
        )
    if counters := [f"'{names[k]}'" for k in stand_ins(raw, clock) if is_in_time_order]:
        log.info(
            f"Not used: {', '.join(counters)}, which cannot be told from time. "
            f"Any trend follows '{names[clock]}' alone."
        )


def _is_linear(recipe: Recipe) -> bool:
    """Whether the model is a straight line in each number, also beyond the training range."""
    return isinstance(recipe.kernel, Linear) and recipe.encoding_name != "learnt"
