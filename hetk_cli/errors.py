"""Errors meant for the user. Each message names the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad usage or input. The command line exits with status 2."""


class DataWarning(UserWarning):
    """The rows can be used, but may not be what their user thinks they are."""


class WorkError(RuntimeError):
    """Sound input, but the work could not be done. The command line exits with status 1."""


def suggestion(name: object, valid: Iterable[object]) -> str:
    """A sentence that offers the valid name nearest to `name`, or else lists them."""
    names = [str(each) for each in valid]
    if nearest := get_close_matches(str(name), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
