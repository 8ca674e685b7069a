"""The recall policy: its terms, the bound that its record gives, and its outcome in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
import numpy as np

from plaintext_ref.recall_bound import Ledger, may_be_missed
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.messaging import messages as m
from protocol.policies.bounding import (
    Assurance,
    Bounding,
    copies_among,
    outcome_line,
    percent,
    recall_of,
    remarks,
    undecided,
)
from protocol.policies.policy import Account, Evidence, count_of_documents
from protocol.policies.proceedings import Proceedings
from protocol.policies.pursuit import AskDistinct, AskHerReview, AskStatistics, Pursuit, Stage
from protocol.progress import Progress

DEAR = 0.25
"""A proof is called dear if it takes a look at more than this share of the other documents."""

_STEPS = {
    "claimed": "the producer's own picks",
    "learn": "her review of the ranking",
    "probe": "the probe",
    "chase": "the chase",
    "sample": "the random sample",
}


class RecallRecord(msgspec.Struct, frozen=True):
    """With the decisions, all that the bound follows from."""

    documents: m.Count
    stages: list[Stage]
    unlabelled: m.Count
    capped: bool
    claimed: m.Count = 0
    """How many she called responsive at the start."""
    distinct: m.Count = 0
    """Of the delivered, by her count."""


@dataclass(frozen=True)
class RecallAssurance(Assurance):
    target: float = 0
    reached: bool = False
    in_camera: bool = False
    unjudged: int = 0
    """Examined documents that even the court left undecided."""
    set_aside: int = 0
    """Shown only for checking, and settled as not responsive. The production leaves them out."""
    known_and_capped: int = 0
    """Called responsive by the producer or the court, and kept back by the cap."""
    miscounted: bool = False
    """Whether she counted fewer copies than there are, which stops a matter early."""
    clawed_back: int = 0
    steps: list[dict[str, Any]] = field(default_factory=list)


class Recall(Bounding, frozen=True, tag="recall"):
    recall: float = 0.8
    confidence: float = 0.95
    in_camera: bool = False
    """Whether the court examines what is called for only as a check."""
    request: str | None = None
    rehearsal_seed: int | None = None
    request_features: list[int] | None = None

    questions = (AskStatistics, AskHerReview, AskDistinct)
    reviews_blanks = True
    samples_textless = True
    needs_range = False
    dimensions = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.recall <= 1:
            raise BadInput(f"the recall is a fraction above 0 and up to 1, not {self.recall}")

    @classmethod
    def of(cls, options: Mapping[str, Any], documents: int | None = None) -> Self:
        return super().of({**options, "rehearsal_seed": options.get("seed")})

    def play(self, matter: Proceedings) -> m.Closing:
        terms = self.recall, self.confidence, self.in_camera, self.request_row(matter)
        capped = (pursuit := Pursuit(matter, *terms)).run()
        said = pursuit.unlabelled, capped, len(pursuit.claimed), pursuit.delivered
        record = RecallRecord(matter.offer.documents, pursuit.stages, *said)
        aside = _only_checked(record, matter.decisions) & matter.disclosed - matter.upheld.keys()
        return matter.close("audited", audit=record, set_aside=aside)

    def set_aside(self, closing: m.Closing) -> set[int]:
        record = msgspec.convert(closing.audit, RecallRecord)
        return _only_checked(record, closing.decisions).intersection(closing.disclosed)

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        claimed = int((labels == 1).sum())
        others = len(labels) - claimed
        allowed = may_be_missed(claimed, 0, self.recall)
        drawn = Ledger(others, self.confidence).draws_to_prove(allowed)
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
        record = msgspec.convert(evidence.closing.audit, RecallRecord)
        settled = {one.row: one.settled for one in evidence.closing.decisions}
        ledger, steps = Ledger(record.documents, self.confidence), list[dict[str, Any]]()
        for stage in record.stages:
            stage.enter(ledger, labels := [settled[row] for row in stage.rows])
            steps.append(
                {
                    "step": stage.kind,
                    "examined": len(labels),
                    "shown": sum(row in evidence.received for row in stage.rows),
                    "found": labels.count(True),
                    "undecided": labels.count(None),
                    "labelled_by_producer": stage.her_review,
                }
            )
        upheld = {line.row for line in evidence.privilege_log if line.upheld}
        unseen = settled.keys() - evidence.received.keys() - upheld
        kept_back = [settled[row] for row in unseen]
        clawed_back = sum(line.clawed_back is not None for line in evidence.privilege_log)
        held = [row for row, label in settled.items() if label and row in evidence.received]
        copies, near_copies = copies_among(evidence, held)
        privileged = sum(line.upheld and line.responsive for line in evidence.privilege_log)
        past_the_cap = kept_back.count(True)
        missed = ledger.missed_at_most() + kept_back.count(None) + past_the_cap
        delivered, withheld = len(held) - copies, missed + privileged
        ranked = [step for step in steps if step["step"] in ("probe", "chase")]
        draws = ledger.draws
        return RecallAssurance(
            recall_at_least=recall_of(delivered, withheld),
            confidence=self.confidence,
            withheld_at_most=withheld,
            responsive=delivered,
            depth=0,
            rankings=len(ranked),
            ranked=sum(step["examined"] for step in ranked),
            found_by_ranking=sum(step["found"] for step in ranked),
            population=draws[0].unexamined if draws else ledger.unexamined,
            sample=len(draws),
            sample_hits=sum(draw.hit for draw in draws),
            unlabelled=record.unlabelled,
            privileged=privileged,
            missed_at_most=missed,
            copies=copies,
            near_copies=near_copies,
            recall_without_near_copies=recall_of(delivered - near_copies, withheld),
            capped=record.capped or past_the_cap > 0,
            target=self.recall,
            reached=withheld <= may_be_missed(delivered, 0, self.recall),
            in_camera=self.in_camera,
            unjudged=[*settled.values()].count(None),
            set_aside=len(self.set_aside(evidence.closing)),
            known_and_capped=record.claimed - len(record.stages[0].rows) + past_the_cap,
            miscounted=record.distinct > delivered + clawed_back,
            clawed_back=clawed_back,
            ranked_undecided=sum(step["undecided"] for step in ranked),
            steps=steps,
        )

    def paragraphs(self, account: Account) -> dict[str, str]:
        audit: RecallAssurance = account.bound
        goal = f"agreed recall of {percent(audit.target)}"
        lines = {
            "Outcome": outcome_line(audit),
            "Target": f"The {goal} is proved{_but_for_near_copies(audit)}."
            if audit.reached
            else f"THE {goal.upper()} IS NOT PROVED: {_why_not(audit)}.",
            "Basis": "That bound holds whatever the producer's labels. It comes from "
            f"{audit.sample:,} random draws among the {audit.population:,} documents that were "
            f"left, of which {audit.sample_hits:,} were responsive or could not be judged.",
            "Steps": f"{_steps_line(audit.steps)}. Only the sample proves anything.",
        }
        if audit.in_camera:
            lines["In camera"] = "The court did the checking, and passed on what was responsive."
        if audit.set_aside:
            lines["Set aside"] = (
                f"{audit.set_aside:,} documents were shown only for checking, and are not "
                "responsive. The production leaves them out, and the record has their hashes."
            )
        if account.textless_withheld:
            lines["No text"] = (
                f"{account.textless_withheld:,} documents that the producer lists as having no "
                "usable text are withheld unseen. No ranking can find those, so only the random "
                "sample covers them. The court examined any that it drew."
            )
        return lines | remarks(audit)


def _only_checked(record: RecallRecord, decisions: list[m.Decision]) -> set[int]:
    checks = (stage for stage in record.stages if stage.kind not in ("claimed", "learn"))
    cleared = {one.row for one in decisions if one.settled is False}
    return cleared.intersection(row for stage in checks for row in stage.rows)


def _but_for_near_copies(audit: RecallAssurance) -> str:
    apart = (
        f", counting near copies apart; without them, {percent(audit.recall_without_near_copies)}"
    )
    return apart * (audit.recall_without_near_copies < audit.target)


def _why_not(audit: RecallAssurance) -> str:
    known = f", with {audit.known_and_capped:,} known as responsive still withheld"
    reasons = {
        "the matter stopped on a false count of copies by the producer": audit.miscounted,
        f"the cap stopped the matter{known * bool(audit.known_and_capped)}": audit.capped,
        f"even the court left {count_of_documents(audit.unjudged)} undecided": audit.unjudged,
        f"the court has since let the producer claw back {audit.clawed_back:,}": audit.clawed_back,
        f"privilege keeps back {audit.privileged:,} of the responsive": audit.privileged
        > may_be_missed(audit.responsive, 0, audit.target),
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
