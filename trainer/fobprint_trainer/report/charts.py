"""The look of every plot, and a plot as a picture that a page can embed."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fobprint_trainer.metrics import Rate

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, RED, GREY = *COLOURS[:2], "#6b7280"
MARKERS = "oxs+^v"
HALF, FULL = (5.0, 3.6), (10.2, 3.4)  # inches
LONGEST_LABEL = 28
_STYLE: Any = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.parse_math": False,  # a folder's name may hold dollar signs
    "svg.fonttype": "none",  # the browser has glyphs that matplotlib lacks
    "svg.hashsalt": "fobprint",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "figure.constrained_layout.use": True,
}


@contextmanager
def styled() -> Iterator[None]:
    """Plots are made and saved inside this, whatever the user's matplotlibrc says."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_plot(size: tuple[float, float] = HALF, **labels: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size)
    return figure, figure.add_subplot(**labels)


def as_address(figure: Figure) -> str:
    """For an <img>, in which nothing can run."""
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def shortened(name: str, longest: int = LONGEST_LABEL) -> str:
    return name if len(name) <= longest else "\N{HORIZONTAL ELLIPSIS}" + name[1 - longest :]


def rate_lines(axes: Axes, xs: Sequence[float], lines: Mapping[str, Sequence[Rate]]) -> None:
    """One line for each name. A few lines get their 95% intervals as bands."""
    handles = []
    for number, rates in enumerate(lines.values()):
        points = [(x, r.rate, r.low, r.high) for x, r in zip(xs, rates, strict=True) if r.total]
        x, share, low, high = list(zip(*points, strict=True)) or [()] * 4
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        # Hollow markers and dashes let lines that coincide show through each other.
        look: Any = {
            "marker": marker,
            "fillstyle": "none",
            "linestyle": "--" if number % 2 else "-",
        }
        handles += axes.plot(x, share, color=colour, markersize=6, clip_on=False, **look)
        if len(lines) <= 3:
            axes.fill_between(x, low, high, color=colour, alpha=0.09, linewidth=0)
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(lines) <= 14:
        names = [shortened(name, 22) for name in lines]
        columns = min(len(names), 3 if max(map(len, names)) <= 19 else 2)
        axes.figure.legend(handles, names, loc="outside lower center", ncols=columns)
