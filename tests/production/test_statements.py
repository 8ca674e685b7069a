"""A record holds against the parties themselves: they can forge no draw, label or ruling."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
from msgspec.structs import replace
from productions import EarlierRecorder, sign_again
from staging import corpus_of_texts, honest, judge, producing, stage
from three_parties import PASSIVE

from launch.production.formats import json_bytes
from launch.production.verify import examine, verify
from launch.production.writing import write_production
from launch.reporting.summary import verdict
from launch.session.matter_file import Agreement
from protocol.clients.reader import Court
from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.memory import Transient
from protocol.messaging.notary import Notary, sealed_digest
from protocol.messaging.privilege import Ruling
from protocol.messaging.record import Record, Recorder
from protocol.messaging.wire import Packet, Received
from protocol.policies.discovery import Discovery
from protocol.policies.recall import Recall
from protocol.policies.testimony import Testimony as Taking
from protocol.roles import CLIENTS, committee
from protocol.trent.interface import Trent

TRUTH = np.arange(60) < 16
TEXTS = [f"{'fire smoke' if hot else 'lunch soup'} w{at % 3} n{at}" for at, hot in enumerate(TRUTH)]
LINE, ABOVE = [[at] for at in range(12)], np.arange(12) >= 6


def recall_matter(engine="plaintext", **options):
    """One claim is upheld, one label is overturned, and most documents are left blank."""
    corpus = dataclasses.replace(corpus_of_texts(TEXTS, private=True), privileged=[2])
    producer = producing(corpus, np.where(np.arange(60) < 17, 1, -1))
    producer.reviewer = judge(TRUTH)
    court = Court(judge(TRUTH), lambda held: [Ruling(True, True)] * len(held))
    return stage(producer, TRUTH, engine, terms=Recall(0.6), court=court, **options)


def discovery(engine="plaintext", **options):
    return stage(honest(LINE, ABOVE), ABOVE, engine, terms=Discovery(8), **options)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """By name: the production of a matter that is no rehearsal, and every role's key."""
    made, rehearsed = {}, Agreement.rehearsed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Agreement, "rehearsed", lambda *of: replace(rehearsed(*of), rehearsal=False))
        for name, play in (("recall", recall_matter), ("discovery", discovery)):
            keys = {}
            taps = {
                role: lambda network, role=role, keys=keys: keys.update(
                    {role: network.identity.key}
                )
                for role in (*CLIENTS, *committee(3))
            }
            result = play(PASSIVE, crooked=taps).result
            result = dataclasses.replace(result, cost=result.cost.among(PASSIVE))
            write_production(result, folder := tmp_path_factory.mktemp(name), key=keys["requester"])
            made[name] = folder, keys
    return made


def forged(finished, name, tmp_path, change, format=4, kind=Recorder):
    """The faults once all the parties have signed other steps, and the requester the folder."""
    folder, keys = shutil.copytree(finished[name][0], tmp_path / "forged"), finished[name][1]
    steps = json.loads((folder / "record.json").read_bytes())["steps"]
    change(steps)
    matter = steps[0]["facts"]["matter"]
    recorders = [kind(matter, keys[party], Transient()) for party in committee(3)]
    for recorder in recorders:
        for step in steps[1:]:
            recorder.add(step["kind"], **step["facts"])
    record = Record(format, recorders[0].steps, [recorder.signatures for recorder in recorders])
    (folder / "record.json").write_bytes(json_bytes(record))
    sign_again(folder, keys["requester"])
    return "\n".join(verify(folder))


def first(steps, kind, role=None):
    return next(
        step["facts"] for step in steps if (step["kind"], step["facts"].get("role")) == (kind, role)
    )


def setting(kind, role=None, /, **facts):
    return lambda steps: first(steps, kind, role).update(facts)


def deciding(before, after):
    def change(steps):
        decisions = first(steps, "review")["decisions"]
        next(said for said in decisions if said[1:] == before)[1:] = after

    return change


def restating(role):
    def change(steps):
        first(steps, "statement", role)["said"]["responsive"][0] ^= True

    return change


def dropping(role):
    """In place, so that the later statements keep their steps."""

    def change(steps):
        for step in steps:
            said = step["facts"].get("said", {})
            if step["facts"].get("role") == role and "upheld" not in said:
                step.update(kind="note", facts={})

    return change


def other_coin(steps):
    first(steps, "sample").update(coin="11" * 32, parts=["11" * 32, "00" * 32, "00" * 32])


def other_document(steps):
    steps[-1]["facts"]["unreleased"][0][1] = "ab" * 32


def sample_first(steps):
    steps[-1]["facts"]["audit"]["stages"].sort(key=lambda stage: stage["kind"] != "sample")


AGREED, OVERTURNED = [True, True, True], [True, False, False]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (other_coin, "(sample) is not what its coin draws"),
        (setting("sample", coin="11" * 32), "not the sum of a part from each party"),
        (setting("sample", parts=[]), "not the sum of a part from each party"),
        (setting("sample", coin=None), "has no coin, though this is no rehearsal"),
        (lambda steps: first(steps, "sample").pop("coin"), "damaged"),
        (sample_first, "not in the order in which they were reviewed"),
        *((restating(role), f"is not as signed by the {role}") for role in CLIENTS),
        (setting("statement", "court", role="court "), "is not by a client"),
        (lambda steps: steps.insert(1, {"kind": "note", "facts": {}}), "is not as signed by"),
        (deciding(AGREED, [True, True, False]), "otherwise than the signed labels do"),
        (deciding(OVERTURNED, [True, False, True]), "otherwise than the signed labels do"),
        (deciding(AGREED, [False, False, False]), "that the requester did not sign"),
        (deciding(OVERTURNED, [False, False, False]), "the producer did not sign its label"),
        (dropping("requester"), "(review)"),
        (dropping("court"), "without a ruling that the court signed"),
        (dropping("producer"), "the producer did not sign its label"),
        (setting("privilege", responsive=[False]), "the rulings that the court signed"),
        (setting("privilege", entries=["ab" * 32]), "the rulings that the court signed"),
        (setting("verdict", privileged=[]), "not those that the court upheld"),
        (other_document, "is about other documents than the court had"),
    ],
)
def test_what_the_parties_forge_together(finished, tmp_path, change, fault):
    assert fault in forged(finished, "recall", tmp_path, change)


