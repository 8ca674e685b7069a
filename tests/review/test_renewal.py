"""Nobody reviews a document twice, in whatever batch it comes again."""

import tarfile
from pathlib import Path

import pytest

from launch.review.decisions import Answer, Change
from launch.review.desk import Desk
from launch.session.state import State
from protocol.documents.privilege.redaction import PrivilegeClaim
from protocol.errors import BadInput
from protocol.sealing import About, Document, identity

A, B, C = (Document(name, f"One of {name}. Two of {name}.".encode(), "text") for name in "abc")
WHOLE = PrivilegeClaim("Advice", "On a claim")
ONE, TWO = (PrivilegeClaim("Advice", "On a claim", (word,)) for word in ("One of", "Two of"))


def finish(desk, *changes):
    desk.save(key := desk.open_batch().key, dict(enumerate(changes, 1)))
    desk.submit(key)


def shown(desk):
    key = desk.open_batch().key
    return dict(zip(desk.ids(key), desk.answers(key), strict=True))


@pytest.mark.parametrize("tasks", [("label",) * 2, ("review",) * 2, ("dispute", "examine")])
def test_only_new_documents_are_shown(desk, ask, tasks):
    ask(tasks[0], [A, B])
    finish(desk, Change(True, note="why"), Change(False))
    again = [C, Document(B.id, B.content, "text", About(("Ann",))), A, C]
    assert ask(tasks[1], again) is None
    assert desk.ids(desk.open_batch().key) == ["c"]
    finish(desk, Change(True))
    assert ask(tasks[1], again) == [
        Answer(True),
        Answer(False),
        Answer(True, None, "why"),
        Answer(True),
    ]
    assert desk.seen(*tasks) == [
        (document.id, identity(document.id, document.content)) for document in (A, B, C)
    ]
    assert desk.seen("screen") == []


def test_another_question_id_or_content_is_asked(desk, ask):
    ask("label", [A])
    finish(desk, Change(True))
    for task, document in [
        ("review", A),
        ("label", Document("z", A.content, "text")),
        ("label", Document("a", B.content, "text")),
    ]:
        assert ask(task, [document]) is None
        assert list(shown(desk).values()) == [Answer()]


def test_an_abstention_stands_only_where_it_is_allowed(desk, ask):
    ask("examine", [A], may_abstain=True)
    finish(desk, Change(note="illegible"))
    assert ask("dispute", [A]) is None
    assert shown(desk) == {"a": Answer(note="illegible")}
    assert ask("examine", [A], may_abstain=True) == [Answer(note="illegible")]


def test_half_done_work_is_filled_in_and_its_batch_is_closed(desk, ask):
    ask("review", [A, B])
    desk.save(old := desk.open_batch().key, {1: Change(True), 2: Change(False, note="hm")})
    desk.close_open_batch()
    with pytest.raises(BadInput, match="no longer open"):
        desk.submit(old)
    ask("review", [C, B])
    assert shown(desk) == {"c": Answer(), "b": Answer(False, None, "hm")}
    desk.save(desk.open_batch().key, {2: Change(True)})
    ask("review", [A, B])
    assert shown(desk) == {"a": Answer(True), "b": Answer(True, None, "hm")}


def test_a_screening_stands_unless_more_is_claimed(desk, ask):
    ask("screen", [A, B, C])
    finish(
        desk, Change(upheld=False), *(Change(upheld=True, claim=claim) for claim in (ONE, WHOLE))
    )
    assert ask("screen", [C, B, A], claims=[TWO, ONE, None]) == [
        *(Answer(upheld=True, claim=claim) for claim in (WHOLE, ONE)),
        Answer(upheld=False),
    ]
    assert ask("screen", [A, B], claims=[WHOLE, TWO]) is None
    both = PrivilegeClaim("Advice", "On a claim", ("One of", "Two of"))
    assert [answer.claim for answer in shown(desk).values()] == [WHOLE, both]
    with pytest.raises(BadInput, match="goes to the court"):
        finish(desk, Change(upheld=False, claim=PrivilegeClaim()))
    finish(desk, Change(upheld=True, claim=ONE))
    assert ask("screen", [A], claims=[WHOLE]) == ask("screen", [A]) == [Answer(None, True, "", ONE)]


def test_a_ruling_stands_for_the_same_claim_and_keeps_no_text(state, desk, ask):
    ask("privilege", [A, B], claims=[ONE, WHOLE])
    finish(desk, Change(True, True, "so"), Change(False, False))
    ruled = [Answer(False, False, "", WHOLE), Answer(True, True, "so", WHOLE)]
    assert ask("privilege", [B, A], claims=[None, ONE]) == ruled
    assert desk.seen("privilege") == [
        ("", identity(document.id, document.content)) for document in (A, B)
    ]
    assert ask("privilege", [A], claims=[TWO]) is None
    assert shown(desk) == {"a": Answer(True, None, "so", TWO)}
    desk.close_open_batch()
    assert b"one of" not in state.path.read_bytes().lower()
    assert b"two of" not in state.path.read_bytes().lower()


