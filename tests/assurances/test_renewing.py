"""A renewal, against a party or a requester who lies about the matter before it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from staging import Tampering, corpus_of, corpus_of_texts, judge, producing, stage

from launch.reporting.summary import verdict
from protocol.clients.producer import EarlierMatters
from protocol.clients.reader import Court, Seen
from protocol.clients.requester import Requester
from protocol.messaging import messages as m
from protocol.messaging.privilege import Ruling
from protocol.messaging.wire import Packet
from protocol.policies.audit import Audit
from protocol.policies.renewal import Past
from protocol.sealing import identity

CORPUS, TRUTH = corpus_of(np.arange(40)[:, None]), np.arange(40) >= 35
NAMES = [identity(one.id, one.content) for one in map(CORPUS.document, range(40))]


def keys(documents):
    return {" ".join(one.id for one in documents)}


def renewed(pasts, listed=(), released=None, batches=None, cap=None, wrap=lambda one: one):
    producer, requester = producing(CORPUS, TRUTH), Requester(judge(TRUTH))
    producer.before = EarlierMatters({name: at for at, name in enumerate(NAMES)}, released, keys)
    requester.seen = Seen([NAMES[at] for at in listed], [], batches or {})
    terms = Audit(sample=40 if cap else 0, depth=0, cap=cap)
    return stage(wrap(producer), TRUTH, "mpc", requester, terms=terms, pasts=pasts)


@pytest.mark.parametrize(
    ("samples", "charged"),
    [((0, 0, 0), 0), ((0, 0, None), 0), ((0, 1, None), 1), ((0, None, None), 1), ((0, 0, 99), 1)],
)
def test_a_party_cannot_hide_that_a_sample_was_drawn(samples, charged):
    pasts = [None if one is None else Past(one) for one in samples]
    assert renewed(pasts).result.audit.earlier_samples == charged


def test_a_requester_gets_nothing_by_listing_a_document_that_he_never_had():
    matter = renewed([Past(0, 2)] * 3, [3, 4], {NAMES[3], NAMES[7]})
    assert matter.disclosed == {3, 7, *range(35, 40)}
    assert matter.result.renewal["lost"] == 1


def test_nor_can_he_and_a_party_make_the_list_longer_than_what_he_was_sent():
    matter = partial(renewed, [Past(0, 2), Past(0, 2), Past(0, 40)])
    assert matter([3, 4]).disclosed == {3, 4, *range(35, 40)}
    greedy = matter([3, 4, 5])
    assert "lists more documents than the parties remember" in str(greedy.endings["producer"])
    assert not greedy.disclosed


@pytest.mark.parametrize(
    "released", [set(), None], ids=["the producer's list", "an earlier release"]
)
def test_nor_by_hashing_a_guess_at_every_row(released):
    pasts = [Past(0, 0, 40), Past(0, 0, 40), Past(0, 40, 40, [], [[at] for at in range(40)])]
    matter = renewed(pasts, released=released, batches={str(at): 1 for at in range(40)})
    assert matter.disclosed == (set() if released is None else set(range(35, 40)))


def test_a_party_that_understates_what_was_sent_gets_nobody_blamed():
    matter = renewed([Past(0, 2), Past(0, 0), None], [3, 4], {NAMES[3], NAMES[4]})
    assert (matter.outcome, {3, 4} <= matter.disclosed) == ("audited", True)


def test_a_producer_cannot_drop_what_was_shown_in_silence():
    def forgetting(producer):
        return Tampering(producer, m.AskCarried, lambda *_: Packet(m.Carried()))

    result = renewed([Past(0, 2)] * 3, [3, 4], set(), wrap=forgetting).result
    assert "NOT CARRIED OVER: 2 documents" in verdict(result)["Renewal"]


@pytest.mark.parametrize("released", [set(NAMES[:9]), None], ids=["the producer's list", "none"])
def test_a_requester_who_lists_nothing_does_not_get_the_cap_anew(released):
    matter = renewed([Past(0, 9)] * 3, released=released, cap=15)
    assert len(matter.disclosed) == (15 if released else 6)
    assert not released or set(range(9)) <= matter.disclosed


def test_one_party_cannot_send_marked_documents_to_the_court():
    corpus = replace(corpus_of_texts([f"lunch soup n{at}" for at in range(40)]), privileged=[1, 2])
    court = Court(judge(TRUTH), lambda held: [Ruling(False, False)] * len(held))
    pasts = [Past(0, 0, 40), Past(0, 0, 40), Past(0, 0, 40, [list(range(40))])]
    matter = stage(
        producing(corpus, TRUTH), TRUTH, terms=Audit(sample=0, depth=0), court=court, pasts=pasts
    )
    assert (matter.result.privilege_log, matter.disclosed) == ([], set(range(35, 40)))
