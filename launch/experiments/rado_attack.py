"""What the rados of a table would give away to someone who learned their masks."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Parties
from launch.experiments.poolings import masks_for, released
from launch.experiments.referee import Referee
from launch.rados.examples import Examples
from launch.rados.flow import noisy_committee
from launch.rados.recipe import Recipe
from plaintext_ref.rados import crafting
from protocol.bounds.privacy import discrete_gaussian
from protocol.errors import BadInput
from protocol.rados.terms import BY_MOMENTS, GRID, Scaling

MAX_MASK_CELLS = 20_000_000
MAX_PROGRAM_CELLS = 1_000_000
_PLAIN = Recipe()


@dataclass(frozen=True)
class Exposure:
    """How much of a table the attack recovered."""

    examples: int
    rados: int
    relative_error: float
    """Of the reconstructed edges: 0 is a perfect copy, and 1 is no better than guessing zero."""
    signs_recovered: dict[str, float]
    """For each two-valued column, the fraction of its edges' signs. Chance gives a half."""


def attack(
    features: ArrayLike,
    labels: ArrayLike,
    recipe: Recipe = _PLAIN,
    seed: int = 0,
    *,
    stands_for: Parties | None = None,
) -> Exposure:
    """Craft rados with known masks, then reconstruct from them. Nothing leaves this process.

    `seed` fixes the masks, and no noise. That is the noise of the committee that the attack
    `stands_for`, by default `Parties()`. Raises BadInput if the mechanism has no masks, or if the
    examples times the rados are too many.
    """
    committee = noisy_committee("plaintext", stands_for, recipe.is_noisy)
    return exposure(features, labels, recipe, seed, Referee(committee))


def exposure(
    features: ArrayLike, labels: ArrayLike, recipe: Recipe, seed: int, referee: Referee
) -> Exposure:
    """As `attack`, on rados that the referee has crafted."""
    held = Examples.of([(features, labels)], replace(recipe.making("rados"), intercept=False))
    [values], [classes], recipe = held.values, held.labels, held.recipe
    if recipe.mechanism in BY_MOMENTS:
        raise BadInput(f"{recipe.mechanism} has no masks to attack: any rados of it are synthetic")
    scaling = recipe.scaling(values)
    if recipe.bounds is None:
        scaling = _with_signs(scaling, values)
    terms, _ = recipe.terms([len(values)], scaling, rounds=0)
    if (cells := terms.count * len(values)) > MAX_MASK_CELLS:
        raise BadInput(f"rados times examples is {cells:,}; the attack takes {MAX_MASK_CELLS:,}")
    edges = scaling.edges(values, classes)
    masks = masks_for(edges, terms, np.random.default_rng(abs(seed)))
    rados = released(edges, terms, masks, referee, discrete_gaussian)
    rebuilt = crafting.reconstruct(masks, rados)
    missed = np.linalg.norm(rebuilt - edges) / (np.linalg.norm(edges) or 1)

    signs = {}
    for at, name in enumerate(scaling.columns):
        if cells <= MAX_PROGRAM_CELLS and len(np.unique(values[:, at])) == 2:
            column = rados[:, at] / (np.abs(edges[:, at]).max() or GRID)
            recovered = crafting.recover_signs(masks, column)
            signs[name] = float(np.mean(recovered == np.sign(edges[:, at])))
    return Exposure(len(values), terms.count, float(missed), signs)


def lines(found: Exposure) -> dict[str, str]:
    """What `disclose rados attack` prints, by its headings."""
    if found.signs_recovered:
        shares = ", ".join(f"{name}: {share:.0%}" for name, share in found.signs_recovered.items())
        signs = f"recovered in two-valued columns, where chance gives 50%. {shares}"
    else:
        signs = (
            "not tried: that needs a two-valued column, and rados times examples within "
            f"{MAX_PROGRAM_CELLS:,}"
        )
    return {
        "Rados": f"{found.rados:,} of {found.examples:,} examples",
        "Edges": f"rebuilt with relative error {found.relative_error:.3f}, where 0 is a perfect "
        "copy and 1 is no better than a guess",
        "Signs": signs,
        "Caution": "An attack that fails proves nothing. Only a mechanism gives a guarantee.",
    }


def _with_signs(scaling: Scaling, values: np.ndarray) -> Scaling:
    """Two-valued columns as ±1. Standardising them would only hide them from this one attack."""
    two_valued = np.array([len(np.unique(column)) == 2 for column in values.T])
    low, high = values.min(0), values.max(0)
    centres = tuple(np.where(two_valued, (low + high) / 2, scaling.centres).tolist())
    scales = tuple(np.where(two_valued, (high - low) / 2, scaling.scales).tolist())
    return msgspec.structs.replace(scaling, centres=centres, scales=scales)
