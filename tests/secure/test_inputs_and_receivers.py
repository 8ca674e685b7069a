"""A party's own input, randomness, openings to one party, plain messages, and stopping."""

import threading
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from three_parties import RANKS, on_peers, reveal

from mpc import ring
from mpc.engines.active.party import ActiveParty
from mpc.engines.clear import ClearParty, MirrorParty
from mpc.engines.transfers import TransferParty
from mpc.engines.trio import TrioParty
from mpc.party import MAX_PASSED_BYTES, Opening
from mpc.peers import Contradiction, OutOfStep
from mpc.shared import SharedBits
from mpc.tensors import fixed
from mpc.tensors.context import Context

SECURE = {
    "active": (ActiveParty, 3),
    "trio": (TrioParty, 3),
    "two": (TransferParty, 2),
    "three on transfers": (TransferParty, 3),
}
ENGINES = {**SECURE, "mirror": (MirrorParty, 3)}
ZEROS = np.zeros(256, np.int64)
THIS = threading.local()


class Wire:
    """`Peers` that keep what is heard and sent, and let `forge(rank, words)` alter the latter."""

    def __init__(self, peers):
        self.rank, self.count, self._peers = peers.rank, peers.count, peers
        self.heard, self.sent, self.forge = [], [], lambda rank, words: words

    def exchange(self, outgoing, incoming):
        outgoing = {rank: self.forge(rank, words) for rank, words in outgoing.items()}
        self.sent += [words.copy() for words in outgoing.values()]
        heard = self._peers.exchange(outgoing, incoming)
        self.heard += [words.copy() for words in heard.values()]
        return heard


@pytest.fixture
def run(monkeypatch):
    """`run(engine, work)` is `work(party, wire)` by rank. Each party's keys follow its seed."""
    monkeypatch.setattr(ring, "secrets", SimpleNamespace(token_bytes=lambda n: THIS.keys.bytes(n)))

    def by_rank(engine, work, seeds=(0, 1, 2)):
        kind, count = ENGINES[engine]

        def play(peers):
            THIS.keys = np.random.default_rng(seeds[peers.rank])
            party = kind(wire := Wire(peers))
            wire.heard, wire.sent = [], []
            return work(party, wire)

        return on_peers(play, count)

    return by_rank


def assert_uniform(words):
    counts = np.bincount(np.ascontiguousarray(words).reshape(-1).view(np.uint8), minlength=256)
    assert stats.chisquare(counts).pvalue > 1e-6


def caught(step):
    try:
        return step()
    except Contradiction as found:
        return found


@pytest.mark.parametrize("engine", ENGINES)
def test_each_input_reaches_each_receiver_alone_and_the_parties_stay_in_step(run, words, engine):
    ranks = range(ENGINES[engine][1])
    secrets = [words(), words(0), words(2, 3).T, words(300)]

    def work(party, wire):
        for secret in map(np.asarray, secrets):
            for owner in ranks:
                x = party.input(owner, secret if party.rank == owner else np.ones(secret.shape))
                party.random((owner + 1,))
                for to in ranks:
                    wire.heard.clear()
                    opened = party.open(x, "x", to)
                    if party.rank == to:
                        assert_array_equal(opened, secret, strict=True)
                    else:
                        assert (opened, wire.heard) == (None, [])
                    assert party.openings[-1] == Opening("x", f"party {to + 1}", secret.shape)
        bits = party.addends(x[:5])[0] & 0 ^ 6
        return reveal(party, party.multiply(x[:5], x[:5])), party.open(bits, "bits", 0)

    results = run(engine, work)
    assert_array_equal([squares for squares, _ in results], [secrets[-1][:5] ** 2] * len(ranks))
    assert results[0][1].tolist() == [6] * 5


@pytest.mark.parametrize("engine", SECURE)
def test_what_the_others_hold_and_hear_of_an_input_is_uniform(run, engine):
    def work(party, wire):
        secret = party.input(0, ZEROS)
        party.open(secret, "x", 1)
        return secret.addends, [words for words in wire.heard if words.size == ZEROS.size]

    for held, heard in run(engine, work)[1:]:
        for words in (*held, *heard):
            assert_uniform(words)


@pytest.mark.parametrize("engine", ["trio", "two", "three on transfers"])
def test_with_passive_security_an_input_touches_only_its_owner(run, words, engine):
    def view(secret):
        return run(engine, lambda party, wire: (party.input(0, secret).share.tolist(), wire.heard))

    first, second = view(words(4)), view(words(4))
    assert first[0] != second[0]
    assert first[1:] == second[1:]


def own_bits(party):
    return SharedBits(ZEROS, party.rank == 0)


