import struct

import pytest

from launch.review.decisions import Answer, Change
from launch.review.reading import with_parts
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.errors import BadInput
from protocol.sealing import Document

TWINS = [Document("same", b"one", "text"), Document("same", b"two", "text")]


def test_ask_blocks_until_the_batch_is_submitted(desk):
    seen = []

    def waiting():
        seen.append(desk.pending())
        key = desk.open_batch().key
        desk.save(key, {len(seen): Change(len(seen) == 1)})
        if len(seen) == 2:
            desk.submit(key)

    assert desk.ask("review", TWINS, request="", waiting=waiting) == [Answer(True), Answer(False)]
    assert seen == [("review", 0, 2), ("review", 1, 2)]
    assert desk.pending() is None


def test_a_restart_keeps_decisions_and_a_submitted_batch_is_final(desk, ask):
    ask("dispute", TWINS)
    key = desk.open_batch().key
    desk.save(key, {1: Change(True, note="why")})
    assert ask("dispute", TWINS) is None
    assert desk.pending() == ("dispute", 1, 2)
    desk.save(key, {2: Change(False)})
    desk.submit(key)
    ask("review", TWINS)
    with pytest.raises(BadInput, match="no longer open"):
        desk.save(key, {1: Change(False)})
    assert ask("dispute", TWINS) == [Answer(True, None, "why"), Answer(False)]
    assert desk.pending() == ("review", 0, 2)


def test_a_claim_needs_a_label_and_a_ruling(desk, ask):
    ask("privilege", TWINS)
    key = desk.open_batch().key
    desk.save(key, {1: Change(True, False), 2: Change(True)})
    with pytest.raises(BadInput, match="1 of 2 undecided; the first is number 2"):
        desk.submit(key)


def test_abstaining_and_an_empty_batch(desk, ask):
    assert ask("review", []) == []
    ask("review", TWINS, may_abstain=True)
    desk.submit(desk.open_batch().key)
    assert ask("review", TWINS, may_abstain=True) == [Answer(), Answer()]


@pytest.mark.parametrize(
    "bad", [{3: Change(True)}, {2: Change(upheld=True)}, {2: Change(note="x" * 10_001)}]
)
def test_a_refused_save_changes_nothing(desk, ask, bad):
    ask("label", TWINS)
    with pytest.raises(BadInput):
        desk.save(desk.open_batch().key, {1: Change(True), **bad})
    assert desk.pending() == ("label", 0, 2)


def test_rows_are_shown_by_column():
    row = Document("1", struct.pack("<2d", 3, -0.25))
    assert with_parts(row, ["age", "score"])[1].headers == {"age": "3", "score": "-0.25"}
    assert with_parts(row, ["age"])[1].notices
    assert with_parts(Document("1", b"odd"), [])[1].notices


def test_nothing_undecided_is_released(desk, ask):
    ask("screen", [*TWINS, Document("c", b"three", "text")], may_abstain=True)
    key = desk.open_batch().key
    desk.save(key, {1: Change(upheld=False), 2: Change(claim=PrivilegeClaim("Advice", "On it"))})
    for releasing, problem in [(0, "2 of 3 undecided"), (1, "look again"), (2, "start of a claim")]:
        with pytest.raises(BadInput, match=problem):
            desk.submit(key, releasing)
    assert desk.pending() == ("screen", 1, 3)
    desk.save(key, {2: Change(upheld=True)})
    desk.submit(key, 1)
    assert [answer.upheld for answer in desk.answers(key)] == [False, True, False]
