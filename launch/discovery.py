"""Discovery on one machine: through the protocol, or by a single party for comparison."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from launch.cost import Cost
from launch.local.parts import ProducerWork
from launch.local.simulation import Simulation
from launch.receipt import Receipt
from launch.rehearsal import Rehearsal
from launch.result import DiscoveryResult, Result, make_result
from mpc.budget import CONSTANT
from mpc.keystream import Ring, fresh_key
from plaintext_ref import discovery as reference
from plaintext_ref.points import Points
from plaintext_ref.svm import Linear, TooThin, canonical_svm
from protocol.errors import BadInput, Undecided
from protocol.messages import Closing
from protocol.progress import Progress
from protocol.roles import PRODUCER
from protocol.sampling import draw_sample, seeded_coin
from protocol.terms import Check, Discovery

Learner = Callable[[Ring, np.ndarray], tuple[ArrayLike, float] | None]

_NEEDS_LABELS = "A simulation needs a label for whatever its sample may hold"


def checked_terms(
    sample: int | Sequence[int],
    seed: int | None,
    check: Check,
    rehearsal: Rehearsal,
    cap: int | None = None,
) -> Discovery:
    usable, documents = rehearsal.with_text, len(rehearsal.truth)
    if check not in get_args(Check):
        raise BadInput(f"the check is 'canonical' or 'agreement', not {check!r}")
    if not isinstance(sample, Integral):
        positions = np.asarray(sample)
        if positions.ndim != 1 or positions.dtype.kind not in "iu" or seed is not None:
            raise BadInput("the sample is a whole number, or a list of positions without a seed")
        chosen = np.unique(positions).tolist()
        if len(chosen) < len(positions) or not chosen or chosen[0] < 0 or chosen[-1] >= documents:
            raise BadInput(f"the sample's positions must be distinct, from 0 to {documents - 1}")
        rehearsal.require_labels(chosen, _NEEDS_LABELS)
        return Discovery(len(chosen), check, chosen, cap=cap)
    if not 1 <= (size := int(sample)) <= len(usable):
        raise BadInput(f"the sample must hold 1 to {len(usable):,} documents, not {size:,}")
    if seed is None:
        rehearsal.require_labels(usable, _NEEDS_LABELS)
        return Discovery(size, check, cap=cap)
    return checked_terms(_drawn(seeded_coin(seed), usable, size), None, check, rehearsal, cap)


def _drawn(coin: bytes, positions: list[int], size: int) -> list[int]:
    return [positions[at] for at in draw_sample(coin, len(positions), size)]


def play_discovery(
    rehearsal: Rehearsal, simulation: Simulation, learner: Learner | None, progress: Progress
) -> DiscoveryResult:
    result = rehearsal.play(simulation, progress, partial(_train, learner) if learner else None)
    return _with_sample(result, rehearsal, simulation.result(PRODUCER, ProducerWork).labelled)


def single_party_discovery(
    rehearsal: Rehearsal, terms: Discovery, learner: Learner | None, progress: Progress
) -> DiscoveryResult:
    """The reference's Algorithm 2, on the integers that the committee would hold."""
    started, step = time.perf_counter(), "Training and classifying in the clear"
    progress(step, 0, 1)
    corpus, ids = rehearsal.producer.corpus(), rehearsal.producer.ids
    sample = terms.rehearsed_sample or _drawn(fresh_key(), rehearsal.with_text, terms.sample)
    learn = partial(_as_reference, learner) if learner else canonical_svm
    try:
        found = reference.single_party_discovery(
            corpus.features, sample, np.flatnonzero(rehearsal.truth == 1), learn
        )
    except TooThin as error:
        raise Undecided(str(error)) from None
    except reference.Inconsistent as error:
        raise BadInput(str(error)) from None
    progress(step, 1, 1)
    produced = found.produced.intersection([*rehearsal.with_text, *sample])
    received, h = {at: corpus.document(at) for at in produced}, found.classifier
    receipt = Receipt(
        len(ids),
        corpus.featuriser,
        Closing(found.outcome, produced=list(received), sample=len(sample)),
        received,
        0,
        [*map(int, h.weights), h.offset // CONSTANT] if isinstance(h, Linear) else None,
        list(corpus.textless),
        partly_read=corpus.partly_read,
    )
    result = make_result(receipt, rehearsal.order, Cost(time.perf_counter() - started, 0, 0), [])
    return _with_sample(result, rehearsal, sample)


def _with_sample(result: Result, rehearsal: Rehearsal, sample: list[int]) -> DiscoveryResult:
    assert isinstance(result, DiscoveryResult)
    return replace(result, sample=[rehearsal.producer.ids[at] for at in sample])


def _train(learner: Learner, features: Ring, labels: np.ndarray) -> Ring | None:
    from protocol.max_margin import as_coefficients  # with scipy, which is slow to load

    if (found := learner(features, labels)) is None:
        return None
    entries = np.append(np.asarray(found[0], float), found[1])
    if len(entries) != features.shape[1] + 1 or not np.isfinite(entries).all():
        raise BadInput(f"the learner must return {features.shape[1]} finite weights and an offset")
    return as_coefficients(entries[:-1].tolist(), entries[-1].item())


def _as_reference(learner: Learner, positives: Points, negatives: Points) -> Linear | None:
    features = np.array([*positives, *negatives])
    h = _train(learner, features, np.arange(len(features)) < len(positives))
    return None if h is None else Linear(tuple(h[:-1].tolist()), int(h[-1]) * CONSTANT)
