"""Parties that compare their steps learn whether they agree, and nothing else."""

import threading
from collections import defaultdict
from types import SimpleNamespace

import crypten
import numpy as np
import pytest
from three_parties import DEFAULT, PASSIVE, each

from minimal_disclosure.shares import current_party, run_crypten
from mpc.bridge import computing_on
from mpc.peers import OutOfStep
from mpc.ring import fresh_key
from mpc.tensors.context import context
from mpc.tensors.equality import _sealed, differing


def test_each_party_learns_who_differs():
    assert each(lambda party: differing(party, b"same")) == [[], [], []]
    assert each(lambda party: differing(party, bytes(party.rank == 1))) == [[1], [0, 2], [1]]


@pytest.mark.parametrize("is_zero", [False, True], ids=["their own point", "one of small order"])
def test_a_party_cannot_pass_by_sending_back_what_it_hears(is_zero):
    def work(party):
        if party.rank < 2:
            return differing(party, b"private")
        for words, kept in (4, not is_zero), (6, True):
            heard = party._peers.exchange({}, {0: words, 1: words})
            if words == 6:  # each has a tag for this party last, and looks for its own elsewhere
                tags = {rank: _sealed(said[2:4].tobytes() * 2) for rank, said in heard.items()}
                heard = {rank: np.frombuffer(said, np.int64) for rank, said in tags.items()}
            party._peers.exchange({rank: said * kept for rank, said in heard.items()}, {})

    assert each(work)[:2] == [[2], [2]]


def test_a_party_that_knows_every_candidate_cannot_tell_which_was_held(monkeypatch):
    """It plays its part again for each, with its own key, against the messages that it got."""

    def work(party):
        if party.rank < 2:
            return differing(party, bytes([7]))
        heard, announce = [], party.announce
        party.announce = lambda said: heard.append(announce(said)) or heard[-1]
        differing(party, b"a wrong guess")

        def replayed(guess):
            rounds = iter(heard)
            again = SimpleNamespace(rank=2, announce=lambda said: [*next(rounds)[:2], said])
            return differing(again, bytes([guess]))

        return {tuple(replayed(guess)) for guess in range(16)}

    keys = defaultdict(fresh_key)
    monkeypatch.setattr("mpc.tensors.equality.fresh_key", lambda: keys[threading.get_ident()])
    assert each(work) == [[2], [2], {(0, 1)}]


def what_is_said(mistakes):
    """In a party: all that rank 1 says, after it has used each of its values as a plain factor."""
    party, said = current_party(), []
    exchange = party._peers.exchange

    def overheard(outgoing, incoming):
        said[-1].append([words.tobytes() for words in outgoing.values()])
        return exchange(outgoing, incoming)

    for mistake in mistakes:
        with computing_on(party):
            context()._run = [b"the same run, so that only the value could make a difference"]
            x = crypten.cryptensor([1.0])
            said.append([])
            party._peers.exchange = overheard
            try:
                (x * (mistake if party.rank == 1 else 0.75) > 0).get_plain_text()
            except OutOfStep:
                party._peers.failure, party._peers.exchange = None, exchange
    return said


@pytest.mark.parametrize("engine", [DEFAULT, PASSIVE], ids=["active", "passive"])
def test_what_a_party_says_does_not_follow_from_a_private_value_that_it_used_as_plain(engine):
    done = run_crypten(what_is_said, [1, 1, 0.3, 2**40], engine=engine)
    said = done.values[1]
    assert [[len(messages[0]) for messages in run] for run in said] == [[32, 48]] * 4
    assert len({messages[0] for run in said for messages in run}) == 8
    assert not done.openings
