import struct

import pytest

from launch.net.channel import Frame, FrameError, FrameKind, FrameReader
from protocol.limits import MAX_MESSAGE_BYTES

FRAMES = [
    (FrameKind.MESSAGE, 1, b"hello"),
    (FrameKind.HEARTBEAT, 0, b""),
    (FrameKind.SHARES, 70_000, bytes(range(256))),
    (FrameKind.MESSAGE, 2, b""),
    (FrameKind.GOODBYE, 0, b""),
]
STREAM = b"".join(Frame(kind, at, memoryview(data)).header() + data for kind, at, data in FRAMES)


def read(stream, step=1 << 20):
    reader, frames = FrameReader(), []
    while stream:
        count = min(step, len(stream), len(reader.space))
        reader.space[:count], stream = stream[:count], stream[count:]
        if frame := reader.filled(count):
            frames.append((frame.kind, frame.round, bytes(frame.payload)))
    return frames


@pytest.mark.parametrize("step", [1, 4, len(STREAM)])
def test_frames_arrive_however_the_stream_is_cut(step):
    assert read(STREAM, step) == FRAMES


def test_an_unfinished_frame_is_held_back():
    assert read(STREAM[:-1]) == FRAMES[:-1]


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        (FrameKind.MESSAGE, MAX_MESSAGE_BYTES + 1),
        (FrameKind.SHARES, 2**32 - 1),
        (FrameKind.ABORT, 4097),
        (FrameKind.HEARTBEAT, 1),
    ],
)
def test_an_oversize_frame_is_refused_on_its_header_alone(kind, size):
    with pytest.raises(FrameError, match="past the limit"):
        read(struct.pack("<BII", kind, 0, size))


def test_an_oversize_frame_is_not_sent():
    with pytest.raises(FrameError, match="past the limit"):
        Frame(FrameKind.ABORT, 0, memoryview(bytes(4097))).header()


@pytest.mark.parametrize("kind", [0, 99, 255])
def test_an_unknown_kind_is_refused(kind):
    with pytest.raises(FrameError, match=f"unknown kind {kind}"):
        read(struct.pack("<BII", kind, 0, 0))
