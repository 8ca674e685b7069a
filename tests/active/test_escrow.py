"""A party holds a client's decisions, and can neither read nor change them."""

from protocol.messaging.memory import Escrow, Transient, put_in_escrow, read_escrow


def left(content, name="batch"):
    put_in_escrow(store := Transient(seed=bytes(32)), name, content)
    return Escrow(store, [{}] * 3).unsent()


def recalled(store, *returned):
    Escrow(store, returned)
    return read_escrow(store, "batch")


def test_one_honest_party_is_enough_and_a_forgery_is_ignored():
    true = left(b"a note\0")
    altered, moved = {"batch": true["batch"][::-1]}, {"batch": left(b"no", "other")["other"]}
    assert recalled(Transient(seed=bytes(32)), altered, moved, true) == b"a note\0"
    assert recalled(Transient(seed=bytes(32)), altered, moved, {"batch": b""}) is None


def test_one_party_cannot_bring_back_an_answer_that_never_stood():
    first, second = left(b"never sent to the others"), left(b"it stands")
    assert recalled(store := Transient(seed=bytes(32)), first, second, second) == b"it stands"
    assert recalled(store, first, {}, {}) == b"it stands"


def test_a_party_sees_only_a_rough_size():
    short, long = (left(b"privileged" * count)["batch"] for count in (1, 100))
    assert len(short) == len(long)
    assert b"privileged" not in long
