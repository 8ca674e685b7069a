"""A renewal, against a party or a requester who lies about the matter before it."""

from functools import partial

import numpy as np
import pytest
from staging import corpus_of, judge, producing, stage

from launch.review.desk import identity
from protocol.clients.producer import Before
from protocol.clients.reader import Seen
from protocol.clients.requester import Requester
from protocol.policies.audit import Audit
from protocol.policies.renewal import Past

CORPUS, TRUTH = corpus_of(np.arange(40)[:, None]), np.arange(40) >= 35
NAMES = [identity(one.id, one.content) for one in map(CORPUS.document, range(40))]


def renewed(pasts, listed=(), released=None, engine="mpc"):
    producer, requester = producing(CORPUS, TRUTH), Requester(judge(TRUTH))
    producer.before = Before({name: at for at, name in enumerate(NAMES)}, released)
    requester.seen = Seen([NAMES[at] for at in listed])
    return stage(producer, TRUTH, engine, requester, terms=Audit(0, 0), pasts=pasts)


@pytest.mark.parametrize(
    ("samples", "charged"),
    [((0, 0, 0), 0), ((0, 0, None), 0), ((0, 1, None), 1), ((0, None, None), 1), ((0, 0, 99), 1)],
)
def test_a_party_cannot_hide_that_a_sample_was_drawn(samples, charged):
    pasts = [None if one is None else Past(one) for one in samples]
    assert renewed(pasts).result.audit.earlier_samples == charged


def test_a_requester_gets_nothing_by_listing_a_document_that_he_never_had():
    matter = renewed([Past(0, 2)] * 3, [3, 4], {NAMES[3], NAMES[7]})
    assert matter.disclosed == {3, *range(35, 40)}
    assert matter.result.renewal["lost"] == 1


def test_nor_can_he_and_a_party_make_the_list_longer_than_what_he_was_sent():
    matter = partial(renewed, [Past(0, 2), Past(0, 2), Past(0, 40)])
    assert matter([3, 4]).disclosed == {3, 4, *range(35, 40)}
    greedy = matter([3, 4, 5])
    assert greedy.endings["producer"].role == "requester"
    assert not greedy.disclosed
