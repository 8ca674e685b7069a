"""Drawing an experiment's declared plot, with one call of seaborn for each panel."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, cast

import numpy as np
import pandas
import seaborn
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from scipy.special import stdtrit

from launch.experiments.experiment import Axis, Panel, Plot, Row, Rows
from protocol.errors import BadInput

_ACROSS = 3
_MARKERS = "osD^vPX*"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000", "#888"


def figure_of(plot: Plot, rows: Sequence[Row]) -> Figure:
    """The plot of these results, as a matplotlib figure.

    Raises BadInput if the rows have no column that it draws, and no `outcome` to explain why.
    """
    known = Rows(rows).columns
    if not any(panel.y.column in known for panel in plot.panels) and "outcome" not in known:
        raise BadInput(f"no trial gave a column that the plot draws; there are {sorted(known)}")
    facets = list(dict.fromkeys(row.get(plot.facet or "") for row in rows))
    series = list(dict.fromkeys(str(row.get(plot.series)) for row in rows))
    cells = [(panel, facet) for panel in plot.panels for facet in facets]
    across = len(facets) if len(facets) > 1 and len(plot.panels) > 1 else min(_ACROSS, len(cells))
    down = -(-len(cells) // across)
    figure = Figure(figsize=(max(9, 3.6 * across), 3 * down + 1.1), layout="constrained")
    scales, legend = dict[Axis, Axes](), dict[str, Any]()
    with seaborn.axes_style("whitegrid", {"grid.color": "0.92"}):
        for place, (panel, facet) in enumerate(cells, 1):
            axes = figure.add_subplot(down, across, place)
            wanted = {**panel.where, plot.facet: facet} if plot.facet else panel.where
            chosen = [row for row in rows if all(row.get(key) == wanted[key] for key in wanted)]
            _draw(axes, panel, _points(panel, plot.series, chosen), series, plot.series)
            axes.set(xlabel=panel.x.label, ylabel=panel.y.label, title=facet or panel.title)
            handles, labels = axes.get_legend_handles_labels()
            legend.update(zip(labels, handles, strict=True))
            axes.legend_ = None
            if panel.y.shared and axes.has_data():
                axes.sharey(scales.setdefault(panel.y, axes))
                axes.autoscale(axis="y")
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                _plain_log_ticks(axis)
    repeated = any(row.get("repeat") or row.get("fold") for row in rows)
    figure.suptitle(
        f"{plot.title}\nMeans, with 95% confidence intervals" if repeated else plot.title
    )
    if legend:
        columns = len(legend) if sum(len(label) + 8 for label in legend) < 110 else 2
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=columns, frameon=False
        )
    return figure


def image_files(figure: Figure) -> Iterator[tuple[str, bytes]]:
    """The suffix and bytes of a PNG, a PDF and an SVG. Undated, so equal rows give equal files."""
    undated: dict[str, Any] = {"png": None, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    for kind, metadata in undated.items():
        with rc_context({"svg.hashsalt": "0", "pdf.fonttype": 42}):  # publishers refuse type 3
            figure.savefig(file := io.BytesIO(), format=kind, dpi=90, metadata=metadata)
        figure.set_layout_engine(None)  # laying it out is most of the work, and once is enough
        yield kind, file.getvalue()


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean, and the ends of its 95% confidence interval by Student's t. One value has none."""
    mean, count = float(np.mean(values)), len(values)
    reach = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5 if count > 1 else 0
    return mean, mean - reach, mean + reach


def _error_bar(values: Sequence[float]) -> tuple[float, float]:
    _, low, high = interval(values)
    return max(low, 0) if min(values) >= 0 else low, high  # no rate or count is negative


def _points(panel: Panel, series: str, rows: list[Row]) -> pandas.DataFrame:
    """The rows that have a y, as the columns x, y and series."""
    points = pandas.DataFrame(
        [
            (row.get(panel.x.column), y, str(row.get(series)), str(row.get(panel.along or "")))
            for row in rows
            if (y := row.get(panel.y.column)) is not None
        ],
        columns=["x", "y", "series", "along"],
    )
    if panel.along:
        points["x"] = points.groupby(["series", "along"])["x"].transform("mean")
    return points


def _draw(axes: Axes, panel: Panel, points: pandas.DataFrame, series: list[str], by: str) -> None:
    if points.empty:
        axes.text(0.5, 0.5, "no result", ha="center", transform=axes.transAxes)
        return
    colours = dict(zip(series, cycle(_COLOURS)))
    baselines, points = points[points.x.isna()], points[points.x.notna()]
    common = {"x": "x", "y": "y", "errorbar": _error_bar, "ax": axes}
    if panel.bars:
        # Where each series has a place of its own on the axis, colours would add nothing.
        fill = {"color": "0.7"} if by == panel.x.column else {"hue": "series", "palette": colours}
        seaborn.barplot(points, err_kws={"linewidth": 0.8, "alpha": 0.5}, **fill, **common)
        for bars in cast(list[BarContainer], axes.containers):
            axes.bar_label(bars, fmt="%.1f", fontsize=8)
    elif not points.empty:
        seaborn.lineplot(
            points,
            hue="series",
            palette=colours,
            style="series",
            # Hollow markers of differing shapes keep equal series visible.
            markers=dict(zip(series, cycle(_MARKERS))),
            fillstyle="none",
            markeredgecolor="auto",
            markeredgewidth=1.2,
            markersize=7,
            dashes=False,
            err_kws={"alpha": 0.12, "linewidth": 2},  # the edge shows a lone point's interval
            **common,
        )
    for name, level in baselines.groupby("series", sort=False).y:
        axes.axhline(level.mean(), color=colours[name], linestyle=":", label=name)
        axes.axhspan(*_error_bar(level), color=colours[name], alpha=0.1, linewidth=0)
    # The scales are set last, or seaborn would average the logarithms.
    if panel.x.log:
        axes.set_xscale("log")
    if panel.y.log:
        # An interval that reaches down to zero must not squeeze the means.
        drawn = np.concatenate([line.get_ydata() for line in axes.lines])
        axes.dataLim.update_from_data_y(drawn, ignore=True)
        axes.set_yscale("log")


def _plain_log_ticks(axis: Any) -> None:
    """Plain numbers, and between the powers of ten too if there are few of those."""
    low, high = axis.get_view_interval()
    steps = (1, 1.5, 2, 3, 4, 5, 7) if high < 8 * low else (1, 2, 5) if high < 60 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter("")
