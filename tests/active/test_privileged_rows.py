"""A side can run a party, so a privileged document's features must stay on shares."""

from dataclasses import replace

import numpy as np
import pytest
from cheats import with_party
from staging import corpus_of_texts, judge, producing, stage
from three_parties import DEFAULT, PASSIVE

from protocol.clients.reader import Court
from protocol.messaging.privilege import Ruling
from protocol.policies.audit import Audit
from protocol.policies.discovery import Discovery
from protocol.policies.strict import Strict

TRUTH = np.arange(24) < 8
TEXTS = [
    f"{'fire alarm ' * (1 + at % 2) if hot else 'lunch soup'} n{at % 3} m{at % 4}"
    for at, hot in enumerate(TRUTH)
]
POLICIES = {
    "strict": Strict(),
    "oblivious": Strict(solver="oblivious"),
    "discovery": Discovery(sample=24),
    "audit": Audit(sample=24),
}


def played(terms, marked, labels):
    """Gives the matter, and whether the first document's features were opened to the parties."""
    # The solver's work grows steeply with the dimensions. What it opens is the same on any engine.
    dimensions, engine = (4, PASSIVE) if terms == POLICIES["oblivious"] else (8, DEFAULT)
    corpus, seen = replace(corpus_of_texts(TEXTS, dimensions=dimensions), privileged=marked), []
    assert (corpus.features == corpus.features[0]).all(1).sum() == 1

    def watch(party):
        reveal = party._reveal
        party._reveal = lambda secret: seen.append(value := reveal(secret)) or value

    court = Court(judge(TRUTH), lambda documents: [Ruling(True, True)] * len(documents))
    crooked = {"party 2": with_party(watch)}
    matter = stage(
        producing(corpus, labels), TRUTH, engine, terms=terms, court=court, crooked=crooked
    )
    return matter, any(corpus.features[0].tobytes() in value.tobytes() for value in seen)


@pytest.mark.parametrize(
    ("policy", "hidden"), [("strict", 0), *((policy, 1) for policy in POLICIES)]
)
@pytest.mark.slow_but("strict-*", "discovery-*", "audit-*")
def test_no_party_is_shown_its_features(policy, hidden):
    labels = TRUTH & (np.arange(24) != 7 if hidden else True)
    matter, opened = played(POLICIES[policy], [0], labels)
    assert not opened
    assert matter.result.headline.withheld_as_privileged == 1
    assert matter.disclosed & set(range(8)) == set(range(1, 8))
    assert len(matter.requester.features) == len(matter.disclosed)


def test_those_of_an_unmarked_document_are_seen():
    assert played(Strict(), [], TRUTH)[1]
