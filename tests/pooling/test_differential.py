"""Pooling on shares against the reference, given the same masks and the same noise."""

import math
from itertools import count
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from staging import documented_openings, play, seats
from three_parties import PASSIVE, reveal, together

from launch.engine import Parties
from launch.rados.flow import PoolingFlow
from launch.rados.recipe import Recipe
from launch.session.seat import Seat
from mpc.engines.active.noise import discrete_gaussian
from mpc.radoboost import radoboost as secure_radoboost
from mpc.ring import KeyStream
from plaintext_ref.rados import crafting, logistic, mechanisms
from plaintext_ref.rados.boosting import radoboost, tempered
from protocol.bounds.privacy import feature_window
from protocol.progress import silent
from protocol.rados import pooling
from protocol.rados.clients import Owner, fixed_support_rados, uniform_rados
from protocol.rados.newton import Newton
from protocol.rados.terms import GRID, RECEIVER, Pooling, Scaling, Window
from protocol.rados.trusted import TrustedCurator

ROWS, COUNT, Z = (40, 25), 21, 4.0
RANDOM = np.random.default_rng(0)
EDGES = [RANDOM.integers(-GRID // 2, GRID // 2, (rows, 3)) for rows in ROWS]
ENGINES = pytest.mark.parametrize(
    "engine",
    ["mpc", PASSIVE, "plaintext", Parties(2), pytest.param(Parties(4), marks=pytest.mark.long)],
    ids=str,
)


def keys(owner):
    return (bytes([owner, batch]) * 16 for batch in count())


def masks(batches=1, support=None):
    """What the owners drew: the rados of an identity matrix are its masks."""

    def block(rows, key):
        identity, stream = np.eye(rows, dtype=np.int64), KeyStream(key)
        if support:
            return fixed_support_rados(identity, COUNT, round(support * rows), stream)
        return uniform_rados(identity, COUNT, stream)

    streams = [(rows, keys(owner)) for owner, rows in enumerate(ROWS)]
    blocks = [[block(rows, next(key)) for rows, key in streams] for _ in range(batches)]
    return np.block(blocks).astype(bool)


class RecordedNoise:
    def __init__(self, seed):
        self.random, self.draws = np.random.default_rng(seed), []

    def __call__(self, scale, shape):
        self.draws.append((scale, np.rint(self.random.normal(0, scale, shape)).astype(np.int64)))
        return self.draws[-1][1]


def replayed(sources, join, variance):
    """The sources' draws as one, after checking each one's part of the reference's variance."""
    calls = zip(*(source.draws for source in sources), strict=True)

    def noise(scale, shape):
        scales, draws = zip(*next(calls), strict=True)
        assert scales == pytest.approx([scale * math.sqrt(variance)] * len(sources), rel=1e-12)
        return join(draws)

    return noise


def pooled(engine, edges=EDGES, **options):
    terms = Pooling(ROWS, 3, COUNT, **options)
    parties, colluders, security = seats(engine)
    noises = {role: RecordedNoise(at) for at, role in enumerate([*terms.owners, *parties])}

    class WithRecordedNoise(PoolingFlow):
        def compute(self, sitting):
            kind = TrustedCurator if engine == "plaintext" else pooling.Curator
            curator = kind(sitting.party, sitting.clients, sitting.seat.memory)
            return pooling.pooled(curator, terms, noises[parties[sitting.party.rank]], silent)

        def responder(self, seat, number):
            noise = noises[terms.owners[number]]
            return Owner(edges[number], terms, noise, mask_key=keys(number).__next__).handle

    flow = WithRecordedNoise(terms)
    parts = {RECEIVER: lambda network: flow.play_receiver(Seat(network))}
    for number, role in enumerate(terms.owners):
        parts[role] = lambda network, number=number: flow.play_owner(number, Seat(network))
    parts |= dict.fromkeys(parties, lambda network: flow.play_party(Seat(network)))
    by_key = {}

    def drawn_by_a_pair(key, scale, shape):
        return by_key.setdefault(key, (scale, discrete_gaussian(key, scale, shape)))[1]

    with mock.patch("mpc.engines.active.party.discrete_gaussian", drawn_by_a_pair):
        endings = play(parts, parties, colluders, security)
    sources = [noises[role] for role in parties]
    if security == "active":  # each noise has three keys, and begins with a round
        sources = [SimpleNamespace(draws=[*by_key.values()][at::3]) for at in range(3)]
    by_parties = replayed(sources, sum, 0.5 if engine == PASSIVE else 1)
    by_owners = replayed([noises[role] for role in terms.owners], np.vstack, 1)
    result = endings[RECEIVER] if isinstance(endings[RECEIVER], np.ndarray) else None
    return result, by_parties, by_owners, endings[parties[0]]


def signed_edges():
    return [np.column_stack([np.where(e[:, 0] > -9999, GRID, -GRID), e[:, 1:]]) for e in EDGES]


@ENGINES
@pytest.mark.parametrize("support", [None, 0.2])
def test_plain_rados(engine, support):
    found = pooled(engine, support=support)[0]
    assert np.array_equal(found, crafting.rados(np.vstack(EDGES), masks(support=support)))
    assert not support or (masks(support=support).sum(1) == 13).all()


@ENGINES
@pytest.mark.slow_but("mpc", "plaintext")
def test_the_feature_wise_window(engine):
    (low, high, _), edges = feature_window(sum(ROWS), 0.2), signed_edges()
    found = pooled(engine, edges, mechanism="feature-wise", window=Window(0, low, high))
    assert len(mechanisms.feature_wise(np.vstack(edges), masks(), 0, 0.2)) < COUNT
    expected = mechanisms.feature_wise(np.vstack(edges), masks(batches=20), 0, 0.2)
    assert np.array_equal(found[0], expected[:COUNT])


@ENGINES
@pytest.mark.parametrize("support", [None, 0.2])
@pytest.mark.slow_but("None-*")
def test_noisy_rados(engine, support):
    found, noise, _, _ = pooled(engine, mechanism="noisy-rados", multiplier=Z, support=support)
    expected = mechanisms.noisy_rados(np.vstack(EDGES), masks(support=support), Z, noise)
    assert np.array_equal(found, expected)


@ENGINES
def test_noisy_examples(engine):
    found, _, noise, _ = pooled(engine, mechanism="noisy-examples", multiplier=Z)
    assert np.array_equal(found, mechanisms.noisy_examples(np.vstack(EDGES), masks(), Z, noise))


@ENGINES
def test_noisy_moments(engine):
    found, noise, _, _ = pooled(engine, mechanism="noisy-moments", multiplier=Z)
    assert np.array_equal(found, mechanisms.noisy_moments(np.vstack(EDGES), Z, noise))


@ENGINES
def test_an_owner_whose_sums_could_wrap_is_named(engine):
    result, _, _, fault = pooled(engine, [EDGES[0], np.full((25, 3), 2**48)])
    assert (result, fault.role, fault.reason) == (None, "owner 2", "a sum is out of range")


def test_training_opens_only_the_classifier_and_the_docs_name_every_opening():
    training = pooled("mpc", rounds=2)[3]
    assert [(entry.what, entry.receiver, entry.shape) for entry in training[4:]] == [
        ("classifier", RECEIVER, (2, 3))
    ]
    others = [
        *pooled("mpc", signed_edges(), mechanism="feature-wise", window=Window(0, 20, 45))[3],
        *pooled("mpc", mechanism="noisy-moments", multiplier=Z)[3],
    ]
    assert {entry.what for entry in training + others} == documented_openings("Rados")


@pytest.mark.parametrize(
    "rados",
    [
        RANDOM.integers(-100, 140, (30, 4)) * [1, 2**44, 0, 2**20],  # columns of every size
        np.array([[2**52 - 1, -1]]),  # an edge of 1, which is clamped
        RANDOM.integers(-100, 140, (30, 1)) * [0, 3, -7, 11, 2**40 + 1, 13, -1, 5**15],  # all tie
        np.zeros((3, 2), int),
        np.array([[-7], [-5], [2]]),
    ],
)
@pytest.mark.slow_but("rados[01]")
def test_boosting_at_the_edges_of_its_range(rados):
    digits, exponents = together(
        lambda party, shared: reveal(party, secure_radoboost(party, shared, range(6))), rados
    )
    assert np.ldexp(digits, exponents) == pytest.approx(radoboost(rados, 6).theta, rel=1e-5, abs=0)
    assert all(2**23 <= abs(digit) <= 2**24 for digit in digits if digit)
    assert not exponents[digits == 0].any()


def test_a_late_feature_wins_by_a_small_lead():
    rados = np.tile([[10**7], [-(10**6)]], 300)
    rados[1, -1] += 4  # its edge is larger by 215 units of 2^-30
    digits, _ = together(
        lambda party, shared: reveal(party, secure_radoboost(party, shared, range(1))), rados
    )
    assert np.flatnonzero(digits) == np.flatnonzero(radoboost(rados, 1).theta) == [299]


def test_no_edge_is_longer_than_the_sensitivity_allows():
    values = np.vstack([RANDOM.normal(size=(5000, 4)) * [0, 1e-9, 1, 1e15], np.zeros((1, 4))])
    edges = Scaling(tuple("abcd"), (0,) * 4, (1,) * 4, unit=True).edges(values, values[:, 2] > 0)
    assert 0.999 * GRID**2 < (edges**2).sum(1).min() <= (edges**2).sum(1).max() <= GRID**2


def test_masks_are_fair_and_differ_between_blocks():
    drawn = uniform_rados(np.eye(600, dtype=np.int64), 2001, KeyStream(bytes(32)))
    assert abs(drawn.mean() - 0.5) < 0.002
    assert np.unique(drawn, axis=1).shape == drawn.shape


def test_a_constant_column_scales_to_exactly_zero():
    values = np.full((1000, 1), 0.1)
    assert not Recipe().scaling(values).rows(values)[:, 0].any()


@ENGINES
def test_each_step_of_newtons_method_is_the_references(engine):
    released, noise, _, _ = pooled(engine, mechanism="noisy-newton", multiplier=Z, steps=3)
    newton = Newton(Pooling(ROWS, 3, COUNT, multiplier=Z, steps=3))
    for step in released:
        newton.advance(step)

    def normal(mean, deviation, shape):
        """The committee's draws, as the reference asks for them."""
        assert deviation == pytest.approx(2 * Z)
        if shape == 3:
            return noise(2 * Z * GRID**2, shape) / GRID**2
        diagonal, upper = noise(8**0.5 * Z * GRID**2, 3), np.zeros((3, 3))
        upper[np.triu_indices(3, 1)] = noise(2 * Z * GRID**2, 3)
        return (np.diag(diagonal) / 2 + upper) * 2**0.5 / GRID**2

    edges = np.vstack(EDGES) / GRID
    expected = logistic.noisy_newton(edges, Z / 3**0.5, 3, SimpleNamespace(normal=normal))
    assert newton.theta == pytest.approx(expected, abs=1e-3)


def test_one_example_moves_a_step_by_no_more_than_the_noise_allows():
    newton, worst = Newton(Pooling((10**6,), 3, 1, multiplier=0.1, steps=2)), 0
    weights = np.array([1, 1, 1, 0.5, 1, 1, 0.5, 1, 0.5]) / GRID**4
    for _ in range(3):
        edges = RANDOM.integers(-GRID // 2, GRID // 2, (40, 1, 3))
        each = np.array([newton.moments(edge) for edge in [*edges, *-edges]], float)
        worst = max(worst, ((each[:, None] - each) ** 2 @ weights).max())
        newton.advance(RANDOM.integers(-(GRID**2), GRID**2, 9) // 1000)
    assert 3.5 < worst <= 4


@ENGINES
@pytest.mark.slow_but("mpc", "plaintext")
def test_tempered_boosting(engine):
    digits, exponents = pooled(engine, rounds=3, tempered=True, doubt=0.4)[0]
    expected = radoboost(
        tempered(crafting.rados(np.vstack(EDGES), masks()), sum(ROWS)), 3, doubt=0.4
    ).theta
    assert np.ldexp(digits, exponents) == pytest.approx(expected, rel=1e-2)
