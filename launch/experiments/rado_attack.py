"""What the rados of a table would give away to someone who learned their masks, in the clear."""

from dataclasses import dataclass
from dataclasses import replace as replace_fields
from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from launch.rados.examples import Examples
from launch.rados.recipe import Recipe
from launch.rados.report import RadoReport
from mpc.ring import Ring
from plaintext_ref.rados import crafting, mechanisms
from plaintext_ref.rados.crafting import reconstruct, recover_signs
from protocol.bounds.privacy import discrete_gaussian
from protocol.errors import BadInput
from protocol.rados.terms import BY_MOMENTS, GRID, Pooling, Scaling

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
    features: ArrayLike, labels: ArrayLike, recipe: Recipe = _PLAIN, seed: int = 0
) -> Exposure:
    """Craft rados with known masks, then reconstruct from them. Nothing leaves this process.

    `seed` fixes the masks, and no noise. Raises BadInput if the mechanism has no masks, or if the
    examples times the rados are too many.
    """
    recipe = recipe.making("rados")
    held = Examples.of([(features, labels)], replace_fields(recipe, intercept=False))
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
    masks, rados = craft_in_the_clear(edges, terms, np.random.default_rng(abs(seed)))
    missed = np.linalg.norm(reconstruct(masks, rados) - edges) / (np.linalg.norm(edges) or 1)

    signs = {}
    for at, name in enumerate(scaling.columns):
        if cells <= MAX_PROGRAM_CELLS and len(np.unique(values[:, at])) == 2:
            column = rados[:, at] / (np.abs(edges[:, at]).max() or GRID)
            signs[name] = float(np.mean(recover_signs(masks, column) == np.sign(edges[:, at])))
    return Exposure(len(values), terms.count, float(missed), signs)


def report(found: Exposure) -> RadoReport:
    """What `disclose rados attack` prints."""
    if found.signs_recovered:
        shares = ", ".join(f"{name}: {share:.0%}" for name, share in found.signs_recovered.items())
        signs = f"recovered in two-valued columns, where chance gives 50%. {shares}"
    else:
        signs = (
            "not tried: that needs a two-valued column, and rados times examples within "
            f"{MAX_PROGRAM_CELLS:,}"
        )
    lines = {
        "Rados": f"{found.rados:,} of {found.examples:,} examples",
        "Edges": f"rebuilt with relative error {found.relative_error:.3f}, where 0 is a perfect "
        "copy and 1 is no better than a guess",
        "Signs": signs,
        "Caution": "An attack that fails proves nothing. Only a mechanism gives a guarantee.",
    }
    return RadoReport(vars(found), lines)


def _with_signs(scaling: Scaling, values: np.ndarray) -> Scaling:
    """Two-valued columns as ±1. Standardising them would only hide them from this one attack."""
    two_valued = np.array([len(np.unique(column)) == 2 for column in values.T])
    low, high = values.min(0), values.max(0)
    centres = np.where(two_valued, (low + high) / 2, scaling.centres)
    scales = np.where(two_valued, (high - low) / 2, scaling.scales)
    return replace(scaling, centres=tuple(centres.tolist()), scales=tuple(scales.tolist()))


def craft_in_the_clear(
    edges: Ring,
    terms: Pooling,
    random: np.random.Generator,
    noise: mechanisms.NoiseSource = discrete_gaussian,
) -> tuple[np.ndarray, Ring]:
    """The masks and their rados, by the reference mechanisms. Noisy moments have no masks."""
    draw = partial(crafting.draw_masks, terms.count, len(edges), terms.support, random)
    if window := terms.window:
        positive, kept = edges[:, window.column] > 0, list[np.ndarray]()
        while len(kept) < terms.count:
            agreements = ((masks := draw()) == positive).sum(1)
            kept.extend(masks[(window.low <= agreements) & (agreements <= window.high)])
        masks = np.array(kept[: terms.count])
    else:
        masks = draw()
    if terms.mechanism == "noisy-examples":
        return masks, mechanisms.noisy_examples(edges, masks, terms.multiplier, noise)
    if terms.mechanism == "noisy-rados":
        return masks, mechanisms.noisy_rados(edges, masks, terms.multiplier, noise)
    return masks, crafting.rados(edges, masks)
