"""What a page is made of. Plots are named here, and drawn later."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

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


def side_by_side(title: str, sections: Sequence[Section]) -> Section:
    """One page from those of several targets. Their plots and tables get names that differ."""
    if len(sections) == 1:
        return sections[0]
    for number, section in enumerate(sections, start=1):
        for part in section.walk():
            part.plots = [replace(each, name=f"{number}-{each.name}") for each in part.plots]
            part.sheets = [replace(each, name=f"{number}-{each.name}") for each in part.sheets]
    return Section(title, parts=list(sections))


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:50]
