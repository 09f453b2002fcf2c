"""The one look of every plot. Figures are made without pyplot, and no global setting is changed."""

import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Rectangle
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from hetk_cli.files import replacing

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
INK, MUTED, FAINT = "#222222", "#666666", "#E3E3E3"
SIGNED = LinearSegmentedColormap.from_list("signed", ["#3B9AD1", "#FFFFFF", "#EB8A3E"])
TILTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}  # tick labels
# Sizes are inches beside text of 10 points. At print size these two are 3.4 and 7 inches: one
# column of a paper, and both.
COLUMN, WIDE = 4.25, 8.75
PRINT_SCALE = 0.8

_SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.h_pad": 0.06,
    "grid.color": FAINT,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text: quicker to write, and it can be edited
    "svg.hashsalt": "hetk",  # otherwise the ids in an SVG are random
    "text.hinting": "no_hinting",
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
_LENGTHS: tuple[Any, ...] = (
    *("font.size", "lines.linewidth", "lines.markersize", "axes.labelpad", "axes.titlepad"),
    *(f"{axis}tick.major.{length}" for axis in "xy" for length in ("size", "pad")),
)


def at_print_size() -> AbstractContextManager[None]:
    """Figures that are made and saved within shrink as a whole, so that their text has 8 points."""
    return mpl.rc_context({key: PRINT_SCALE * mpl.rcParamsDefault[key] for key in _LENGTHS})


def _scale() -> float:
    return mpl.rcParams["font.size"] / 10


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (6.0, 3.8), **subplot_kw: Any
) -> tuple[Figure, np.ndarray]:
    """A figure of `size` inches and its 2-D array of axes. Keywords go to `Figure.subplots`."""
    with mpl.rc_context(_SETTINGS):
        figure = Figure(tuple(_scale() * np.array(size)), 150 / _scale(), layout="constrained")
        FigureCanvasAgg(figure)  # the layout and the PNG then measure each text once between them
        return figure, figure.subplots(rows, columns, squeeze=False, **subplot_kw)


def new_panel(height: float = 3.7) -> tuple[Figure, Axes]:
    """One plot of a column's width, which is still legible on a phone."""
    figure, axes = new_figure(size=(COLUMN, height))
    return figure, axes[0, 0]


def legend_below(figure: FigureBase, *entries: Any, **options: Any) -> None:
    figure.legend(*entries, loc="outside lower center", frameon=False, **options)


def stripe(ax: Axes, rows: int) -> None:
    """Make the vertical axis a list of `rows` from the top, with every other one shaded."""
    across = ax.get_yaxis_transform()
    for middle in range(0, rows, 2):
        band = Rectangle((0, middle - 0.5), 1, 1, transform=across, fc=FAINT, alpha=0.4, zorder=0)
        ax.add_artist(band)
    ax.set_ylim(rows - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")


def plain_ticks(*axes: Axis) -> None:
    """A few round numbers on each log axis, in place of powers of ten."""
    for axis in axes:
        low, high = sorted(axis.get_view_interval())
        if high < 6 * low:
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        else:
            axis.set_major_locator(LogLocator(subs=[1, 3] if high < 100 * low else [1], numticks=6))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_locator(NullLocator())


def save(figure: Figure, path: Path) -> None:
    """Write the format that the suffix names, whole or not at all, and the same bytes each time."""
    with replacing(path) as scratch:
        save_as(figure, scratch, suffix=path.suffix)


def save_as(figure: Figure, file: Path | IO[bytes], *, suffix: str) -> None:
    """Write the format that `suffix` names into a file of any name."""
    suffix = suffix.lower()
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        # A name in a script that the font lacks shows as boxes; a warning for each letter is noise.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)  # with one, every save would draw the figure twice
        if suffix == ".pdf":  # on a page, dense plots are pictures only to keep it small
            for artist in figure.findobj(lambda artist: artist.get_rasterized()):
                artist.set_rasterized(False)
        figure.savefig(file, format=suffix[1:] or None, metadata=_METADATA.get(suffix))


def literal(text: object) -> str:
    """`text` as it is written: matplotlib would read what lies between two `$` as a formula."""
    return str(text).replace("$", r"\$")


def label(text: object, width: int = 28) -> str:
    """A user's name for a plot: literal, on one line, and cut to `width` characters."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return literal(line if len(line) <= width else line[: width - 1] + "…")
