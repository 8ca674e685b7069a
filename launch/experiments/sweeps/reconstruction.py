"""What rados with no mechanism give away to someone who knows their masks."""

from collections.abc import Iterator

import numpy as np

from launch.experiments.data import SYNTHETIC, Dataset
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Row, crossed
from launch.experiments.rado_attack import exposure
from launch.experiments.referee import Referee
from launch.rados.recipe import Recipe


def grid(data: Dataset, quick: bool) -> list[Row]:
    """Ratios of rados to examples, from few to more than enough."""
    ratios = (0.25, 1) if quick else (0.05, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.9, 1, 1.2)
    return crossed(examples=[min(data.documents, 40 if quick else 150)], ratio=ratios)


def trial(
    data: Dataset, random: np.random.Generator, examples: int, ratio: float, referee: Referee
) -> Iterator[Row]:
    """Attack the rados of a sample, and yield how much of the sample is rebuilt."""
    data = data.resized(examples, data.dimensions, random)
    recipe = Recipe(count=max(1, round(ratio * examples)))
    seed = int(random.integers(2**32))
    found = exposure(data.with_binary_column(), data.truth, recipe, seed, referee)
    signs = found.signs_recovered.get("1")
    yield {
        "rados": found.rados,
        "relative_error": found.relative_error,
        "signs_percent": None if signs is None else 100 * signs,
    }


_RATIO = Axis("ratio", "Rados for each example, n/m")
EXPERIMENT = Experiment(
    "Reconstruction of the examples against n/m, the rados for each example.",
    (SYNTHETIC, "breast cancer", "wine cultivars"),
    grid,
    trial,
    Plot(
        "Rebuilding examples from rados with known masks and no noise",
        "data",
        [
            Panel(_RATIO, Axis("relative_error", "Relative error (0 is a perfect copy)")),
            Panel(_RATIO, Axis("signs_percent", "Binary column: signs recovered (%)")),
        ],
    ),
)
