"""Multi-party discovery: Algorithm 3 of Dong, Hartline and Vijayaraghavan."""

from typing import get_args

import numpy as np
from msgspec import field

from protocol.clients.reader import Reader
from protocol.errors import BadInput, CapReached, PeerFault, Undecided
from protocol.features.corpus import Corpus
from protocol.messaging import messages as m
from protocol.messaging.wire import Packet
from protocol.policies.policy import CAPPED, Account, Policy
from protocol.policies.proceedings import Proceedings
from protocol.policies.strict import STOPPED, AskOverlooked, critical_points_protocol
from protocol.progress import Progress
from protocol.roles import COURT, PRODUCER, REQUESTER
from protocol.trent.interface import Check

_CLASSIFIED = ("verified", "corrected")
_UNSEARCHED = "THE REST OF THE CORPUS WAS NOT SEARCHED."
_STORIES = {
    "verified": "No label of the sample changed.",
    "corrected": "The court overturned some of the producer's labels, and the classifier was "
    "trained on the settled ones.",
    "not_separable": f"No classifier was found for the sample's labels. {_UNSEARCHED} "
    "None is needed to prove an agreed recall: label a few responsive documents, leave "
    "the rest blank, and use the recall policy. Or try a kernel.",
    "stopped": f"{STOPPED} {_UNSEARCHED} RESPONSIVE DOCUMENTS OF THE SAMPLE MAY BE WITHHELD TOO. "
    "The recall policy needs no such rule.",
    "one_class": f"By its reviewed documents the sample holds one class only, so no classifier can "
    f"be trained. {_UNSEARCHED} Try a larger sample.",
    "capped": f"{CAPPED} NOTHING OUTSIDE THE SAMPLE WAS PRODUCED.",
}


class Classifier(m.Message, frozen=True):
    """Secret: `classifier`."""


class AskClassifier(m.Question, frozen=True):
    rows: m.Rows
    settled: list[bool]

    asked_of = REQUESTER

    def answer(self, client: Reader) -> Packet:
        features = np.array([client.features[row] for row in self.rows])
        try:
            client.classifier = client.trainer(features, np.array(self.settled))
        except Undecided:
            return Packet(m.OverBudget())
        if client.classifier is None:
            return Packet(m.Inseparable())
        return Packet(Classifier(), {"classifier": client.classifier})


class AskCourtsClassifier(AskClassifier, frozen=True):
    asked_of = COURT


class _Sampling(Policy, frozen=True):
    """A matter file's digest covers these terms, and then the cap, even at their defaults.

    `omit_defaults` leaves in a default that comes from a factory.
    """

    sample: int
    check: Check = field(default_factory=lambda: "canonical")
    """What the classifier must be: the canonical SVM, or any that agrees with the labels."""


