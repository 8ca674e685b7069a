"""Clients may send anything."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from staging import Tampering, honest, judge, stage
from three_parties import DEFAULT, PASSIVE

from protocol.clients.requester import Requester
from protocol.errors import PeerFault, Refused
from protocol.messaging import messages as m
from protocol.messaging import wire
from protocol.messaging.wire import Packet

VALUES, TRUTH = [[0], [1], [2], [3], [4]], [0, 0, 0, 1, 1]


def claim(**changes):
    return lambda answer: replace(
        answer, message=msgspec.structs.replace(answer.message, **changes)
    )


@pytest.mark.parametrize(
    ("question", "alter", "reason"),
    [
        (m.AskOffer, lambda answer: Packet(m.Done()), "malformed or unexpected"),
        (m.AskDeposit, claim(digests=b""), "hashes asked for"),
        (m.AskLabels, lambda answer: Packet(m.Labels()), "sent no labels"),
        (m.AskCritical, claim(disclosed=[0, 5]), "not in question"),
        (m.AskCritical, claim(disclosed=[1, 1]), "once each"),
        (m.AskCritical, claim(disclosed=[-1]), "malformed"),
        (m.AskCritical, claim(rays=[]), "must use 1 to"),
        (m.AskCritical, claim(uncertified=5), "called uncertified"),
        (m.AskWeights, lambda answer: replace(answer, secrets={"weights": np.array([1])}), "bytes"),
    ],
)
@pytest.mark.usefixtures("brief_wait_for_a_second_witness")
def test_an_illegal_answer_names_the_producer(question, alter, reason):
    producer = Tampering(honest(VALUES, TRUTH), question, lambda _, answer: alter(answer))
    matter = stage(producer, TRUTH)
    matter.assert_refused("producer", reason)
    assert not matter.disclosed


@pytest.mark.parametrize("engine", [DEFAULT, PASSIVE], ids=["active", "passive"])
def test_a_producer_who_tells_the_parties_different_things(engine, monkeypatch):
    def pack(packet, *more, **named):
        sent = wire.pack(packet, *more, **named)
        if isinstance(packet.message, m.Offer) and sent[1:]:
            sent[1] = wire.pack(claim(documents=4)(packet), *more)[1]
        return sent

    monkeypatch.setattr("protocol.messaging.conversation.pack", pack)
    matter = stage(honest(VALUES, TRUTH), TRUTH, engine)
    matter.assert_refused("producer", "told the parties different things")


@pytest.mark.parametrize(
    ("question", "alter", "reason"),
    [
        (m.AskReview, claim(responsive=[]), "gave 0 labels"),
        (m.AskSealed, claim(count=0), "did not hand"),
        (m.AskSealed, lambda answer: replace(answer, parcel=[bytes(144)]), "deposited hash"),
    ],
)
@pytest.mark.usefixtures("brief_wait_for_a_second_witness")
def test_an_illegal_answer_names_the_requester(question, alter, reason):
    requester = Tampering(Requester(judge(TRUTH)), question, lambda _, answer: alter(answer))
    matter = stage(honest(VALUES, [0, 0, 0, 0, 1]), TRUTH, requester=requester)
    matter.assert_refused("requester", reason)


def test_a_requester_who_disputes_everything_gains_nothing():
    greedy = Requester(lambda documents: [True] * len(documents))
    matter = stage(honest(VALUES, TRUTH), TRUTH, requester=greedy)
    assert (matter.outcome, matter.disclosed) == ("verified", {2, 3, 4})


def test_other_versions_replays_and_truncations_are_refused(monkeypatch):
    (data,) = wire.pack(Packet(m.Done()), step=1)
    assert wire.unpack(data, "court", 1, m.Done).message == m.Done()
    with pytest.raises(PeerFault, match="step 1 when step 2"):
        wire.unpack(data, "court", 2, m.Done)
    for length in range(len(data)):
        with pytest.raises(PeerFault, match="malformed"):
            wire.unpack(data[:length], "court", 1, m.Done)
    monkeypatch.setattr(wire, "VERSION", wire.VERSION + 1)
    with pytest.raises(PeerFault, match="speaks version"):
        wire.unpack(data, "court", 1, m.Done)


def test_the_release_whose_turns_held_a_sentence_is_refused_and_not_blamed(monkeypatch):
    class Turn(m.Message, frozen=True):
        role: str
        task: str
        standing: str

    with monkeypatch.context() as patch:
        patch.setattr(wire, "VERSION", 2)
        (data,) = wire.pack(Packet(Turn("court", "review", "Half way.")), step=1)
    with pytest.raises(Refused, match="speaks version 2"):
        wire.unpack(data, "party 1", 1, m.FromTrent)
