"""A method's name on a plot."""

from hetk_cli.report.plots.style import literal
from hetk_cli.report.wording import spelled_out


def method_label(method: str, comma: str = ", ") -> str:
    """A legend would leave out a label that starts with an underscore, so that gets a space."""
    return " " * method.startswith("_") + literal(spelled_out(method, comma))