def test_a_discoverys_sample_follows_from_its_coin(finished, tmp_path):
    def chosen(steps):
        """Among eight rows, any coin would draw those eight."""
        sample = first(steps, "sample")
        rows = sorted({*range(12)} - {*sample["rows"]}) + sample["rows"][:4]
        sample.update(rows=sorted(rows), among=sorted(rows))

    assert "is not what its coin draws" in forged(finished, "discovery", tmp_path, chosen)


@pytest.mark.parametrize("name", ["recall", "discovery"])
def test_an_honest_record_passes_and_says_what_it_proves(finished, tmp_path, name):
    assert forged(finished, name, tmp_path, lambda steps: None) == ""
    said = verdict(examine(finished[name][0]).result)["Record"]
    assert "cannot forge. Each sample follows from its coin, which parties who collude" in said


def strip(steps):
    steps[:] = [step for step in steps if step["kind"] != "statement"]
    del first(steps, "sample")["coin"], steps[-1]["facts"]["audit"]["privilege_apart"]


@pytest.mark.parametrize(("format", "kind"), [(3, Recorder), (2, EarlierRecorder)])
def test_stripping_the_evidence_does_not_make_a_record_old(finished, tmp_path, format, kind):
    assert forged(finished, "recall", tmp_path, strip, format, kind).startswith("record.json: ")


def test_the_sides_refuse_a_record_in_the_old_format(monkeypatch):
    monkeypatch.setattr("launch.matter.play.Recorder", EarlierRecorder)
    matter = discovery()
    assert matter.requester.closing is None
    assert "lacks its coins and the clients' signatures" in str(matter.endings["requester"])


def test_the_record_tells_of_no_row_that_nobody_examined(finished):
    text = (finished["recall"][0] / "record.json").read_text()
    steps = json.loads(text)["steps"]
    stages = steps[-1]["facts"]["audit"]["stages"]
    examined = {row for stage in stages for row in stage["rows"]}
    stated = [step["facts"]["said"]["rows"] for step in steps if step["kind"] == "statement"]
    assert {row for rows in stated for row in rows} == examined != set(range(60))
    assert any(stage["her_review"] > len(stage["rows"]) for stage in stages)
    assert text.count('"coin":') == sum(stage["kind"] == "sample" for stage in stages)


def test_a_chosen_sample_says_so():
    result = discovery(sample=[0, 5, 6, 11, 1, 2, 3, 4]).result
    assert result.steps("sample")[0]["coin"] is None
    assert "No coin drew it" in verdict(result)["Record"]


@pytest.mark.parametrize("role", CLIENTS)
def test_a_client_signs_only_what_it_said(monkeypatch, role):
    take = Taking.take

    def twisted(testimony, of, said, start=0):
        labels = [not said.responsive[0], *said.responsive[1:]]
        take(testimony, of, replace(said, responsive=labels) if of == role else said, start)

    monkeypatch.setattr(Taking, "take", twisted)
    matter = recall_matter()
    assert matter.requester.closing is None
    assert f"asked the {role} to sign something other than it said" in str(matter.endings[role])


def test_a_client_that_signs_falsely_is_named():
    def spoil(network):
        sign = network.sign
        network.sign = lambda data: sign(data + b"!" * (b"statement" in data))

    matter = discovery(PASSIVE, crooked={"requester": spoil})
    matter.assert_refused("requester", "did not sign what it said")


def test_a_party_cannot_name_another_part_than_it_put_in(monkeypatch):
    parts_of = Trent.parts_of

    def lying(trent, coin, what, number):
        return parts_of(trent, coin, what, number + (trent.party.rank == 1))

    monkeypatch.setattr(Trent, "parts_of", lying)
    matter = discovery("mpc")
    assert matter.disclosed == set()
    for party in ("party 1", "party 3"):
        assert "party 2" in str(matter.endings[party])
        assert "a part of a coin" in str(matter.endings[party])


def test_a_reader_signs_for_the_document_that_it_read_even_after_a_restart():
    def notary_after(*exchanges):
        notary = Notary("matter", "court", lambda data: b"signed", store)
        for message, answer in exchanges:
            notary.note(Received("party 1", message, b"", {}, ()), Packet(answer))
        return notary

    def asking(sha256):
        return m.AskSignature(5, m.Statement([7], [False], sealed_digest([7], lambda _: sha256)))

    store, read, other = Transient(), b"r" * 32, b"o" * 32
    review = m.AskReview([7]), m.Review([False])
    for _ in range(2):
        notary_after((m.Sealed([7], read, "requester"), m.Done()))
        assert len(store) == 1
    with pytest.raises(PeerFault, match="a second document for one row"):
        notary_after((m.Sealed([7], other, "requester"), m.Done()))
    with pytest.raises(PeerFault, match="something other than it said"):
        notary_after(review).sign(asking(other), "party 1")
    notary = notary_after(review)
    assert notary.sign(asking(read), "party 1").message == m.Signature(b"signed")
    with pytest.raises(PeerFault, match="something other than it said"):
        notary.sign(asking(read), "party 1")
