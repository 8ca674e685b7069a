"""Drawing an experiment's declared plot."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.special import stdtrit

from launch.experiments.experiment import Axis, Panel, Plot, Row, Value
from protocol.errors import BadInput

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000", "#888"
_MARKERS = "osD^vPX*"
_DASHES = "-", "--", "-.", ":"
_ACROSS = 3
_MOST_TICKS = 5


def draw(plot: Plot, rows: Sequence[Row]) -> bytes:
    """A PNG."""
    return saved(figure_of(plot, rows), "png")


def saved(figure: Figure, kind: str) -> bytes:
    """With no date, so that the same rows give the same file."""
    undated: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with rc_context({"svg.hashsalt": "0", "pdf.fonttype": 42}):  # publishers refuse type 3 fonts
        figure.savefig(file := io.BytesIO(), format=kind, dpi=90, metadata=undated.get(kind))
    return file.getvalue()


def figure_of(plot: Plot, rows: Sequence[Row]) -> Figure:
    known = {column for row in rows for column in row}
    if not any(panel.y.column in known for panel in plot.panels) and "outcome" not in known:
        raise BadInput(f"no trial gave a column that the plot draws; there are {sorted(known)}")
    facets = _grouped(rows, plot.facet)
    cells = [(panel, *facet) for panel in plot.panels for facet in facets.items()]
    across = len(facets) if len(facets) > 1 and len(plot.panels) > 1 else min(_ACROSS, len(cells))
    down = -(-len(cells) // across)
    figure = Figure(figsize=(max(9, 3.6 * across), 3 * down + 1.1), layout="constrained")
    series, legend = list(_grouped(rows, plot.series)), dict[str, Any]()
    first: dict[Axis, Axes] = {}  # panels of one measure share its scale
    for at, (panel, facet, its_rows) in enumerate(cells):
        axes = figure.add_subplot(down, across, at + 1, sharey=first.get(panel.y))
        if panel.y.shared:
            first.setdefault(panel.y, axes)
        kept = [
            row
            for row in its_rows
            if panel.where.items() <= row.items() and row.get(panel.y.column) is not None
        ]
        lines = {series.index(name): part for name, part in _grouped(kept, plot.series).items()}
        if panel.bars:
            _bars(axes, panel, lines, series, plot.series != panel.x.column)
        else:
            for style, part in lines.items():
                _line(axes, panel, part, style, str(series[style]))
        _label(axes, panel, facet, bool(kept))
        swept = {row.get(panel.x.column) for row in kept} - {None}
        if not (panel.bars or panel.along) and len(swept) <= _MOST_TICKS:
            axes.set_xticks(np.array(list(swept), float))
            axes.set_xticks([], minor=True)
        legend |= {label: one for one, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    repeated = any(row.get("repeat") or row.get("fold") for row in rows)
    figure.suptitle(plot.title + "\nMeans, with 95% confidence intervals" * repeated)
    if legend:
        columns = len(legend) if sum(len(label) + 8 for label in legend) < 110 else 2
        figure.legend(
            legend.values(), legend, loc="outside lower center", ncols=columns, frameon=False
        )
    return figure


def _grouped(rows: Sequence[Row], column: str | None) -> dict[Value, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.get(column) if column else None].append(row)
    return groups


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean, and the ends of its 95% confidence interval by Student's t. One value has none."""
    mean, count = float(np.mean(values)), len(values)
    reach = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5 if count > 1 else 0
    return mean, mean - reach, mean + reach


def _spread(groups: Sequence[list[Row]], column: str) -> np.ndarray:
    values: list[Any] = [[row[column] for row in group] for group in groups]
    floor = 0 if min(map(min, values)) >= 0 else -np.inf  # no rate or count is negative
    return np.maximum([interval(one) for one in values], floor).T


def _line(axes: Axes, panel: Panel, rows: list[Row], style: int, label: str) -> None:
    colour, dash = _COLOURS[style % len(_COLOURS)], _DASHES[style % len(_DASHES)]
    if rows[0].get(panel.x.column) is None:
        level, low, high = _spread([rows], panel.y.column)[:, 0]
        axes.axhspan(low, high, color=colour, alpha=0.08, linewidth=0)
        axes.axhline(level, color=colour, linestyle=":", label=label)
        return
    points = list(_grouped(rows, panel.along or panel.x.column).values())
    x = _spread(points, panel.x.column)[0]
    order = np.argsort(x, kind="stable")
    mean, low, high = _spread(points, panel.y.column)[:, order]
    limits = axes.dataLim.frozen()
    axes.fill_between(x[order], low, high, color=colour, alpha=0.12, linewidth=0)
    axes.dataLim.set(limits)  # a wide interval must not squeeze the means
    if len(x) == 1:
        axes.vlines(x, low, high, color=colour)
    if not panel.y.log:
        axes.update_datalim(np.array([(row[panel.x.column], row[panel.y.column]) for row in rows]))
    # Hollow markers of differing shapes keep equal series visible.
    axes.plot(
        x[order],
        mean,
        color=colour,
        linestyle=dash if len(x) > 1 else "",
        marker=_MARKERS[style % len(_MARKERS)],
        markersize=6 if len(x) > 1 else 11,
        markeredgewidth=1 if len(x) > 1 else 2,
        fillstyle="none",
        label=label,
    )


def _bars(
    axes: Axes, panel: Panel, lines: dict[int, list[Row]], series: list[Value], coloured: bool
) -> None:
    """Unless `coloured`, each series is a place of its own, and needs no legend."""
    places = list(_grouped([row for rows in lines.values() for row in rows], panel.x.column))
    width = 0.8 / max(1, len(lines)) if coloured else 0.6
    for at, (style, rows) in enumerate(lines.items()):
        groups = _grouped(rows, panel.x.column)
        mean, low, high = _spread(list(groups.values()), panel.y.column)
        shift = (at - (len(lines) - 1) / 2) * width if coloured else 0
        bars = axes.bar(
            [places.index(place) + shift for place in groups],
            mean,
            width,
            yerr=np.maximum([mean - low, high - mean], 0),
            color=_COLOURS[style % len(_COLOURS)] if coloured else "#aaa",
            error_kw={"linewidth": 0.8},
            label=str(series[style]) if coloured else None,
        )
        axes.bar_label(bars, fmt="%.1f", fontsize=8)
    axes.set_xticks(range(len(places)), [textwrap.fill(str(place), 14) for place in places])
    axes.margins(y=0.1)


def _label(axes: Axes, panel: Panel, facet: Value, drawn: bool) -> None:
    axes.set(xlabel=panel.x.label, ylabel=panel.y.label, title=facet or panel.title)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
    if not drawn:
        axes.text(0.5, 0.5, "no result", ha="center", transform=axes.transAxes)
        return
    for declared, axis, scale in (
        (panel.x, axes.xaxis, axes.set_xscale),
        (panel.y, axes.yaxis, axes.set_yscale),
    ):
        if declared.log:
            scale("log")
            low, high = axis.get_data_interval()
            axis.set_major_locator(LogLocator(subs=_log_ticks(high / low if low > 0 else np.inf)))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
            axis.set_minor_formatter(NullFormatter())


def _log_ticks(span: float) -> tuple[float, ...]:
    return (1, 1.5, 2, 2.5, 3, 4, 5, 7) if span < 8 else (1, 2, 5) if span < 60 else (1,)