STEPS = {
    "input": ("active", lambda party, x: [party.input(owner, ZEROS) for owner in RANKS]),
    "active product": ("active", lambda party, x: party.multiply(x, x)),
    "product": ("trio", lambda party, x: party.multiply(x, x)),
    "matrix product": ("trio", lambda party, x: party.matmul(x, x)),
    "and": ("trio", lambda party, x: party.conjoin(own_bits(party), own_bits(party))),
    "truncation": ("trio", lambda party, x: party.truncate(x, 16)),
    "conversion": ("trio", lambda party, x: party.to_integers(own_bits(party))),
    "opening": ("trio", lambda party, x: reveal(party, x)),
    "opening to one": ("trio", lambda party, x: [party.open(x, "x", to) for to in RANKS]),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("rank", RANKS)
def test_all_that_a_party_hears_is_masked_by_the_key_that_it_lacks(run, rank, step):
    """The shares are bare zeros, and only the previous party's keys differ between the runs."""
    engine, compute = STEPS[step]

    def work(party, wire):
        compute(party, party.zeros(ZEROS.shape))
        return np.concatenate([ZEROS[:0], *wire.heard])

    first, second = (
        run(engine, work, [seed if at == (rank - 1) % 3 else at for at in RANKS])[rank]
        for seed in (10, 11)
    )
    if (rank, step) in [(2, "truncation"), (2, "conversion")]:
        assert not first.size
    else:
        assert (first != second).all()
        assert_uniform(first - second)


@pytest.mark.parametrize("engine", SECURE)
def test_random_words_are_uniform_whatever_the_colluders_hold(run, engine):
    def work(party, wire):
        secret = party.random(ZEROS.shape)
        assert not wire.sent
        return reveal(party, secret), secret.addends

    results = run(engine, work)
    for honest in range(len(results)):
        lacked = results[honest][1][0]
        assert_uniform(lacked)
        holders = [rank for rank, (_, held) in enumerate(results) if np.isin(lacked, held).any()]
        assert len(holders) == (2 if engine == "active" else 1)
    assert_array_equal(results[0][0], sum(held[0] for _, held in results))


@pytest.mark.parametrize("engine", SECURE)
def test_a_uniform_fraction_is_the_sum_of_every_partys_draw_modulo_one(run, monkeypatch, engine):
    monkeypatch.setattr(fixed, "context", lambda: THIS.context)
    monkeypatch.setattr(Context, "new_history", lambda *_: bytes(16))  # its lock is process-wide

    def work(party, wire):
        THIS.context, drawn, random = Context(party), [], party.random
        party.random = lambda shape: drawn.append(random(shape)) or drawn[-1]
        return reveal(party, fixed.Fixed.uniform((64,)).shared), drawn[0].addends[0]

    results = run(engine, work)
    assert_array_equal(results[0][0], sum(own for _, own in results) % 2**16)


@pytest.mark.parametrize("size", [3, 300], ids=["hashed", "tagged directly"])
@pytest.mark.parametrize("owner", RANKS)
def test_an_owner_who_tells_the_two_different_things_is_caught_by_both(run, owner, size):
    def work(party, wire):
        if party.rank == owner:
            wire.forge = lambda rank, words: words + np.eye(1, size, 2, int)[0] * (rank + 1)
        return caught(lambda: party.input(owner, np.arange(size)))

    for rank, found in enumerate(run("active", work)):
        if rank != owner:
            assert (found.about, found.ranks) == ("an input", sorted({*RANKS} - {rank}))


@pytest.mark.parametrize("way", ["flip", "replay"])
@pytest.mark.parametrize(("liar", "to"), [(a, b) for a in RANKS for b in RANKS if a != b])
def test_a_holder_who_lies_to_the_receiver_is_caught(run, liar, to, way):
    def work(party, wire):
        secret = party.input(to, np.arange(300))
        party.open(secret, "x", to)
        if party.rank == liar:
            wire.forge = lambda rank, words: words ^ 1 if way == "flip" else wire.sent[-1]
        return caught(lambda: party.open(secret * 3, "x", to))

    found = run("active", work)[to]
    assert (found.about, found.ranks) == ("an opened value", sorted({*RANKS} - {to}))


def test_no_tag_is_made_twice_under_one_nonce(run):
    """The same addends are vouched for each time, so equal nonces would give equal tags."""

    def work(party, wire):
        for to in (*RANKS, None, *RANKS, None):
            party.open(party.zeros((3,)), "x", to)
            party.input(to or 0, ZEROS[:0])
        return [words.tobytes() for words in wire.sent if words.size == 2]

    tags = [tag for sent in run("active", work) for tag in sent]
    assert len(set(tags)) == len(tags) == 6 + 2 * 3 + 8 * 2


@pytest.mark.parametrize("size", [4, 64], ids=["under a mask", "by a circuit"])
def test_an_input_out_of_range_spoils_only_its_own_entry_and_frames_nobody(run, size):
    values = np.append([-(2**63), 2**63 - 1, 2**62 + 1], np.arange(3, size) << 16)
    results = run(
        "active", lambda party, _: reveal(party, party.truncate(party.input(2, values), 16))
    )
    assert_array_equal(results[1:], [results[0]] * 2)
    assert_array_equal(results[0][3:], np.arange(3, size))


@pytest.mark.parametrize("engine", ["active", "trio", "two"])
def test_plain_bytes_reach_only_their_receivers(run, engine):
    said = [b"", b"ends in zero\0", bytes(range(16))]

    def work(party, wire):
        heard = [party.pass_on(0, [1], plain) for plain in said if party.rank < 2]
        assert party.rank == 1 or not wire.heard
        return heard, [party.tell_all(1, plain * party.rank) for plain in said]

    results = run(engine, work)
    assert results[1][0] == said
    assert [told for _, told in results] == [said] * len(results)


@pytest.mark.parametrize("length", [-1, MAX_PASSED_BYTES + 1])
def test_a_length_out_of_bounds_is_refused(run, length):
    def work(party, wire):
        if party.rank == 0:
            wire.exchange({1: np.array([length])}, {})
        return party.rank == 1 and (caught(lambda: party.pass_on(0, [])), party.failure)

    found, failure = run("active", work)[1]
    assert (found.ranks, failure) == ([0], found)


@pytest.mark.parametrize("cheater", RANKS)
@pytest.mark.parametrize("lies_about", [2, 4], ids=["the bytes", "their digest"])
def test_whoever_is_suspected_of_two_faced_words_includes_the_cheater(run, cheater, lies_about):
    sender = cheater if lies_about == 2 else 0

    def work(party, wire):
        if party.rank == cheater:
            wire.forge = lambda rank, words: words + (rank + 1) * (words.size == lies_about)
        return caught(lambda: party.tell_all(sender, bytes(16)))

    for rank, found in enumerate(run("active", work)):
        assert rank == cheater or (cheater in found.ranks and rank not in found.ranks)


def test_a_sender_who_stands_by_one_story_is_still_suspected_by_both(run):
    def work(party, wire):
        if party.rank == 2:
            wire.forge = lambda rank, words: words + rank * (words.size == 2)
        return caught(lambda: party.tell_all(2, bytes(16)))

    assert [found.ranks for found in run("active", work)[:2]] == [[1, 2], [2]]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_stopped_party_sends_and_logs_nothing(run, engine):
    def work(party, wire):
        x, other = party.zeros((9,)), (party.rank + 1) % party.count
        first = party.stop(OutOfStep(0, 1))
        party.stop(ValueError("a later one"))
        for step in (
            lambda: party.open(x, "x"),
            lambda: party.open(x, "x", other),
            lambda: party.open_bits(SharedBits(x.addends, x.leads), "x"),
            lambda: party.release(x, "x", "receiver"),
            lambda: party.toss("a coin"),
            lambda: party.gather(bytes(8)),
            lambda: party.pass_on(party.rank, [other], b"hello"),
        ):
            with pytest.raises(OutOfStep):
                step()
        for step in (lambda: party.input(party.rank, ZEROS), lambda: party.multiply(x, x)):
            with suppress(OutOfStep):
                step()
        assert (party.failure, party.openings, wire.sent) == (first, [], [])

    run(engine, work)


def test_a_party_that_has_caught_a_cheat_stays_stopped(run):
    def work(party, wire):
        x = party.random((3,))
        if party.rank == 0:
            wire.forge = lambda rank, words: words ^ 1
        found = caught(lambda: reveal(party, x))
        if party.rank:
            wire.sent.clear()
            assert caught(lambda: reveal(party, x)) is found
            assert caught(lambda: party.release(x, "x", "receiver")) is found
            assert (found.about, wire.sent) == ("an opened value", [])

    run("active", work)


def test_the_hook_runs_before_every_kind_of_opening(run):
    def work(party, wire):
        x, sent = party.zeros((2,)), []
        party.before_opening = lambda: sent.append(len(wire.sent))
        party.open(x, "x")
        party.open(x, "x", 0)
        party.open_bits(SharedBits(x.addends, x.leads), "x")
        party.release(x, "x", "receiver")
        party.toss("a coin")
        return sent

    assert run("trio", work)[1] == [0, 2, 3, 5, 5]


@pytest.mark.parametrize("engine", ["active", "trio"])
def test_a_wrong_rank_or_a_fraction_is_refused_before_anything_is_sent(run, engine):
    def work(party, wire):
        for rank in (-1, 3, 1.0):
            for step in (
                lambda at: party.input(at, ZEROS),
                lambda at: party.open(party.zeros(()), "x", at),
                lambda at: party.pass_on(party.rank, [at]),
            ):
                with pytest.raises(ValueError, match=f"ranks are 0 to 2, not {rank}"):
                    step(rank)
        with pytest.raises(ValueError, match="cannot send to itself"):
            party.pass_on(party.rank, [party.rank])
        with pytest.raises(TypeError, match="only integers can be shared"):
            party.input(party.rank, np.array([0.5]))
        assert (wire.sent, party.openings) == ([], [])

    run(engine, work)


def test_a_lone_party_stands_in_for_any_owner():
    party = ClearParty(SimpleNamespace(rank=0, count=1))
    assert reveal(party, party.input(2, np.arange(3))).tolist() == [0, 1, 2]
