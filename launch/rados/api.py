"""The Python API for rados. Errors are those of `launch.api.run`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Cost, Engine, Parties
from launch.rados.examples import Examples, Owners
from launch.rados.flow import OwnersExamples, PoolingFlow, addends_of, noisy_committee
from launch.rados.plan import PoolingPlan, boosted, rounds_for, tempering
from launch.rados.recipe import UNCHOSEN, Made, Recipe
from launch.rados.stored import Model, RadoSet
from mpc.ring import Ring
from protocol.errors import BadInput
from protocol.progress import ProgressOption, as_progress, silent
from protocol.rados.boosting import WeakLearner
from protocol.rados.pooling import MAX_RADO
from protocol.rados.terms import GRID, Pooling

_UNSET = Recipe()


def craft(
    owners: Owners,
    recipe: Recipe = _UNSET,
    *,
    masks: ArrayLike | None = None,
    seed: int | None = None,
    engine: Engine = "mpc",
    stands_for: Parties | None = None,
    deadline: float = 60,
    progress: ProgressOption = silent,
) -> RadoSet:
    """Rados of all the owners' examples. Each owner is a process that is given only its own.

    Args:
        recipe: with an epsilon, which alone means noisy moments, or with `mechanism="none"`.
        masks: your own: a row for each rado, true for each example in it, owner after owner.
        seed: fixes the masks, and synthetic rados. It fixes no noise.
        stands_for: the committee whose noise the plaintext engine adds. By default `Parties()`.

    Raises:
        BadInput: the rados would not be private, and the recipe does not ask for that.
    """
    recipe = _chosen(recipe, "rados")
    committee = noisy_committee(engine, stands_for, recipe.is_noisy)
    inputs, plan = _owners_inputs(owners, recipe, None, masks=masks, seed=seed)
    if recipe.epsilon is not None and plan.privacy.epsilon is None:
        raise BadInput(
            f"{plan.terms.count:,} feature-wise rados of these examples would protect nothing, "
            "since delta is about 1. Make fewer (--rados), or use another mechanism"
        )
    return plan.rados(*_pool(inputs, plan.terms, engine, committee, deadline, progress), seed)


def train(
    source: Owners | RadoSet,
    recipe: Recipe = _UNSET,
    *,
    rounds: int | None = None,
    temper: bool = True,
    weak_learner: WeakLearner | None = None,
    masks: ArrayLike | None = None,
    seed: int | None = None,
    engine: Engine | None = None,
    stands_for: Parties | None = None,
    deadline: float = 60,
    progress: ProgressOption = silent,
) -> Model:
    """A linear classifier, from owners' examples or from rados that are made already.

    By default owners go through the committee, and rados at hand are boosted in the clear.
    Noisy moments are opened, since they are private already, and boosted in the clear.

    Args:
        recipe: for owners: with an epsilon, which alone means noisy Newton, or `mechanism="none"`.
        rounds: of RadoBoost, whose last iterate is kept. 300, or 1,000 for noisy moments.
        temper: False boosts on the rados as they are, as the paper does.
        weak_learner: for rados at hand: from each feature's edge, to the number of one.
        masks, seed, stands_for: as for `craft`.

    Raises:
        BadInput: a model of owners' examples would not be private, and the recipe does not ask
            for that.
    """
    at_hand = isinstance(source, RadoSet)
    if weak_learner and not (at_hand and engine in (None, "plaintext")):
        raise BadInput("a weak learner reads the edges in the clear, so give it rados from `craft`")
    committee = noisy_committee(
        engine or ("plaintext" if at_hand else "mpc"), stands_for, recipe.is_noisy and not at_hand
    )
    if not isinstance(source, RadoSet):
        recipe = _chosen(recipe, "model")
        return pooled_model(
            source,
            recipe,
            rounds,
            engine or "mpc",
            committee,
            temper,
            masks,
            seed,
            deadline,
            progress,
        )
    if recipe is not _UNSET or masks is not None or seed is not None:
        raise BadInput("these rados are made already, so no recipe, masks or seed can apply")
    rounds = rounds_for(source.privacy.mechanism, rounds)
    if engine is None or engine == "plaintext":
        return boosted(source, rounds, temper, weak_learner)
    rados = np.rint(np.array(source.rados) * GRID).astype(np.int64)
    temper &= source.privacy.mechanism != "noisy-moments"
    if np.abs(rados).max() > MAX_RADO >> temper:
        raise BadInput("these rados are too large to temper on shares; pass temper=False")
    terms = Pooling((source.examples,), rados.shape[1], len(rados), rounds=rounds)
    terms = tempering(terms) if temper else terms
    plan = PoolingPlan(terms, source.scaling, source.privacy, source.classes, rounds)
    return plan.model(*_pool([rados], terms, engine, committee, deadline, progress))


def pooled_model(
    owners: Owners,
    recipe: Recipe,
    rounds: int | None,
    engine: Engine,
    committee: Parties,
    temper: bool = True,
    masks: ArrayLike | None = None,
    seed: int | None = None,
    deadline: float = 60,
    progress: ProgressOption = silent,
) -> Model:
    """As `train`, by any named mechanism, private or not. An evaluation keeps no model."""
    rounds = rounds_for(recipe.mechanism, rounds, recipe.steps)
    inputs, plan = _owners_inputs(owners, recipe, rounds, temper, masks, seed)
    return plan.model(*_pool(inputs, plan.terms, engine, committee, deadline, progress), seed)


def _chosen(recipe: Recipe, made: Made) -> Recipe:
    """With its mechanism named. Only "none" may give a result that is not private."""
    if recipe.mechanism is None and recipe.epsilon is None:
        raise BadInput(UNCHOSEN)
    if recipe.mechanism == "feature-wise" and made == "model":
        raise BadInput(
            "feature-wise protects one column of rados, and no model. Give the epsilon alone, or "
            'go without privacy with --not-private (mechanism="none")'
        )
    if recipe.epsilon is not None:
        recipe.require_bounds()
    return recipe.making(made)


def _owners_inputs(
    owners: Owners,
    recipe: Recipe,
    rounds: int | None,
    temper: bool = True,
    masks: ArrayLike | None = None,
    seed: int | None = None,
) -> tuple[list[OwnersExamples], PoolingPlan]:
    held = Examples.of(owners, recipe, private=recipe.epsilon is not None)
    recipe, rows = held.recipe, list(map(len, held.values))
    if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise BadInput(f"the seed is 0 to {2**32 - 1}, not {seed}")
    if seed is not None and recipe.mechanism == "feature-wise":
        raise BadInput("the feature-wise guarantee rests on secret masks, so it takes no seed")
    own: Sequence[np.ndarray | None] = [None] * len(rows)
    if masks is not None:
        masks = _checked_masks(masks, recipe, sum(rows))
        recipe, own = replace(recipe, count=len(masks)), np.split(masks, np.cumsum(rows)[:-1], 1)
    plan = replace(PoolingPlan.of(recipe, rows, held.pooled, rounds, temper), classes=held.classes)
    seeds = [None if seed is None else f"masks {seed} of {owner}" for owner in plan.terms.owners]
    with ThreadPoolExecutor() as threads:  # on millions of rows, scaling takes seconds
        edges = threads.map(plan.scaling.edges, held.values, held.labels)
    return list(map(OwnersExamples, edges, own, seeds)), plan


def _checked_masks(masks: ArrayLike, recipe: Recipe, examples: int) -> np.ndarray:
    if recipe.mechanism != "none":
        raise BadInput("masks of your own take no mechanism, since they could depend on the data")
    given = np.asarray(masks)
    if given.ndim != 2 or given.shape[1] != examples or not np.isin(given, (0, 1)).all():
        raise BadInput(f"the masks are true or false, with a row of {examples:,} for each rado")
    if recipe.support is not None or recipe.count not in (None, len(given)):
        raise BadInput("the masks fix the count and the support, so leave those out of the recipe")
    return given.astype(bool)


def _pool(
    owners: Sequence[object],
    terms: Pooling,
    engine: Engine,
    committee: Parties,
    deadline: float,
    progress: ProgressOption,
) -> tuple[Ring, Cost]:
    flow = PoolingFlow(terms, addends_of(committee))
    rehearsed = flow.rehearse(owners, engine, deadline, as_progress(progress))
    return rehearsed.result, rehearsed.cost
