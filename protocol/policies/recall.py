"""The recall policy: its terms, the bound that its record gives, and its outcome in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plaintext_ref.recall_bound import Ledger, confidence_of_attempt, may_be_missed
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.messaging import messages as m
from protocol.policies.assurance import Assurance
from protocol.policies.bounding import (
    Bounding,
    outcome_line,
    outside_containers,
    remarks,
    undecided,
)
from protocol.policies.examination import percent
from protocol.policies.policy import Account, Evidence, count_of_documents
from protocol.policies.proceedings import Proceedings
from protocol.policies.pursuit import Pursuit
from protocol.progress import Progress

DEAR = 0.25
"""A proof is called dear if it takes a look at more than this share of the other documents."""

_STEPS = {
    "claimed": "the producer's own picks",
    "earlier": "what was examined before the renewal",
    "learn": "her review of the ranking",
    "probe": "the probe",
    "chase": "the chase",
    "sample": "the random sample",
}


@dataclass(frozen=True)
class RecallAssurance(Assurance):
    target: float = 0
    reached: bool = False
    in_camera: bool = False
    miscounted: bool = False
    """Whether she counted fewer copies than there are, which stops a matter early."""


class Recall(Bounding, frozen=True, tag="recall"):
    recall: float = 0.8
    confidence: float = 0.95
    in_camera: bool = False
    """Whether the court examines what is called for only as a check."""
    request: str | None = None
    rehearsal_seed: int | None = None
    request_features: list[int] | None = None
    """Only a matter file of format 2 has these, and they are part of its digest."""

    reviews_blanks = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.recall <= 1:
            raise BadInput(f"the recall is a fraction above 0 and up to 1, not {self.recall}")

    @classmethod
    def of(cls, options: Mapping[str, Any], documents: int | None = None) -> Self:
        return super().of({**options, "rehearsal_seed": options.get("seed")})

    def play(self, matter: Proceedings) -> m.Closing:
        return Pursuit(matter, self.recall, self.confidence, self.in_camera).run()

    def missed_at_most(self, ledger: Ledger) -> int:
        return ledger.missed_at_most()

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        claimed = int((labels == 1).sum())
        others = len(labels) - claimed
        allowed = may_be_missed(claimed, 0, self.recall)
        drawn = Ledger(others, confidence_of_attempt(self.confidence, 0)).draws_to_prove(allowed)
        reader = "the court" if self.in_camera else "the requester"
        outlook = (
            f"If nothing was missed, your {claimed:,} responsive documents will be disclosed, and "
            f"{reader} will check a short probe and about {drawn:,} of the {others:,} others."
        )
        if (labels == UNLABELLED).any():
            outlook += " You will be asked to label blank ones, and each one found lowers that."
        elif drawn > DEAR * others:
            outlook += " THE PROOF IS DEAR, because so few are responsive."
        return outlook, others == 0 or (drawn == others and not self.in_camera)

    def assess(self, evidence: Evidence) -> RecallAssurance:
        found, (record, _) = super().assess(evidence), self.examined(evidence)
        return RecallAssurance(
            **vars(found),
            target=self.recall,
            reached=found.withheld_at_most <= may_be_missed(found.responsive, 0, self.recall),
            in_camera=self.in_camera,
            miscounted=record.distinct > found.responsive + found.clawed_back,
        )

    def paragraphs(self, account: Account) -> dict[str, str]:
        audit: RecallAssurance = account.bound
        goal = f"agreed recall of {percent(audit.target)}"
        lines = {
            "Outcome": outcome_line(account),
            "Target": f"The {goal} is proved{outside_containers(account)}"
            f"{_but_for_near_copies(audit)}."
            if audit.reached
            else f"THE {goal.upper()} IS NOT PROVED: {_why_not(audit)}.",
            "Basis": "That bound holds whatever the producer's labels. It comes from "
            f"{audit.sample:,} random draws among the {audit.population:,} documents that were "
            f"left, of which {audit.sample_hits:,} were responsive or could not be judged.",
            "Steps": f"{_steps_line(audit.steps)}. Only the sample proves anything.",
        }
        if audit.in_camera:
            lines["In camera"] = "The court did the checking, and passed on what was responsive."
        return lines | remarks(account)


def _but_for_near_copies(audit: RecallAssurance) -> str:
    apart = (
        f", counting near copies apart; without them, {percent(audit.recall_without_near_copies)}"
    )
    return apart * (audit.recall_without_near_copies < audit.target)


def _why_not(audit: RecallAssurance) -> str:
    known = f", with {audit.known_and_capped:,} known as responsive still withheld"
    ruled_out = audit.privileged + audit.unread > may_be_missed(audit.responsive, 0, audit.target)
    reasons = {
        "the matter stopped on a false count of copies by the producer": audit.miscounted,
        f"the cap stopped the matter{known * bool(audit.known_and_capped)}": audit.capped,
        f"even the court left {count_of_documents(audit.unjudged)} undecided": audit.unjudged,
        f"the court has since let the producer claw back {audit.clawed_back:,}": audit.clawed_back,
        f"privilege keeps back {audit.privileged:,} of the responsive": ruled_out
        and audit.privileged,
        f"{audit.unread:,} too large to deposit count as missed": ruled_out and audit.unread,
    }
    return ", and ".join(reason for reason, holds in reasons.items() if holds)


def _steps_line(steps: list[dict[str, Any]]) -> str:
    parts = []
    for kind, words in _STEPS.items():
        if its := [step for step in steps if step["step"] == kind]:
            counted = "labelled_by_producer" if kind == "learn" else "examined"
            found, of = (sum(step[name] for step in its) for name in ("found", counted))
            left = undecided(sum(step["undecided"] for step in its))
            parts.append(f"{found:,} of {of:,} in {words}{left}")
    return f"Responsive: {'; '.join(parts)}"
