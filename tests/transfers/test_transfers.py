"""Base transfers and their extension."""

import numpy as np
import pytest
from three_parties import on_peers

from mpc.engines import oblivious_transfer
from mpc.engines.oblivious_transfer import (
    SECURITY,
    BaseSender,
    Chooser,
    MalformedPoint,
    Pairs,
    Sender,
    choose_base_keys,
)
from mpc.peers import PartyFault
from mpc.ring import KeyStream, fresh_key

MALFORMED = [
    bytes(32),  # of order 4
    b"\x01" + bytes(31),  # the identity
    b"\x02" + bytes(31),  # not on the curve
    b"\xff" * 32,  # not canonical
    bytes.fromhex("95" + "99" * 31),  # on the curve, outside the prime-order group
    b"short",
]


def random_words(count):
    return KeyStream(fresh_key()).draw((count,))


def ends():
    offering, choices = BaseSender(), random_words(SECURITY) & 1
    replies, keys = choose_base_keys(offering.offer, choices.tolist())
    return Chooser(offering.keys(replies), bytes(16)), Sender(choices, keys, bytes(16))


def test_a_base_receiver_gets_the_chosen_key_and_not_the_other():
    sender, choices = BaseSender(), [0, 1, 1, 0, 1]
    replies, keys = choose_base_keys(sender.offer, choices)
    pairs = sender.keys(replies)
    assert keys == [pair[choice] for pair, choice in zip(pairs, choices, strict=True)]
    assert len({key for pair in pairs for key in pair}) == 10


@pytest.mark.parametrize("point", MALFORMED)
def test_a_malformed_group_element_is_refused(point):
    with pytest.raises(MalformedPoint):
        choose_base_keys(point, [0])
    with pytest.raises(MalformedPoint):
        BaseSender().keys(point)


def test_the_party_that_sent_it_is_named():
    def work(peers):
        return Pairs(peers) if peers.rank == 0 else peers.exchange({0: np.zeros(4, int)}, {0: 4})

    with pytest.raises(PartyFault, match="malformed group element") as fault:
        on_peers(work, 2)
    assert fault.value.rank == 1


@pytest.mark.parametrize(("words", "length"), [(1, 1), (3, 5), (600, 2)])
def test_the_chooser_gets_the_chosen_message_and_nothing_of_the_other(words, length):
    chooser, sender = ends()
    sent, chosen = chooser.choose(choices := random_words(words), length)
    first, second = sender.messages(sent, length)
    bits = ((choices >> np.arange(64)[:, None]) & 1)[..., None]
    assert np.array_equal(chosen, np.where(bits, second, first))
    assert not np.isin(np.where(bits, first, second), np.append(chosen, sent)).any()
    assert len(np.unique(first ^ second)) == first.size  # the hash hides the fixed offset


def test_no_stream_or_message_repeats_across_chunks_or_restarts():
    seen = []
    for chooser, sender in (ends(), ends()):
        for _ in range(3):
            sent, _ = chooser.choose(np.zeros(7, np.int64), 3)
            seen += [sent, *sender.messages(sent, 3)]
    words = np.concatenate([part.reshape(-1) for part in seen])
    assert len(np.unique(words)) == len(words)


def test_no_tweak_repeats(monkeypatch):
    """With equal inputs, only the tweaks can make the outputs differ."""
    monkeypatch.setattr(
        oblivious_transfer, "_rows", lambda columns: np.zeros((64, columns.shape[1], 2), int)
    )
    chooser, _ = ends()
    outputs = [chooser.choose(np.zeros(200, np.int64), length)[1] for length in (2, 6, 2)]
    words = np.concatenate([part.reshape(-1) for part in outputs])
    assert len(np.unique(words)) == len(words)
