"""Seeded fuzzing of the three parsers that face another role's bytes."""

import random
import struct
import tracemalloc
from contextlib import contextmanager, suppress

import msgspec
import numpy as np
import pytest

from launch.net.blame import abort_notice, read_abort
from launch.net.channel import Frame, FrameError, FrameKind, FrameReader
from protocol.errors import PeerFault, Undecided
from protocol.features.encoding import ColumnEncoding
from protocol.features.featuriser import EmbeddingOfFormat1
from protocol.features.fitted import FittedTerms
from protocol.features.table import Monomials, RandomFeatures, TableFeaturiser
from protocol.limits import MAX_MESSAGE_BYTES
from protocol.messaging import messages as m
from protocol.messaging import wire
from protocol.messaging.record import Record, Step
from protocol.messaging.wire import Packet, pack, unpack
from protocol.roles import COURT, PRODUCER, REQUESTER

SMALL = 1 << 20
"""The most memory that a few hundred bytes of input may cost."""

STEP = 3
PARTIES = ["party 1", "party 2", "party 3"]
ROLES = [*PARTIES, PRODUCER, REQUESTER, COURT]
HEADER = struct.Struct("<BII")

COLUMNS = (ColumnEncoding(0.0, 2.0, 1), ColumnEncoding(0.5, 1.5))
VERSIONS = {"python": "3.11"}
FEATURISERS = {
    "table": TableFeaturiser(("a", "b"), COLUMNS),
    "poly": TableFeaturiser(("a",), COLUMNS, Monomials(2, (0.0,), (1.0,))),
    "rbf": TableFeaturiser(("a",), COLUMNS, RandomFeatures(((0.1, 0.2),), (0.3, 0.4))),
    "terms": FittedTerms(COLUMNS[1:] * 2, VERSIONS, struct.pack("<2i", 5, 9), bytes(4), bytes(8)),
    "embedding": EmbeddingOfFormat1(COLUMNS[1:] * 2, VERSIONS, "model", bytes(16)),
}
SECRET = np.arange(4).reshape(2, 2)
PACKETS = {
    **{
        f"offer-{name}": Packet(
            m.Offer(9, rule, [] if isinstance(rule, TableFeaturiser) else [1, 4])
        )
        for name, rule in FEATURISERS.items()
    },
    "done": Packet(m.Done()),
    "deposit": Packet(m.Deposit(bytes(64)), {"features": SECRET}, [bytes(64), bytes(70)]),
    "claim": Packet(m.Claim([0, 2, 300], [2], 1), {"hyperplane": SECRET}),
    "positives": Packet(m.Positives([1, 70_000], [2])),
    "review": Packet(m.Review([True, None, False])),
    "sealed": Packet(m.Sealed([0], bytes(32), PRODUCER), parcel=[bytes(64)]),
    "closing": Packet(
        m.Closing(
            "audited",
            [1],
            [m.Decision(1, True, None, None)],
            audit={"depth": 1, "batches": [1, 0], "confidence": 0.95},
            record=Record(1, [Step("matter", {"rows": [1, {"a": None}]}, "")], [[bytes(64)]]),
        )
    ),
}
NOTICES = [
    abort_notice(PeerFault(PRODUCER, "a check failed", PARTIES[1]), PARTIES[0]),
    abort_notice(PeerFault(PARTIES[0], "fell\x1b[2J silent\n"), REQUESTER),
    abort_notice(Undecided("no proof fits"), PARTIES[0]),
    abort_notice(KeyError("secret"), COURT),
]
FRAMES = [
    (FrameKind.MESSAGE, 1, b"hello"),
    (FrameKind.HEARTBEAT, 0, b""),
    (FrameKind.SHARES, 70_000, bytes(range(40))),
    (FrameKind.ABORT, 2, NOTICES[0]),
    (FrameKind.GOODBYE, 0, b""),
]
ODD_VALUES = [
    *(None, True, -1, 0, 2**63, 2**64 - 1, -(2**63)),
    *(float("nan"), float("inf"), 1e308, 5e-324),
    *("", "\x1b[2J\n", "x" * 2000, b"", b"\xff" * 3),
    *([], [[]], {}, {1: 2}, {"\x1b[2J": 0}, msgspec.msgpack.Ext(5, b"x")),
]
BOASTS = {
    "array": b"\xdd\x00\xff\xff\xff",
    "longest array": b"\xdd\xff\xff\xff\xff",
    "map": b"\xdf\xff\xff\xff\xff",
    "string": b"\xdb\xff\xff\xff\xff",
    "bytes": b"\xc6\xff\xff\xff\xff",
    "extension": b"\xc9\xff\xff\xff\xff\x05",
}
"""Headers that announce far more than follows."""

