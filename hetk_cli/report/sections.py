"""What a page is made of. Plots are named here, and drawn later."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from hetk_cli.report.sheets import Sheet


@dataclass(frozen=True)
class Plot:
    name: str
    description: str
    draw: Callable[[], Figure]


@dataclass
class Section:
    """Shown in the order of these fields. One with a `summary` starts folded."""

    title: str
    summary: str = ""
    key_figures: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    command: tuple[str, str] | None = None
    warnings: list[str] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    note: str = ""
    sheets: list[Sheet] = field(default_factory=list)
    parts: list["Section"] = field(default_factory=list)

    def walk(self) -> Iterator["Section"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:50]
