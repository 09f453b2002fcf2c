"""The one look of every plot. Figures are made without pyplot, and no global setting is changed."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from hetk_cli.files import replacing

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
INK, MUTED, FAINT = "#222222", "#666666", "#E3E3E3"
SIGNED = LinearSegmentedColormap.from_list("signed", ["#3B9AD1", "#FFFFFF", "#EB8A3E"])
TILTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}  # tick labels
PANEL_INCHES = 4.2, 3.2

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.h_pad": 0.06,
    "grid.color": FAINT,
    "svg.hashsalt": "hetk",  # otherwise the ids in an SVG are random
    "xtick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.color": MUTED,
    "ytick.labelcolor": INK,
}
_SIGNATURE = f"hetk, with Matplotlib {mpl.__version__}"  # tells our pictures from a user's
_METADATA: dict[str, dict[str, str | None]] = {
    ".png": {"Software": _SIGNATURE},
    ".svg": {"Creator": _SIGNATURE, "Date": None},
    ".pdf": {"CreationDate": None},
}


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **subplot_kw: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of `size` inches and its 2-D array of axes. Keywords go to `Figure.subplots`."""
    width, height = PANEL_INCHES
    size = size or (max(width * columns, 6.0), max(height * rows, 3.8))
    with mpl.rc_context(_SETTINGS):
        figure = Figure(figsize=size, layout="constrained")
        return figure, figure.subplots(rows, columns, squeeze=False, **subplot_kw)


def new_panel() -> tuple[Figure, Axes]:
    """One plot, of a size that is still legible on a phone."""
    figure, axes = new_figure(size=(4.4, 3.7))
    return figure, axes[0, 0]


def save(figure: Figure, path: Path) -> None:
    """Write the format that the suffix names, whole or not at all, and the same bytes each time."""
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings(), replacing(path) as scratch:
        # A name in a script that the font lacks shows as boxes; a warning for each letter is noise.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)  # with one, every save would draw the figure twice
        figure.savefig(scratch, dpi=150, metadata=_METADATA.get(path.suffix.lower()))


def literal(text: object) -> str:
    """`text` as it is written: matplotlib would read what lies between two `$` as a formula."""
    return str(text).replace("$", r"\$")


def label(text: object, width: int = 28) -> str:
    """A user's name for a plot: literal, on one line, and cut to `width` characters."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return literal(line if len(line) <= width else line[: width - 1] + "…")


def save_png_and_svg(figure: Figure, folder: Path, name: str) -> list[Path]:
    paths = [folder / f"{name}.png", folder / f"{name}.svg"]
    for path in paths:
        save(figure, path)
    return paths