class Discovery(_Sampling, frozen=True, tag="discover", kw_only=True, omit_defaults=True):
    """The protocol on a sample, and the requester's classifier on the rest."""

    cap: int | None = field(default_factory=lambda: None)
    forfeit_all: bool = False
    """Whether inseparable labels disclose the whole sample, as in the paper, or stop the matter."""

    questions = (AskOverlooked, AskClassifier, AskCourtsClassifier)
    labels_on_request = True
    dimensions = 256  # with fewer, random directions lose too much for a classifier

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.check not in get_args(Check):
            raise BadInput(f"the check is 'canonical' or 'agreement', not {self.check!r}")
        if self.sample < 1:
            raise BadInput("a discovery needs a sample of at least 1 document")

    def play(self, matter: Proceedings) -> m.Closing:
        """The sample is drawn after the deposit, so that the producer cannot dress its rows."""
        if len(usable := matter.offer.with_text) < self.sample:
            raise PeerFault(
                PRODUCER, f"has {len(usable):,} usable documents, fewer than the sample"
            )
        try:
            outcome, produced = self._discover(matter, matter.draw(usable, self.sample))
        except CapReached:
            outcome, produced = "capped", _found_responsive(matter)
        return matter.close(outcome, produced, sample=self.sample)

    def _discover(self, matter: Proceedings, sample: m.Rows) -> tuple[m.Outcome, m.Rows]:
        forfeits = self.forfeit_all
        if (outcome := critical_points_protocol(matter, sample, forfeits)) == "stopped":
            return outcome, _found_responsive(matter)
        if outcome == "not_separable":
            matter.disclose(sample)  # the forfeit is the sample, never the corpus
        decided = {decision.row for decision in matter.decisions}
        if unsettled := sorted(matter.disclosed.intersection(sample) - decided):
            matter.settle(unsettled, matter.trent.claims(unsettled))

        labels = dict(sorted((one.row, bool(one.settled)) for one in matter.decisions))
        positives = _found_responsive(matter)
        if len(positives) in (0, len(labels)):
            return "one_class", positives
        with matter.journal.together():
            produced = self._classify(matter, list(labels), list(labels.values()))
        if produced is None:
            if outcome == "verified" and self.check == "canonical":
                raise PeerFault(
                    _trainer(matter), "calls labels inseparable that were proved separable"
                )
            return "not_separable" if forfeits or outcome == "verified" else "stopped", positives
        # Rows with no text all score alike, so their side of the classifier means nothing.
        produced = sorted(set(produced).intersection([*matter.readable, *positives]))
        matter.disclose(produced)
        changed = any(decision.settled != decision.producer for decision in matter.decisions)
        return "corrected" if changed else "verified", produced

    def _classify(self, matter: Proceedings, rows: m.Rows, settled: list[bool]) -> m.Rows | None:
        question: AskClassifier
        trainer, check = _trainer(matter), self.check
        if trainer == COURT:
            matter.lend_features(rows, COURT)
            question, check = AskCourtsClassifier(rows, settled), "agreement"
        else:
            matter.lend_features([row for row in rows if row in matter.upheld], REQUESTER)
            question = AskClassifier(rows, settled)
        answer = matter.trent.clients.ask(
            trainer, question, Classifier | m.Inseparable | m.OverBudget
        )
        if isinstance(answer.message, m.Inseparable):
            return None
        if isinstance(answer.message, m.OverBudget):
            raise Undecided(f"the {trainer} finds the sample's margin too thin for 64-bit scores")
        width = matter.offer.featuriser.dimensions + 1
        classifier = answer.secret(matter.trent.party, "classifier", (width,))
        return matter.trent.classify(classifier, rows, settled, check, trainer)

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        outlook = f"Up to {self.sample:,} sampled documents will be disclosed, and all that the "
        return f"{outlook}requester's classifier then picks.", self.sample >= len(labels)

    def title(self, outcome: str, textless_withheld: int = 0) -> str:
        return f"sample {outcome}, the rest unproved" if outcome in _CLASSIFIED else outcome

    def paragraphs(self, account: Account) -> dict[str, str]:
        verified = (
            f"The classifier passed its check. {account.conditions}, every responsive one of "
            f"the {account.sample:,} sampled documents was found"
            f"{', unless its responsive part gave no text' * bool(account.partly_read)}."
        )
        return _paragraphs(account, _STORIES[account.outcome], {"Verified": verified})


class SingleParty(Policy, frozen=True):
    """The words for Algorithm 2, in which one party does everything and nothing is checked."""

    def title(self, outcome: str, textless_withheld: int = 0) -> str:
        return "classified, and nothing verified" if outcome in _CLASSIFIED else outcome

    def paragraphs(self, account: Account) -> dict[str, str]:
        stories = _STORIES | {"verified": "One side labelled the sample and trained on it."}
        return _paragraphs(account, stories[account.outcome], {})


def _found_responsive(matter: Proceedings) -> m.Rows:
    return sorted({one.row for one in matter.decisions if one.settled})


def _trainer(matter: Proceedings) -> str:
    """A classifier shows the rows that it rests on, so one with a privileged row stays secret.

    The court, which has read that document, then trains the canonical one.
    """
    return COURT if matter.upheld else REQUESTER


def _paragraphs(account: Account, story: str, verified: dict[str, str]) -> dict[str, str]:
    outcome = {
        "Outcome": f"Possibly missed: any of the {account.unseen:,} that nobody saw. {story}"
    }
    caveat = {
        "Not verified": "Outside the sample nothing is proved: a responsive document that the "
        "classifier misses stays withheld."
    }
    return outcome | verified | caveat if account.outcome in _CLASSIFIED else outcome
