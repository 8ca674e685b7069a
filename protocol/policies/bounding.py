"""What the policies that bound recall have in common: terms, the bound, and words for it."""

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING

import msgspec

from plaintext_ref.recall_bound import Ledger
from protocol.errors import BadInput
from protocol.messaging import messages as m
from protocol.policies.assurance import RANKED, Assurance, Examined, Misses, recall_of
from protocol.policies.examination import QUESTIONS, percent
from protocol.policies.policy import Account, Evidence, Headline, Policy, count_of_documents


class Bounding(Policy, frozen=True):
    """It needs no labels to be separable."""

    if TYPE_CHECKING:  # each policy has these among its terms, in an order of its own

        @property
        def confidence(self) -> float: ...

        @property
        def rehearsal_seed(self) -> int | None: ...

    questions = QUESTIONS
    blank_labels = True
    samples_textless = True
    proves_on_features = False
    dimensions = 256

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0.5 <= self.confidence < 1:
            raise BadInput(f"the confidence is at least 0.5 and below 1, not {self.confidence}")
        if not 0 <= (self.seed or 0) < 1 << 63:
            raise BadInput("the seed is a whole number from 0 to 2^63 - 1")

    @property
    def seed(self) -> int | None:
        return self.rehearsal_seed

    def missed_at_most(self, ledger: Ledger) -> int:
        """How many responsive documents may be among the unexamined."""
        raise NotImplementedError

    def examined(self, evidence: Evidence) -> tuple[Examined, list[m.Decision]]:
        return msgspec.convert(evidence.closing.audit, Examined), evidence.closing.decisions

    def assess(self, evidence: Evidence) -> Assurance:
        record, decisions = self.examined(evidence)
        settled, received = {one.row: one.settled for one in decisions}, evidence.received
        misses = Misses.of({one.row: one for one in decisions}.values())
        spotted = misses.spotted(self.confidence, getattr(self, "in_camera", False))
        is_measured = record.earlier_samples is not None
        ledger = record.ledger(settled, self.confidence, spotted if is_measured else Fraction(1))
        steps = [
            {
                "step": stage.kind,
                "examined": len(labels := [settled[row] for row in stage.rows]),
                "shown": sum(row in received for row in stage.rows),
                "found": labels.count(True),
                "undecided": labels.count(None),
                "labelled_by_producer": stage.her_review,
            }
            for stage in record.stages
        ]
        counted = {row: settled[row] for stage in record.stages for row in stage.rows}
        log = [line for line in evidence.privilege_log if line.upheld]
        kept_back = [counted[row] for row in counted.keys() - received - {one.row for one in log}]
        shut = evidence.textless.intersection(evidence.closing.verdict.get("unopened", ()))
        held = [row for row in counted if counted[row] and row in received and row not in shut]
        copies, near_copies = _copies_among(evidence, held)
        privileged, past_the_cap = sum(line.responsive for line in log), kept_back.count(True)
        missed = self.missed_at_most(ledger) + record.unread + kept_back.count(None) + past_the_cap
        delivered, withheld = len(held) - copies, missed + privileged
        ranked, draws = [step for step in steps if step["step"] in RANKED], ledger.draws
        return Assurance(
            recall_at_least=recall_of(delivered, withheld),
            confidence=self.confidence,
            withheld_at_most=withheld,
            responsive=delivered,
            depth=record.depth,
            rankings=len(ranked),
            ranked=_total(ranked, "examined"),
            found_by_ranking=_total(ranked, "found"),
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
            ranked_undecided=_total(ranked, "undecided"),
            unjudged=[*counted.values()].count(None),
            unread=record.unread,
            set_aside=len(evidence.closing.set_aside),
            known_and_capped=max(record.claimed - len(record.stages[0].rows), 0) + past_the_cap,
            clawed_back=sum(line.clawed_back is not None for line in log),
            requester_missed=misses.missed,
            requester_tested=misses.tested,
            reread=len(record.reread),
            earlier_samples=record.earlier_samples or 0,
            steps=steps,
        )

    def headline(self, account: Account) -> Headline:
        found = account.delivered + account.privileged
        return Headline(found, account.delivered, account.privileged, account.bound.missed_at_most)

    def assumptions(self, common: list[str]) -> list[str]:
        once = (
            "The sides did not start afresh after seeing a sample. A matter that stops must be "
            "renewed, which charges for that sample."
        )
        return [*common, once]


def _total(steps: Iterable[dict], name: str) -> int:
    return sum(step[name] for step in steps)


def _copies_among(evidence: Evidence, rows: Iterable[int]) -> tuple[int, int]:
    """How many of these received rows are copies, and how many others near copies."""
    from protocol.documents.copies import count_copies  # with the readers of every format

    held, rule = (evidence.received[row] for row in rows), evidence.featuriser
    return count_copies(held, lambda one: rule.features([one]).tobytes())


def outcome_line(account: Account) -> str:
    audit: Assurance = account.bound
    counting = f", counting all {audit.unread:,} that nobody could read" if audit.unread else ""
    return (
        f"Possibly missed: at most {audit.missed_at_most:,}{counting}, with "
        f"{100 * audit.confidence:g}% confidence. So the requester holds at least "
        f"{percent(audit.recall_at_least)} of the responsive documents that were deposited"
        f"{outside_containers(account)}."
    )


def outside_containers(account: Account) -> str:
    return " outside the containers that stayed shut" if account.unopened else ""


def remarks(account: Account) -> dict[str, str]:
    from protocol.documents.copies import NEAR

    audit: Assurance = account.bound
    lines = {
        "Unit": "The bound counts documents. A message with its attachments is one, and so is a "
        "file or a table's row. Equal documents count once.",
        "Reviewers": _reviewers_line(audit),
    }
    if audit.set_aside:
        lines["Set aside"] = (
            f"{count_of_documents(audit.set_aside)} were shown, and are not responsive. The "
            "production leaves them out, and the record has their hashes."
        )
    if audit.capped:
        lines["Capped"] = "The agreed cap kept back documents that the policy called for."
    if audit.copies:
        lines["Copies"] = (
            f"Of the delivered, {audit.copies:,} equal another, so the bound counts "
            f"{audit.responsive:,}."
        )
    if audit.near_copies:
        lines["Near copies"] = (
            f"{audit.near_copies:,} of the delivered share {NEAR:.0%} of their wording with "
            "another. If each such group counts once, the bound is "
            f"{percent(audit.recall_without_near_copies)}."
        )
    if audit.unlabelled:
        lines["Unlabelled"] = (
            f"The producer says that she has not reviewed {count_of_documents(audit.unlabelled)}."
        )
    if (drawable := account.textless_withheld - audit.unread) > 0:
        lines["No text"] = (
            f"{count_of_documents(drawable)} that the producer lists as having no usable "
            "text are withheld unseen. No ranking can find those, so only the random sample "
            "covers them. The court examined any that it drew."
        )
    return lines


def _reviewers_line(audit: Assurance) -> str:
    if not audit.requester_tested:
        return "No responsive document of the producer's choosing tested the requester's review."
    line = (
        f"The requester missed {audit.requester_missed:,} of {audit.requester_tested:,} responsive "
        "documents that the producer or the court found."
    )
    if audit.reread:
        line += f" The court read again {count_of_documents(audit.reread)} that he had cleared."
    return line


def undecided(count: int) -> str:
    return f", with {count:,} left undecided" if count else ""
