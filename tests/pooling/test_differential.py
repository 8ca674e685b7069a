"""Pooling on shares against the reference, given the same masks and the same noise."""

from functools import partial
from itertools import count

import numpy as np
import pytest
from staging import documented_openings, play, seats
from three_parties import DEFAULT, PASSIVE, reveal, together

from launch.engine import Parties
from launch.rados.draws import Draws
from launch.rados.flow import OwnersExamples, PoolingFlow, addends_of
from launch.rados.recipe import Recipe
from launch.session.seat import Seat
from mpc.radoboost import radoboost as secure_radoboost
from mpc.ring import KeyStream
from plaintext_ref.rados import crafting, logistic, mechanisms
from plaintext_ref.rados.boosting import radoboost, tempered
from protocol.bounds.privacy import feature_window
from protocol.rados.clients import fixed_support_rados, uniform_rados
from protocol.rados.newton import Newton
from protocol.rados.terms import GRID, RECEIVER, Pooling, Scaling, Window

ROWS, COUNT, Z = (40, 25), 21, 4.0
RANDOM = np.random.default_rng(0)
EDGES = [RANDOM.integers(-GRID // 2, GRID // 2, (rows, 3)) for rows in ROWS]
WIDER = [
    pytest.param(committee, marks=pytest.mark.long)
    for committee in (Parties(3, "ot"), Parties(4), Parties(5))
]
ENGINES = pytest.mark.parametrize(
    "engine", ["mpc", PASSIVE, "plaintext", Parties(2), *WIDER], ids=str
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


def supplied(*seed):
    """Draws that follow from the seed and the scale, so that a wrong scale shows in the result."""
    random = np.random.default_rng(seed)
    return lambda scale, shape: np.rint(random.normal(0, scale, shape)).astype(np.int64)


def noise_of(engine):
    """The reference's noise, from the draws that `pooled` gives to this committee."""
    committee = engine if isinstance(engine, Parties) else DEFAULT
    draws = [supplied(0, addend) for addend in range(committee.count)]
    return mechanisms.committee_noise(draws, committee.colluders, committee.security == "active")


def noise_of_owners(scale, shape):
    return np.vstack([supplied(1, at)(scale, (rows, shape[1])) for at, rows in enumerate(ROWS)])


class Supplied(Draws):
    def __init__(self, owner):
        self.sources = [supplied(0, addend) for addend in range(5)]
        self.owners_noise, self.mask_key = supplied(1, owner), keys(owner).__next__

    def addend(self, number, scale, shape, key):
        return self.sources[number](scale, shape)


def pooled(engine, edges=EDGES, stands_for=None, **options):
    """The receiver's result and the first party's ending, with every draw supplied."""
    terms, roles = Pooling(ROWS, 3, COUNT, **options), {}
    parties, colluders, security = seats(engine)

    class WithSuppliedDraws(PoolingFlow):
        def draws(self, seat):
            return Supplied(roles.get(seat.network, 0))

    def own(number, network):
        roles[network] = number
        return flow.play_owner(OwnersExamples(edges[number]), Seat(network))

    flow = WithSuppliedDraws(terms, *([addends_of(stands_for)] if stands_for else []))
    parts = {RECEIVER: lambda network: flow.play_receiver(Seat(network))}
    parts |= {role: partial(own, number) for number, role in enumerate(terms.owners)}
    parts |= dict.fromkeys(parties, lambda network: flow.play_party(Seat(network)))
    endings = play(parts, parties, colluders, security)
    result = endings[RECEIVER] if isinstance(endings[RECEIVER], np.ndarray) else None
    return result, endings[parties[0]]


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
@pytest.mark.long_for("Parties(count=2*")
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
    found, _ = pooled(engine, mechanism="noisy-rados", multiplier=Z, support=support)
    expected = mechanisms.noisy_rados(np.vstack(EDGES), masks(support=support), Z, noise_of(engine))
    assert np.array_equal(found, expected)


@ENGINES
def test_noisy_examples(engine):
    found, _ = pooled(engine, mechanism="noisy-examples", multiplier=Z)
    expected = mechanisms.noisy_examples(np.vstack(EDGES), masks(), Z, noise_of_owners)
    assert np.array_equal(found, expected)


@ENGINES
def test_noisy_moments(engine):
    found, _ = pooled(engine, mechanism="noisy-moments", multiplier=Z)
    assert np.array_equal(found, mechanisms.noisy_moments(np.vstack(EDGES), Z, noise_of(engine)))


@pytest.mark.parametrize("committee", [DEFAULT, PASSIVE, Parties(2), Parties(3, "ot")], ids=str)
def test_the_plaintext_engine_adds_the_noise_of_the_committee_that_it_stands_for(committee):
    found, _ = pooled("plaintext", stands_for=committee, mechanism="noisy-rados", multiplier=Z)
    expected = mechanisms.noisy_rados(np.vstack(EDGES), masks(), Z, noise_of(committee))
    assert np.array_equal(found, expected)


@ENGINES
def test_an_owner_whose_sums_could_wrap_is_named(engine):
    result, fault = pooled(engine, [EDGES[0], np.full((25, 3), 2**48)])
    assert (result, fault.role, fault.reason) == (None, "owner 2", "a sum is out of range")


def test_training_opens_only_the_classifier_and_the_docs_name_every_opening():
    training = pooled("mpc", rounds=2)[1]
    assert [(entry.what, entry.receiver, entry.shape) for entry in training[4:]] == [
        ("classifier", RECEIVER, (2, 3))
    ]
    others = [
        *pooled("mpc", signed_edges(), mechanism="feature-wise", window=Window(0, 20, 45))[1],
        *pooled("mpc", mechanism="noisy-moments", multiplier=Z)[1],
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
    released, _ = pooled(engine, mechanism="noisy-newton", multiplier=Z / 8, steps=3)
    newton = Newton(Pooling(ROWS, 3, COUNT, multiplier=Z / 8, steps=3))
    for step in released:
        newton.advance(step)
    expected, theta = logistic.noisy_newton(np.vstack(EDGES), Z / 8, 3, noise_of(engine))
    assert np.array_equal(released, expected)
    assert np.array_equal(newton.theta, theta)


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
@pytest.mark.long_for("Parties(count=2*")
def test_tempered_boosting(engine):
    digits, exponents = pooled(engine, rounds=3, tempered=True, doubt=0.4)[0]
    expected = radoboost(
        tempered(crafting.rados(np.vstack(EDGES), masks()), sum(ROWS)), 3, doubt=0.4
    ).theta
    assert np.ldexp(digits, exponents) == pytest.approx(expected, rel=1e-2)
