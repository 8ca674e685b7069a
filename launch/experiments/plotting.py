"""Drawing an experiment's declared plot, with one call of seaborn for each panel."""

import io
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas
import seaborn
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from launch.experiments.experiment import Axis, Panel, Plot, Row, Rows
from protocol.errors import BadInput

_ACROSS = 3
# Publishers refuse type 3 fonts. A log scale shows plain numbers up to 10,000.
_SAVING: Any = {"svg.hashsalt": "0", "pdf.fonttype": 42, "axes.formatter.min_exponent": 5}
_MARKERS = "osD^vPX*"


@seaborn.axes_style("whitegrid", {"grid.color": "0.92"})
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
    colours = dict(zip(series, seaborn.color_palette("colorblind", len(series)), strict=True))
    shared, legend = dict[Axis, Axes](), dict[str, Any]()
    for place, (panel, facet) in enumerate(cells, 1):
        axes = figure.add_subplot(down, across, place, sharey=shared.get(panel.y))
        if panel.y.shared:
            shared.setdefault(panel.y, axes)
        wanted = {**panel.where, plot.facet: facet} if plot.facet else panel.where
        chosen = [row for row in rows if all(row.get(key) == wanted[key] for key in wanted)]
        _draw(axes, panel, _points(panel, plot.series, chosen), colours)
        axes.set(xlabel=panel.x.label, ylabel=panel.y.label, title=facet or panel.title)
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
        axes.legend_ = None
    # The scales are set last, or seaborn would average the logarithms.
    for axes, (panel, _) in zip(figure.axes, cells, strict=True):
        if panel.x.log and axes.has_data():
            axes.set_xscale("log")
        if panel.y.log and axes.has_data():
            axes.set_yscale("log")
    repeated = any(row.get("repeat") or row.get("fold") for row in rows)
    figure.suptitle(
        f"{plot.title}\nMeans, with 95% confidence intervals" if repeated else plot.title
    )
    if legend:
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    return figure


def image_files(figure: Figure) -> Iterator[tuple[str, bytes]]:
    """The suffix and bytes of a PNG, a PDF and an SVG. Undated, so equal rows give equal files."""
    undated: dict[str, Any] = {"png": None, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    for kind, metadata in undated.items():
        with rc_context(_SAVING):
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


def _draw(axes: Axes, panel: Panel, points: pandas.DataFrame, colours: dict[str, Any]) -> None:
    placed, baselines = points[points.x.notna()], points[points.x.isna()]
    options = {"x": "x", "y": "y", "hue": "series", "palette": colours, "errorbar": _error_bar}
    if points.empty:
        axes.text(0.5, 0.5, "no result", ha="center", transform=axes.transAxes)
    elif panel.bars:
        seaborn.barplot(placed, ax=axes, **options)
    elif not placed.empty:
        # Hollow markers of differing shapes keep equal series visible.
        markers = dict(zip(colours, cycle(_MARKERS)))
        options |= {"fillstyle": "none", "markeredgecolor": "auto"}
        seaborn.lineplot(placed, style="series", markers=markers, dashes=False, ax=axes, **options)
    for name, level in baselines.groupby("series", sort=False).y:
        axes.axhline(level.mean(), color=colours[name], linestyle=":", label=name)
        axes.axhspan(*_error_bar(level), color=colours[name], alpha=0.1, linewidth=0)
