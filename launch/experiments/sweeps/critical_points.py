"""What an honest producer discloses beyond the responsive documents."""

from collections.abc import Iterator

import numpy as np

from launch.experiments import matters
from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.disclosure import measures, towards_positives
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row
from launch.experiments.referee import Referee


def grid(data: Dataset, quick: bool) -> Iterator[Row]:
    """Three sweeps, each of which varies one of documents, dimensions and margin."""
    most, widest = (4000, 32) if data.name == SYNTHETIC else (data.documents, data.dimensions)
    base: Row = {"documents": min(data.documents, 500), "dimensions": data.dimensions, "margin": 0}
    sweeps: dict[str, list[float]] = {
        "documents": sorted({min(n, most) for n in (50, 125, 250, 500, 1000, 4000, 16_000)}),
        "dimensions": sorted({min(d, widest) for d in (2, 4, 8, 12, 16, 32, 64)}),
        "margin": [0, 0.25, 0.5, 1, 2, 4],
    }
    for swept, values in sweeps.items():
        for value in values[:2] if quick else values:
            yield {"swept": swept, **base, swept: value}


def trial(
    data: Dataset,
    random: np.random.Generator,
    swept: str,
    documents: int,
    dimensions: int,
    margin: float,
    referee: Referee,
) -> Iterator[Row]:
    """An honest strict matter, with the classes pushed apart by `margin` standard deviations."""
    data = data.resized(documents, dimensions, random)
    if margin:
        normal = towards_positives(data.features, data.truth)
        push = margin * (data.features @ normal).std() * normal
        data = Dataset.of(data.name, data.features + np.outer(data.truth, push), data.truth)
    outcome, shown = matters.strict(data.features, data.truth, data.truth, referee)
    yield {"outcome": outcome, **measures(shown, data.truth)}


_SHOWN = Axis("negatives_percent", "Negatives disclosed (%)", log=True)
EXPERIMENT = Experiment(
    "Critical points against documents, dimensions and margin.",
    (SYNTHETIC, "breast cancer", "wine cultivars", "digits"),
    grid,
    trial,
    Plot(
        "What an honest producer discloses (100% where the labels are not separable)",
        "data",
        [
            Panel(x, _SHOWN, {"swept": x.column})
            for x in (
                Axis("documents", "Documents", log=True),
                Axis("dimensions", "Dimensions", log=True),
                Axis("margin", "Added margin (standard deviations)"),
            )
        ],
    ),
    repeats=3,
)
