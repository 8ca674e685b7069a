import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mpc.budget import FEATURE_LIMIT
from protocol.features.encoding import encode, fit_encoding
from protocol.limits import MAX_MAGNITUDE
from protocol.sealing import Document, seal, unseal


def encoded(column):
    values = np.array(column, float)[:, None]
    encoding = fit_encoding(values)
    return encode(values, encoding)[:, 0], encoding[0]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-MAX_MAGNITUDE, MAX_MAGNITUDE), min_size=1, max_size=8))
def test_any_column_fits_the_range_and_keeps_its_order(column):
    integers, _ = encoded(sorted(column))
    assert abs(integers).max() < FEATURE_LIMIT
    assert (np.diff(integers) >= 0).all()


@pytest.mark.parametrize(
    ("counts", "unit"),
    [
        ([0, 1, 7], 1),
        ([-65535, 3, 65535], 1),
        ([10**12, 10**12 + 1, 10**12 + 9], 1),
        ([1, 2, 33], 100),
    ],
)
def test_integers_and_short_decimals_are_stretched_without_loss(counts, unit):
    integers, column = encoded(np.array(counts) / unit)
    assert column.lossless
    assert (np.diff(integers) == column.factor * np.diff(counts)).all()
    assert np.ptp(integers) >= FEATURE_LIMIT


def test_a_column_that_does_not_fit_is_marked_as_rounded():
    assert not encoded([0, 1, 200_000])[1].lossless


def test_the_public_encoding_does_not_show_the_extremes():
    assert encoded([1003, 1500, 8911])[1] == encoded([1010, 1500, 8800])[1]
    assert encoded([np.pi, 100 * np.e])[1] == encoded([np.e, 101 * np.e])[1]


@pytest.mark.parametrize("content", [b"", b"\0\0", b"\x80\0", bytes(1000)])
def test_sealing_keeps_every_byte(content):
    document = Document("é", content)
    assert unseal(seal(document, bytes(32)), bytes(32)) == document


def test_sealed_lengths_are_coarse():
    assert len({len(seal(Document("a", bytes(size)), bytes(32))) for size in (600, 800, 1000)}) == 1
