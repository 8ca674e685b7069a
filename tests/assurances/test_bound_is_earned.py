"""Ways in which a recall could be certified that is false, and counts that must add up."""

import json
from dataclasses import replace
from fractions import Fraction

import msgspec
import numpy as np
import pytest
from cheats import with_party
from recall.test_committee import CORPUS, LABELS, TRUTH, by_truth, hiding_matter, played
from staging import Tampering, corpus_of, producing, stage

from launch import api
from launch.matter.strategies import Strategies
from launch.policy import RecallPolicy
from launch.reporting.summary import verdict
from launch.session.status import signed_steps
from protocol.bounds.recall import confidence_of_attempt
from protocol.clients.requester import Requester
from protocol.documents.readers.built import placeholder
from protocol.errors import PeerFault
from protocol.features.corpus import text_corpus
from protocol.messaging import messages as m
from protocol.messaging.memory import Transient
from protocol.messaging.wire import Packet
from protocol.policies.audit import Audit
from protocol.policies.recall import Recall
from protocol.sealing import Document

FIRE = [f"fire smoke alarm floor{at % 2} n{at}" for at in range(30)]
LUNCH = [f"lunch soup menu day{at % 5} room{at % 7} n{at}" for at in range(30, 200)]


def texts(some, start=0):
    return [Document(str(at), text.encode(), "text") for at, text in enumerate(some, start)]


NOTES = [placeholder(str(200 + at), 10**9 + at, "text", b"") for at in range(30)]


@pytest.mark.parametrize("policy", ["recall", "audit", "strict"])
def test_an_oversized_document_is_never_delivered_and_always_possibly_missed(policy):
    labels = [1] * 30 + [0] * 170 + [1] * 30
    documents = [*texts(FIRE + LUNCH), *NOTES]
    result = api.run_documents(documents, labels, policy=policy, engine="plaintext", dimensions=16)
    assert max(map(int, result.disclosed)) < 200
    assert (result.headline.delivered, result.oversized) == (30, 30)
    assert result.headline.possibly_missed >= 30
    assert policy == "strict" or result.audit.recall_at_least <= 0.5


@pytest.mark.parametrize("terms", [Recall(), Audit(sample=5)], ids=["recall", "audit"])
def test_a_producer_who_passes_a_note_off_as_a_document_is_named(terms):
    documents = [*texts(FIRE + LUNCH), NOTES[0]]
    corpus = replace(text_corpus(documents, [*FIRE, *LUNCH, ""], 4), oversized=[])
    truth = [True] * 30 + [False] * 170 + [True]
    matter = stage(producing(corpus, truth), truth, "plaintext", terms=terms)
    matter.assert_refused("producer", "a note that stands for a document")


@pytest.mark.parametrize("label", ["0", "1"])
def test_a_container_that_stays_shut_is_outside_the_bound(disclose, tmp_path, label):
    (mail := tmp_path / "mail").mkdir()
    for at, text in enumerate(FIRE + LUNCH):
        (mail / f"{at}.txt").write_text(text)
    (mail / "old.7z").write_bytes(b"7z\xbc\xaf\x27\x1c" + bytes(range(256)) * 4)
    said = [f"{at}.txt,{int(at < 30)}" for at in range(200)]
    (tmp_path / "labels.csv").write_text("\n".join(["id,label", *said, f"old.7z,{label}"]))
    given = "--labels", tmp_path / "labels.csv", "--label", "label", "--engine", "plaintext"
    ended = disclose("run", mail, *given, "--out", tmp_path / "out")
    headline = " ".join(ended.out.partition("\nTarget")[0].split())
    assert "NOT COVERED: 1 of the files, with 1,030 bytes in all" in headline
    assert "outside the containers that stayed shut" in headline
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["unopened"], report["audit"]["responsive"]) == (1, 30)
    assert label == "0" or "old.7z" in report["disclosed"]
    assert disclose("verify", tmp_path / "out").status == 0


def missing(share, seed):
    """A reviewer who overlooks each responsive document with this chance."""
    overlooked = np.random.default_rng(seed).random(1000) < share
    return lambda ids, truth: [
        one and not overlooked[int(id_)] for id_, one in zip(ids, truth, strict=True)
    ]


@pytest.mark.parametrize(
    "terms", [Recall(), Audit(sample=100, depth=0.02)], ids=["recall", "audit"]
)
def test_where_each_side_misses_half_the_court_reads_what_was_cleared(terms):
    random = np.random.default_rng(0)
    values, truth = random.normal(size=(600, 2)), np.arange(600) < 150  # no ranking helps
    labels, blind = truth & (np.arange(600) % 2 == 0), missing(0.5, 1)

    def review(documents):
        ids = [one.id for one in documents]
        return blind(ids, truth[list(map(int, ids))].tolist())

    producer = producing(corpus_of(values), labels)
    result = stage(producer, truth, "plaintext", Requester(review), terms=terms).result
    audit = result.audit
    assert {one.document.id for one in result.production} == {
        id_ for id_ in result.disclosed if truth[int(id_)]
    }
    assert audit.recall_at_least <= audit.responsive / 150
    assert audit.reread > 0
    assert 0.3 < audit.requester_missed / audit.requester_tested < 0.7
    assert (
        f"missed {audit.requester_missed} of {audit.requester_tested}"
        in verdict(result)["Reviewers"]
    )