def test_a_decision_from_elsewhere_overrides_for_any_claim(desk, ask):
    ask("screen", [A])
    finish(desk, Change(upheld=False))
    for task, answer in (
        ("screen", Answer(None, True, "", WHOLE)),
        ("privilege", Answer(True, True)),
    ):
        desk.remember(task, identity(A.id, A.content), answer)
        assert ask(task, [A]) == ask(task, [A], claims=[ONE]) == [answer]
    desk.remember("privilege", identity(B.id, B.content), Answer(upheld=True))
    assert ask("privilege", [B]) is None
    assert shown(desk) == {"b": Answer(upheld=True)}


def test_a_submitted_answer_is_overruled_for_its_own_task_and_document(desk, ask):
    for task in ("label", "review"):
        ask(task, [A, B])
        finish(desk, Change(True), Change(True))
    desk.overrule("label", identity(A.id, A.content), first := Answer(False, note="first"))
    assert ask("label", [A, B]) == [first, Answer(True)]
    assert ask("review", [A, B]) == [Answer(True)] * 2


def test_discarding_everything_leaves_no_passage_and_keeps_each_claim(state, desk, ask):
    ask("screen", [A])
    finish(desk, Change(upheld=True, claim=ONE))
    desk.discard()
    assert b"one of" not in state.path.read_bytes().lower()
    assert desk.claims() == {identity(A.id, A.content): PrivilegeClaim()}


def never():
    pytest.fail("somebody was asked")


def stored(name, folder):
    with tarfile.open(Path(__file__).parents[1] / "stored" / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", ["matter-1-audit", "matter-2-recall", "matter-2-strict"])
def test_a_stored_half_reviewed_batch_comes_along(tmp_path, name):
    old = Desk(State(stored(name, tmp_path / "old") / "requester"))
    before, key = shown(old), old.open_batch().key
    assert {answer.responsive is None for answer in before.values()} == {True, False}
    documents = [old.document(key, number) for number in range(len(before), 0, -1)]

    def waiting():
        assert list(shown(old).items()) == [*reversed(before.items())]
        finish(old, *[Change(True)] * len(before))

    assert len(old.ask("review", documents, request="The fire", waiting=waiting)) == len(before)


def test_stored_batches_answer_in_another_order(tmp_path):
    old = Desk(State(stored("matter-2-recall", tmp_path) / "requester"))
    places = [(batch.key, n) for batch in old.batches()[:3] for n in range(1, batch.total + 1)][
        ::-1
    ]
    documents = [old.document(*place) for place in places]
    answers = old.ask("review", documents, request="The fire", waiting=never)
    assert answers == [old.answer(*place) for place in places]
    assert {answer.responsive for answer in answers} == {True, False}


def test_a_stored_screening_keeps_its_claims_and_releases_nothing_undecided(tmp_path):
    old = Desk(State(stored("matter-2-recall", tmp_path) / "producer"))
    batch = old.batches()[0]
    documents = [old.document(batch.key, n) for n in range(1, batch.total + 1)]
    claimed = [answer for answer in old.answers(batch.key) if answer.upheld]

    def waiting():
        assert old.pending() == ("screen", 0, 4)
        old.submit(old.open_batch().key, releasing=4)

    answers = old.ask("screen", documents[::-1], request="", waiting=waiting)
    assert [answer for answer in answers[::-1] if answer.upheld] == claimed


def test_rulings_on_discarded_documents_are_known_by_their_batch(tmp_path):
    producer = Desk(State(stored("matter-2-recall", tmp_path) / "producer"))
    first, court = producer.batches()[0].key, Desk(State(tmp_path / "court"))
    mails = {id_: producer.document(first, n) for n, id_ in enumerate(producer.ids(first), 1)}
    documents = [mails[f"0{n}.eml"] for n in (2, 1, 3)]
    assert court.seen("privilege") == []
    rulings = court.ask("privilege", documents, request="The fire", waiting=never)
    assert [answer.upheld for answer in rulings] == [False, True, True]
    assert court.ask("privilege", documents[1:], request="The fire", waiting=never) == rulings[1:]


def test_a_batch_of_state_1_is_known_by_its_key(tmp_path):
    folder = stored("matter-1-audit", tmp_path)
    mail = Document("00.eml", (folder / "producer/mail/00.eml").read_bytes(), "message", About())
    answers = Desk(State(folder / "court")).ask(
        "dispute", [mail], request="The fire", waiting=never
    )
    assert [answer.responsive for answer in answers] == [True]