NESTS = {"arrays": b"\x91" * 100_000 + b"\xc0", "maps": b"\x81\xa1a" * 100_000 + b"\xc0"}

each_packet = pytest.mark.parametrize("packet", PACKETS.values(), ids=PACKETS)


@contextmanager
def memory_below(limit):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < limit


def mutants(data, count):
    """Each has one to three flipped bits, cuts, insertions or repeats."""
    chance = random.Random(data)
    for _ in range(count):
        mutant = bytearray(data)
        for _ in range(chance.randint(1, 3)):
            at, span = chance.randrange(len(mutant) + 1), chance.randint(1, 8)
            match chance.randrange(5):
                case 0:
                    del mutant[at : at + span]
                case 1:
                    mutant[at:at] = chance.randbytes(span)
                case 2:
                    mutant[at:at] = mutant[at : at + span]
                case _ if at < len(mutant):
                    mutant[at] ^= 1 << chance.randrange(8)
        yield bytes(mutant)


def substituted(tree, value):
    """Copies of a decoded message, with the value in place of each part in turn."""
    yield value
    if isinstance(tree, dict):
        yield {**tree, "extra": value}
        for key, part in tree.items():
            yield from ({**tree, key: new} for new in substituted(part, value))
    elif isinstance(tree, list):
        for at, part in enumerate(tree):
            yield from ([*tree[:at], new, *tree[at + 1 :]] for new in substituted(part, value))


def variants(data, value):
    return map(msgspec.msgpack.encode, substituted(msgspec.msgpack.decode(data), value))


def packed(packet):
    return pack(packet, STEP)[0]


def enveloped(public):
    envelope = msgspec.msgpack.decode(packed(Packet(m.Done())))
    return msgspec.msgpack.encode({**envelope, "public": public})


def everywhere(packet, value):
    """The value in each place of the envelope, and then in each place of the message."""
    yield from variants(packed(packet), value)
    yield from map(enveloped, variants(msgspec.msgpack.encode(packet.message), value))


def check_refusal(fault):
    assert fault.role == PRODUCER
    assert fault.reason.isprintable()
    assert len(fault.reason) < 2500


def accepts(data, packet, step=STEP):
    """A refusal must name the sender in printable words, and anything else must be sound."""
    expected = m.FromTrent | type(packet.message)
    try:
        received = unpack(data, PRODUCER, step, expected)
    except PeerFault as fault:
        check_refusal(fault)
        return False
    assert isinstance(received.message, expected)
    if isinstance(offer := received.message, m.Offer):
        assert offer.featuriser.dimensions >= 1
        assert all(0 <= row < offer.documents for row in offer.textless)
    for name in packet.secrets:
        with suppress(PeerFault):
            assert received.array(name, SECRET.shape).shape == SECRET.shape
    return True


@each_packet
def test_the_seeds_are_sound(packet):
    assert unpack(packed(packet), PRODUCER, STEP, type(packet.message)).message == packet.message


@each_packet
def test_a_message_cut_short_or_run_on_is_refused(packet):
    for data, wrap in (packed(packet), bytes), (msgspec.msgpack.encode(packet.message), enveloped):
        assert not any(accepts(wrap(data[:end]), packet) for end in range(len(data)))
        assert not accepts(wrap(data + b"\0"), packet)
        assert not accepts(wrap(data + data), packet)


@each_packet
def test_a_mutated_message_is_refused_or_sound(packet):
    public = msgspec.msgpack.encode(packet.message)
    inputs = [*mutants(packed(packet), 400), *map(enveloped, mutants(public, 400))]
    with memory_below(SMALL):
        assert sum(accepts(data, packet) for data in inputs) < len(inputs)


@each_packet
def test_an_odd_value_in_any_place_is_refused_or_sound(packet):
    for value in ODD_VALUES:
        for data in everywhere(packet, value):
            accepts(data, packet)


@each_packet
def test_an_announced_length_is_not_allocated(packet):
    inputs = [data for boast in BOASTS.values() for data in everywhere(packet, msgspec.Raw(boast))]
    with memory_below(SMALL):
        assert not any(accepts(data, packet) for data in inputs)


@each_packet
@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_deep_nesting_in_any_place_is_refused(packet, nest):
    with memory_below(8 * SMALL):
        assert not any(accepts(data, packet) for data in everywhere(packet, msgspec.Raw(nest)))