def test_a_few_misses_cost_a_few_more_draws_and_no_rereading_of_the_sample():
    values = np.random.default_rng(0).normal(size=(3000, 2))
    truth = np.arange(3000) < 60

    def audit(overlooked):
        def review(ids, truth):
            return [one and id_ not in overlooked for id_, one in zip(ids, truth, strict=True)]

        policy, careless = RecallPolicy(seed=1), Strategies(requester=review)
        return api.run(values, truth, policy=policy, engine="plaintext", strategies=careless).audit

    careful, careless = audit(()), audit(("1", "2"))
    assert (careful.requester_missed, careless.requester_missed) == (0, 2)
    assert careful.sample < careless.sample < 1.1 * careful.sample
    assert (careful.reread, careless.reread) == (0, careless.ranked)


def test_a_requester_who_denies_the_hits_of_a_ranking_is_found_out():
    """The requester admits only what the sample draws. The court then reads what it cleared."""
    turns = []

    def review(documents):
        is_probe = len(turns) == 1
        turns.append(documents)
        return [one and not is_probe for one in by_truth(TRUTH)(documents)]

    result = played(LABELS["hiding"], requester=Requester(review)).result
    denied = {one.id for one in turns[1] if TRUTH[int(one.id)]}
    assert denied
    assert denied <= {one.document.id for one in result.production}


def test_a_matter_and_all_its_renewals_share_one_chance_of_error():
    spent = [1 - confidence_of_attempt(0.95, earlier) for earlier in range(200)]
    assert Fraction(49, 1000) < sum(spent) < Fraction(1, 20)


def test_every_party_records_a_coin_before_any_can_see_it():
    """A party learns the coin, and then stops the matter before any sample is recorded."""
    memories, opened = [], []

    def peeking(party):
        toss = party.toss

        def tossed(what, *more):
            coin = toss(what, *more)
            if what == "coin for the sample":
                opened.append([has_drawn_step(one) for one in memories])
                raise PeerFault("party 2", "it stopped")
            return coin

        party.toss = tossed

    def has_drawn_step(memory):
        return any(step["kind"] == "coin" for step in signed_steps(memory))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("staging.Transient", lambda: memories.append(one := Transient()) or one)
        played(LABELS["honest"], "mpc", seed=None, crooked={"party 2": with_party(peeking)})
    assert opened == [[True] * 3]


@pytest.mark.parametrize("name", ["claims too much", "labels a few", "hiding"])
@pytest.mark.parametrize("cap", [None, 30])
def test_the_counts_add_up_and_nothing_cleared_is_produced(name, cap):
    result = played(LABELS[name], cap=cap).result
    counts, headline = result.counts, result.headline
    assert sum(vars(counts).values()) == result.documents
    assert counts.produced == counts.responsive == headline.delivered == len(result.production)
    assert all(TRUTH[int(one.document.id)] for one in result.production)
    assert counts.produced + counts.set_aside == len(result.disclosed)
    assert headline.delivered == result.audit.responsive + result.audit.copies
    labelled = sum(step["labelled_by_producer"] for step in result.audit.steps)
    assert result.audit.unlabelled == (LABELS[name] == -1).sum() - labelled


def test_in_camera_under_a_cap_opens_no_row_that_stays_withheld():
    for cap in range(22, 30):
        matter = played(LABELS["hiding"], in_camera=True, cap=cap)
        assert matter.trents[0]._opened.keys() <= matter.requester.documents.keys()


def test_no_reader_gets_features_that_were_fitted_on_the_collection():
    matter = hiding_matter()
    assert "features" not in {one.what for one in matter.trents[0].openings}
    for reader in (matter.requester, matter.court):
        assert msgspec.to_builtins(reader.offer.featuriser) == {"type": "words", "dimensions": 4}


def test_the_parties_pass_on_no_fitted_featuriser():
    def offering(producer):
        def fitted(question, answer):
            return Packet(msgspec.structs.replace(answer.message, featuriser=CORPUS.fitted))

        return Tampering(producer, m.AskOffer, fitted)

    matter = played(LABELS["honest"], wrap=offering)
    matter.assert_refused("producer", "fitted on documents")
    assert matter.requester.offer is None


def test_listing_readable_documents_as_unopened_keeps_none_from_the_sample():
    corpus = replace(CORPUS, unopened=list(range(22, 30)))
    assert played(LABELS["hiding"], corpus=corpus).disclosed == hiding_matter().disclosed


def test_a_privileged_container_is_allowed_for_before_the_matter_stops():
    corpus = replace(CORPUS, unopened=[30], privileged=[30])
    assert played(LABELS["honest"], corpus=corpus).result.audit.reached


def test_the_room_that_upheld_claims_leave_goes_to_the_producer_s_positives_first():
    matter = played(LABELS["honest"], corpus=replace(CORPUS, privileged=list(range(10))), cap=14)
    counts = matter.result.counts
    assert (counts.responsive, counts.set_aside) == (14, 0)
    assert counts.responsive + counts.privileged + counts.capped == TRUTH.sum()
