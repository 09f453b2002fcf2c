"""A table as text cells, and its Markdown and LaTeX forms.

tabulate lays them out, but escapes too little for either.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tabulate import tabulate

_NUMBER = re.compile(r"([-+]?\d[\d.,]*(e[-+]?\d+)?(%| .*)?)?")
_MINUS = re.compile(r"(?<![^ (])-(?=\d)")
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[*"}  # after \\ these would be taken for its arguments
    | {char: f"${char}$" for char in "<>|"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"±": r"$\pm$", "²": "$^2$", "·": r"$\cdot$", "×": r"$\times$"}
)


@dataclass(frozen=True, eq=False)
class Sheet:
    """`bold` holds (row, column) positions. A `footer` is the last row, set apart from the rest.

    `numbers` is the same table unrounded, for a CSV file. A sheet that has it is meant for a
    paper, and its LaTeX form has the rules of the booktabs package.
    """

    name: str
    caption: str
    cells: pd.DataFrame
    bold: Collection[tuple[int, int]] = ()
    footer: bool = False
    numbers: pd.DataFrame | None = None

    @classmethod
    def of(cls, name: str, caption: str, rows: list[dict[str, Any]] | pd.DataFrame) -> "Sheet":
        """Columns that are empty throughout are left out."""
        cells = pd.DataFrame(rows).astype(object).map(_text)
        return cls(name, caption, cells.loc[:, (cells != "").any() | cells.empty])

    @property
    def alignments(self) -> list[str]:
        numeric = (all(map(_NUMBER.fullmatch, values)) for _, values in self.cells.items())
        return ["right" if each else "left" for each in numeric]

    def markdown(self) -> str:
        def escape(cell: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", cell)

        header = [escape(name) for name in self.cells]
        return self._tabulate(self._rows(escape, "**{}**"), header, "pipe") + "\n"

    def latex(self) -> str:
        def escape(cell: str) -> str:
            return _MINUS.sub("$-$", cell.translate(_LATEX))

        rows, header = self._rows(escape, r"\textbf{{{}}}"), [escape(name) for name in self.cells]
        if self.numbers is None:
            return self._tabulate(rows, header, "latex_raw") + "\n"
        columns = "".join(side[0] for side in self.alignments)
        head, *body = (" & ".join(row) + r" \\" for row in (map(_stacked, header), *rows))
        if self.footer:
            body.insert(-1, r"\midrule")
        lines = [rf"% {self.caption}", r"% Needs \usepackage{booktabs}."]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def _rows(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        rows = self.cells.map(escape).to_numpy().tolist()
        for row, column in self.bold:
            rows[row][column] = bold.format(rows[row][column])
        return rows

    def _tabulate(self, rows: list[list[str]], header: list[str], style: str) -> str:
        return tabulate(rows, header, style, colalign=self.alignments, disable_numparse=True)


def _stacked(heading: str) -> str:
    """A method's long name on several lines, or it would set its column's width."""
    lines = re.split(r"(?<=,) | (?=\()", heading)
    if len(lines) == 1:
        return heading
    return r"\begin{tabular}[b]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}"


def _text(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return " ".join(str(value).splitlines())
