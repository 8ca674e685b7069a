"""The poolings of a trial: by the reference, or on shares and compared with it."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from launch.engine import Parties
from launch.experiments.referee import Referee, differing
from launch.experiments.witness import Witness, WitnessedFlow
from launch.rados import api
from launch.rados.flow import OwnersExamples
from launch.rados.stored import RadoSet
from mpc.ring import Floats, Ring, Shape
from plaintext_ref.rados import boosting, crafting, mechanisms
from plaintext_ref.rados.mechanisms import NoiseSource
from protocol import roles
from protocol.bounds.privacy import discrete_gaussian
from protocol.rados.terms import Pooling

_RECLASSIFIED = 0.005
"""Boosting on shares rounds at random, so it may class this part of the examples otherwise."""


def masks_for(edges: Ring, terms: Pooling, random: np.random.Generator) -> np.ndarray:
    """A mask for each rado. With a window, only those that it keeps."""
    draw = partial(crafting.draw_masks, terms.count, len(edges), terms.support, random)
    if not (window := terms.window):
        return draw()
    positive, kept = edges[:, window.column] > 0, list[np.ndarray]()
    while len(kept) < terms.count:
        agreements = ((masks := draw()) == positive).sum(1)
        kept.extend(masks[(window.low <= agreements) & (agreements <= window.high)])
    return np.array(kept[: terms.count])


def released(
    edges: Ring,
    terms: Pooling,
    masks: np.ndarray | None,
    referee: Referee,
    draw: NoiseSource = discrete_gaussian,
) -> Ring:
    """The rados of these masks, or the moments, with the noise of the referee's committee.

    In the clear, `draw` stands for each party. On shares, two owners hold the edges and every role
    draws its own noise, which the reference then adds too.
    """
    committee, witness, half = referee.committee, Witness(), len(edges) // 2
    terms = replace(terms, rows=(half, len(edges) - half), rounds=0, tempered=False)

    def play(engine: Parties) -> Ring:
        theirs = [None, None] if masks is None else np.split(masks, [half], 1)
        owners = list(map(OwnersExamples, np.split(edges, [half]), theirs))
        return WitnessedFlow(terms).rehearse(owners, engine, answer=witness.hear).result

    def by_owners(scale: float, shape: Shape) -> Ring:
        each = zip(map(witness.replay, terms.owners), terms.rows, strict=True)
        return np.vstack([noise(scale, (rows, shape[1])) for noise, rows in each])

    def reference() -> Ring:
        if terms.mechanism == "noisy-examples":
            return _by_reference(edges, terms, masks, by_owners if referee.on_shares else draw)
        parties = enumerate(roles.committee(committee.count))
        draws = [witness.replay(party, at) if referee.on_shares else draw for at, party in parties]
        noise = mechanisms.committee_noise(
            draws, committee.colluders, committee.security == "active"
        )
        return _by_reference(edges, terms, masks, noise)

    what = "rados" if terms.mechanism == "none" else terms.mechanism
    return referee.compared(what, play, reference, lambda *both: witness.fault or differing(*both))


def boosted(made: RadoSet, rounds: int, examples: Floats, referee: Referee) -> Floats:
    """θ from tempered rados. Two are alike if they put nearly all the `examples` on one side."""

    def play(engine: Parties) -> Floats:
        return np.array(api.train(made, rounds=rounds, engine=engine).theta)

    def reference() -> Floats:
        rados = boosting.tempered(made.rados, made.examples)
        return boosting.radoboost(rados, rounds, doubt=boosting.doubt_for(len(rados))).theta

    def gap(found: Floats, expected: Floats) -> str:
        sides = examples @ found > 0, examples @ expected > 0
        is_close = np.not_equal(*sides).mean() <= _RECLASSIFIED
        return "" if is_close else differing(*({"the prediction": side} for side in sides))

    return referee.compared("boosting", play, reference, gap)


def _by_reference(
    edges: Ring, terms: Pooling, masks: np.ndarray | None, noise: NoiseSource
) -> Ring:
    if terms.mechanism == "noisy-newton":
        from plaintext_ref.rados.logistic import noisy_newton  # with scipy, which is slow to load

        return noisy_newton(edges, terms.multiplier, terms.steps, noise)[0]
    if terms.mechanism == "noisy-moments":
        return mechanisms.noisy_moments(edges, terms.multiplier, noise)
    assert masks is not None
    if terms.mechanism == "noisy-examples":
        return mechanisms.noisy_examples(edges, masks, terms.multiplier, noise)
    if terms.mechanism == "noisy-rados":
        return mechanisms.noisy_rados(edges, masks, terms.multiplier, noise)
    return crafting.rados(edges, masks)