@each_packet
def test_a_replayed_or_early_message_is_refused(packet):
    for step in (-STEP, 0, STEP - 1, STEP + 1, STEP + 2**32):
        assert not accepts(pack(packet, step)[0], packet)


@each_packet
def test_an_answer_to_another_question_is_refused(packet):
    for expected in {type(other.message) for other in PACKETS.values()} - {type(packet.message)}:
        with pytest.raises(PeerFault, match="unexpected"):
            unpack(packed(packet), PRODUCER, STEP, expected)


@pytest.mark.parametrize(
    ("limit", "packet"),
    [
        ("MAX_PUBLIC_BYTES", Packet(m.Positives([0] * SMALL, []))),
        ("MAX_PARCEL_BYTES", Packet(m.Done(), parcel=[bytes(SMALL // 2 + 1)] * 2)),
    ],
)
def test_an_oversize_part_is_refused_before_it_swells(monkeypatch, limit, packet):
    monkeypatch.setattr(wire, limit, SMALL)
    data = packed(packet)
    with memory_below(2 * len(data)), pytest.raises(PeerFault, match="more than"):
        unpack(data, PRODUCER, STEP, type(packet.message))


def check_notice(data, sender):
    error = read_abort(memoryview(data), sender, ROLES, PARTIES)
    assert str(error).isprintable()
    assert len(str(error)) < 700
    if isinstance(error, Undecided):
        assert sender in PARTIES
        return error
    assert isinstance(error, PeerFault)
    assert error.role in ROLES
    if sender not in PARTIES:
        assert error.role == sender or error.witness == sender
    if sender == PRODUCER:
        assert error.role not in (REQUESTER, COURT)
    return error


@pytest.mark.parametrize("sender", [PARTIES[0], PRODUCER, REQUESTER, COURT])
def test_any_abort_notice_gives_a_printable_error_and_no_forged_witness(sender):
    values = [*ODD_VALUES, *ROLES, *map(msgspec.Raw, [*BOASTS.values(), b"\x91" * 4000 + b"\xc0"])]
    inputs = [data for notice in NOTICES for value in values for data in variants(notice, value)]
    inputs += [data for notice in NOTICES for data in mutants(notice, 300)]
    with memory_below(SMALL):
        for data in inputs:
            check_notice(data, sender)


@pytest.mark.parametrize("sender", [PARTIES[2], PRODUCER])
def test_an_unreadable_abort_notice_blames_its_sender(sender):
    cut = [notice[:end] for notice in NOTICES for end in range(len(notice))]
    for data in (*cut, *NESTS.values(), *BOASTS.values()):
        assert check_notice(data, sender).role == sender


def stream_of(frames):
    return b"".join(Frame(kind, at, memoryview(data)).header() + data for kind, at, data in frames)


def read_frames(stream, chance):
    reader, frames = FrameReader(), []
    while stream:
        count = min(chance.randint(1, 16), len(stream), len(reader.space))
        assert count
        reader.space[:count], stream = stream[:count], stream[count:]
        if frame := reader.filled(count):
            frames.append((frame.kind, frame.round, bytes(frame.payload)))
    return frames


def test_a_truncated_stream_gives_only_its_whole_frames():
    stream, chance = stream_of(FRAMES), random.Random(1)
    ends = [len(stream_of(FRAMES[: at + 1])) for at in range(len(FRAMES))]
    for cut in range(len(stream) + 1):
        assert read_frames(stream[:cut], chance) == FRAMES[: sum(end <= cut for end in ends)]


def test_a_mutated_stream_is_refused_or_read_exactly():
    chance = random.Random(2)
    with memory_below(MAX_MESSAGE_BYTES + SMALL):  # a lawful header reserves its payload
        for stream in mutants(stream_of(FRAMES), 1500):
            with suppress(FrameError):
                assert stream.startswith(stream_of(read_frames(stream, chance)))


def test_replayed_and_reordered_frames_are_passed_on_as_sent():
    """It is `unpack` that refuses them, by their step."""
    chance = random.Random(3)
    for _ in range(100):
        frames = chance.choices(FRAMES, k=8)
        assert read_frames(stream_of(frames), chance) == frames


def test_an_oversize_frame_of_any_kind_allocates_nothing():
    chance = random.Random(4)
    with memory_below(SMALL):
        for kind in range(256):
            for size in (MAX_MESSAGE_BYTES + 1, chance.randrange(MAX_MESSAGE_BYTES + 1, 2**32)):
                with pytest.raises(FrameError):
                    read_frames(HEADER.pack(kind, 0, size), chance)
