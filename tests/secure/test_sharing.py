"""The keystream, and the shares that clients make from it."""

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.testing import assert_array_equal

from mpc.ring import KEY_BYTES, KeyStream
from mpc.sharing import Share, join, split

KEY = bytes(range(KEY_BYTES))


@pytest.mark.parametrize("count", [0, 1, 3, 2**14 - 1, 2**14, 2**14 + 1, 40_001])
def test_the_stream_is_aes_256_of_a_counter(count):
    counters = b"".join(block.to_bytes(16, "big") for block in range(count // 2 + 1))
    expected = Cipher(algorithms.AES256(KEY), modes.ECB()).encryptor().update(counters)
    assert KeyStream(KEY).draw((count,)).tobytes() == expected[: 8 * count]


def test_each_draw_goes_on_where_the_last_one_stopped():
    stream = KeyStream(KEY)
    pieces = [stream.draw(shape).reshape(-1) for shape in [(), (2, 3), (0,), (20_000,)]]
    assert_array_equal(np.concatenate(pieces), KeyStream(KEY).draw((20_007,)))


@pytest.mark.parametrize("size", [0, 16, 31, 33])
def test_a_key_of_the_wrong_size_is_refused(size):
    with pytest.raises(ValueError, match="key size"):
        KeyStream(bytes(size))


@pytest.mark.parametrize("parties", [2, 3])
@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (1,), (5, 7)])
def test_joining_the_shares_gives_the_secret_back(words, shape, parties):
    secret = words(*shape)
    assert_array_equal(join(split(secret, parties), shape), secret, strict=True)


def test_a_transposed_secret_keeps_its_order_and_is_left_untouched(words):
    secret = words(3, 5).T
    original = secret.copy()
    assert_array_equal(join(split(secret, 3), secret.shape), original)
    assert_array_equal(secret, original)


def test_only_the_last_share_is_as_large_as_the_secret(words):
    assert [len(share.data) for share in split(words(100), 3)] == [KEY_BYTES, KEY_BYTES, 800]


def test_no_word_repeats_among_the_shares_of_a_constant_secret():
    secret = np.zeros(100, np.int64)
    shares = [share.expand((100,)) for share in split(secret, 3) + split(secret, 3)]
    assert len(np.unique(shares)) == 600


@pytest.mark.parametrize(
    ("seeded", "size", "due"),
    [(True, 31, 32), (True, 48, 32), (False, 0, 48), (False, 32, 48), (False, 49, 48)],
)
def test_a_share_of_the_wrong_size_is_refused(seeded, size, due):
    with pytest.raises(ValueError, match=f"has {size} bytes where {due} are due"):
        Share(seeded, memoryview(bytes(size))).expand((2, 3))
