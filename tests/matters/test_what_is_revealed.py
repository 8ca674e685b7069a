"""The parties' logs against the list in docs/research/security.md."""

import random

import numpy as np
import pytest
import torch
from staging import documented_openings, honest, stage

from protocol.trent.interface import Trent

VALUES, TRUTH = [[x, x * x % 5] for x in range(12)], [x > 7 for x in range(12)]
HIDING, INSEPARABLE = [x > 9 for x in range(12)], [x % 2 for x in range(12)]
REVIEWED = "features and labels of rows for review"


def rows_opened(trent, what, receiver):
    return sum(o.shape[0] for o in trent.openings if (o.what, o.receiver) == (what, receiver))


@pytest.mark.parametrize(
    ("labels", "outcome"),
    [(TRUTH, "verified"), (HIDING, "corrected"), (INSEPARABLE, "corrected")],
)
def test_only_the_disclosed_rows_and_the_verdicts_are_opened(labels, outcome):
    matter = stage(honest(VALUES, labels), TRUTH)
    assert matter.outcome == outcome
    decisions = matter.requester.closing.decisions
    disputed = sum(said.producer != said.requester for said in decisions)
    for trent in matter.trents:
        assert {o.what for o in trent.openings if o.receiver == "parties"} == {
            "coin for a check",
            "verdicts",
            REVIEWED,
            *["which rows are labelled responsive"] * (labels is INSEPARABLE),
        }
        assert rows_opened(trent, REVIEWED, "parties") == len(decisions)
        assert {o.receiver for o in trent.openings} <= {"parties", "requester", "court"}
        for reader, count in (("requester", len(matter.disclosed)), ("court", disputed)):
            assert {o.what for o in trent.openings if o.receiver == reader} <= {"keys", "features"}
            assert rows_opened(trent, "keys", reader) == count
            assert rows_opened(trent, "features", reader) == count


def test_the_log_names_what_the_docs_name():
    documented = documented_openings("Every strict matter")
    matter = stage(honest(VALUES, HIDING), TRUTH)
    assert {opening.what for opening in matter.trents[0].openings} == documented


def test_the_court_sees_only_disputed_documents():
    matter = stage(honest(VALUES, HIDING), TRUTH)
    shown = {int(document.id) for document in matter.court.documents.values()}
    assert shown
    assert shown <= {8, 9}
    assert not matter.court.closing.disclosed


def test_equal_seeds_give_other_shares_and_another_shuffle(monkeypatch):
    held, hold = [], Trent.hold_deposit

    def noting(trent, features, *rest):
        held.extend(features.addends)
        hold(trent, features, *rest)

    monkeypatch.setattr(Trent, "hold_deposit", noting)

    def run():
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        held.clear()
        producer = honest(VALUES, TRUTH)
        assert stage(producer, TRUTH).outcome == "verified"
        return producer.position.tolist(), set(np.ravel(held).tolist())

    (order, words), (other_order, other_words) = run(), run()
    assert len(words) == 3 * np.size(VALUES)
    assert order != other_order
    assert not words & other_words
