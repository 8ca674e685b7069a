"""The Python API for rados. Errors are those of `launch.api.run`."""

from collections.abc import Sequence
from numbers import Integral

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Engine
from launch.local.pooling_parts import CuratorPart, HolderPart, OwnerPart, ReceiverPart
from launch.local.rehearsal import assign_parts
from launch.rados.recipe import Recipe
from launch.rados.stored import MAX_EXAMPLES, Model, Privacy, RadoSet
from launch.result import Cost
from mpc.ring import Ring
from plaintext_ref.rados.boosting import radoboost
from plaintext_ref.rados.mechanisms import synthetic_rados
from protocol.errors import BadInput
from protocol.features.corpus import checked_labels, checked_values
from protocol.progress import Progress, silent
from protocol.rados.scaling import GRID, Scaling
from protocol.rados.terms import RECEIVER, Pooling

Owners = Sequence[tuple[ArrayLike, ArrayLike]]
"""Each owner's features and labels."""

MAX_OWNERS = 32
MAX_ROUNDS = 10_000
_PLAIN = Recipe()


def craft(
    owners: Owners,
    recipe: Recipe = _PLAIN,
    *,
    engine: Engine = "mpc",
    deadline: float = 60,
    progress: Progress = silent,
) -> RadoSet:
    """Rados of all the owners' examples. Each owner is a process that is given only her own."""
    parts, terms, scaling, privacy = _owners_parts(owners, recipe, rounds=0)
    result, cost = _pool(parts, terms, engine, deadline, progress)
    examples = sum(terms.rows)
    if terms.mechanism == "noisy-moments":  # only post-processing, so any generator will do
        random = np.random.default_rng()
        rados = synthetic_rados(result, examples, terms.multiplier, terms.count, random)
    else:
        rados = result / GRID
    return RadoSet(rados.tolist(), privacy=privacy, scaling=scaling, examples=examples, cost=cost)


def train(
    source: Owners | RadoSet,
    recipe: Recipe = _PLAIN,
    *,
    rounds: int | None = None,
    engine: Engine | None = None,
    deadline: float = 60,
    progress: Progress = silent,
) -> Model:
    """RadoBoost's last iterate, from owners' examples or from rados that are made already.

    By default owners go through the committee, and rados at hand are boosted in the clear.
    Noisy moments are opened, since they are private already, and boosted in the clear. The
    default is 100 rounds, or 1,000 for them.
    """
    if rounds is None:
        mechanism = source.privacy.mechanism if isinstance(source, RadoSet) else recipe.mechanism
        rounds = 1000 if mechanism == "noisy-moments" else 100
    rounds = checked_rounds(rounds)
    if isinstance(source, RadoSet):
        if recipe is not _PLAIN:
            raise BadInput("these rados are made already, so no recipe can apply to them")
        return _train_on_rados(source, rounds, engine or "plaintext", deadline, progress)
    if recipe.mechanism == "noisy-moments":
        made = craft(source, recipe, engine=engine or "mpc", deadline=deadline, progress=progress)
        return msgspec.structs.replace(train(made, rounds=rounds), cost=made.cost)
    parts, terms, scaling, privacy = _owners_parts(source, recipe, rounds)
    result, cost = _pool(parts, terms, engine or "mpc", deadline, progress)
    theta, privacy, examples = _theta(result), _of_a_model(privacy), sum(terms.rows)
    return Model(theta, rounds, privacy=privacy, scaling=scaling, examples=examples, cost=cost)


def checked_rounds(rounds: int) -> int:
    if not isinstance(rounds, Integral) or not 1 <= int(rounds) <= MAX_ROUNDS:
        raise BadInput(f"boosting takes 1 to {MAX_ROUNDS:,} rounds, not {rounds}")
    return int(rounds)


def _train_on_rados(
    made: RadoSet, rounds: int, engine: Engine, deadline: float, progress: Progress
) -> Model:
    rados, cost = np.array(made.rados), None
    if engine == "plaintext":
        theta = radoboost(rados, rounds).theta.tolist()
    else:
        terms = Pooling((made.examples,), rados.shape[1], len(rados), rounds=rounds)
        holder = HolderPart(np.rint(rados * GRID).astype(np.int64))
        result, cost = _pool([holder], terms, engine, deadline, progress)
        theta = _theta(result)
    privacy, scaling, examples = _of_a_model(made.privacy), made.scaling, made.examples
    return Model(theta, rounds, privacy=privacy, scaling=scaling, examples=examples, cost=cost)


def _owners_parts(
    owners: Owners, recipe: Recipe, rounds: int
) -> tuple[list[OwnerPart], Pooling, Scaling, Privacy]:
    if not 1 <= len(owners) <= MAX_OWNERS or any(len(owner) != 2 for owner in owners):
        raise BadInput(f"give 1 to {MAX_OWNERS} owners, each as a pair of features and labels")
    values = [checked_values(features, MAX_EXAMPLES) for features, _ in owners]
    if len(set(widths := [hers.shape[1] for hers in values])) > 1:
        raise BadInput(f"the owners differ in their numbers of features: {widths}")
    rows = [len(hers) for hers in values]
    labels = [_labels(given, count, recipe) for (_, given), count in zip(owners, rows, strict=True)]
    scaling = recipe.scaling(checked_values(np.concatenate(values), MAX_EXAMPLES))
    terms, privacy = recipe.terms(rows, scaling, rounds)
    parts = [OwnerPart(terms, scaling, *hers) for hers in zip(values, labels, strict=True)]
    return parts, terms, scaling, privacy


def _labels(given: ArrayLike, count: int, recipe: Recipe) -> np.ndarray:
    """With a mechanism 0 and -1 may mix, since a refusal would depend on the other rows."""
    labels = np.asanyarray(given)
    if recipe.mechanism != "none" and labels.dtype.kind in "if":
        labels = labels * (labels != -1)
    return checked_labels(labels, count)


def _pool(
    owners: Sequence[object], terms: Pooling, engine: Engine, deadline: float, progress: Progress
) -> tuple[Ring, Cost]:
    clients = {**dict(zip(terms.owners, owners, strict=True)), RECEIVER: ReceiverPart(terms)}
    simulation = assign_parts(clients, CuratorPart(terms), engine, deadline)
    cost = simulation.run(lambda role, ids: [], progress)
    return simulation.result(RECEIVER, np.ndarray), cost


def _theta(result: Ring) -> list[float]:
    digits, exponents = result
    return (np.ldexp(digits.astype(float), exponents) * GRID).tolist()


def _of_a_model(privacy: Privacy) -> Privacy:
    if privacy.mechanism != "feature-wise":
        return privacy
    reason = "not private: the feature-wise guarantee covers one column, and a model uses all"
    return Privacy("feature-wise", None, None, reason)
