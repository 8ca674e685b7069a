"""The audit: rank the producer's negatives, then sample what is left to bound the recall."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from mpc.budget import FEATURE_LIMIT
from plaintext_ref.audit import withheld_at_most
from protocol.errors import BadInput, PeerFault
from protocol.features.corpus import Corpus
from protocol.features.featuriser import Featuriser
from protocol.features.text import FromText
from protocol.messaging import messages as m
from protocol.policies.policy import Account, Evidence, Headline, Policy, forecast_of
from protocol.policies.proceedings import Proceedings
from protocol.progress import Progress
from protocol.roles import PRODUCER

MAX_SAMPLE = 5000
_USUAL_SAMPLE = 400


class AuditRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    depth: m.Count
    batches: list[m.Count]
    """How many decisions concern her positives, then each ranking. The rest are the sample's."""
    population: m.Count
    """How many rows the sample was drawn from."""
    confidence: float
    unlabelled: m.Count
    unread: m.Count = 0
    """How many withheld rows have no text, and so were left out of that population."""
    capped: bool = False
    """Whether the cap kept back anything that the audit called for."""


class Audit(Policy, frozen=True, tag="audit"):
    """It needs no labels to be separable."""

    sample: int
    depth: float = 0.05
    """How far down the ranking is shown, as a fraction of the rows that she does not claim."""
    confidence: float = 0.95
    request: str | None = None
    """A text that counts as a first positive."""
    rehearsal_seed: int | None = None
    request_features: list[int] | None = None
    """That text's row. It is agreed, so that no side can steer the ranking."""

    blank_labels = True
    caution = (
        "An audit opens sums to every party that can give away an unusual withheld document's "
        "features. A party that the requester runs can tell him."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.sample <= MAX_SAMPLE:
            raise BadInput(f"the audit's sample holds 0 to {MAX_SAMPLE:,} documents")
        if any(abs(value) >= FEATURE_LIMIT for value in self.request_features or ()):
            raise BadInput("a feature of the request is out of range")
        if not 0 <= self.depth <= 1:
            raise BadInput(f"the depth is a fraction from 0 to 1, not {self.depth}")
        if not 0.5 <= self.confidence < 1:
            raise BadInput(f"the confidence is at least 0.5 and below 1, not {self.confidence}")
        if not 0 <= (self.seed or 0) < 1 << 63:
            raise BadInput("the seed is a whole number from 0 to 2^63 - 1")

    @classmethod
    def of(cls, options: Mapping[str, Any], documents: int | None = None) -> Self:
        usual = min(_USUAL_SAMPLE, -(-documents // 10)) if documents else _USUAL_SAMPLE
        sample = usual if options.get("sample") is None else options["sample"]
        return super().of({**options, "sample": sample, "rehearsal_seed": options.get("seed")})

    @property
    def seed(self) -> int | None:
        return self.rehearsal_seed

    def with_request(self, request: str, featuriser: Featuriser) -> Self:
        row = featuriser.row_of(request) if isinstance(featuriser, FromText) else None
        return replace(self, request_features=row)

    def places(self, unclaimed: int) -> int:
        return math.ceil(round(self.depth * unclaimed, 6))

    def play(self, matter: Proceedings) -> m.Closing:
        request = None if self.request_features is None else np.array(self.request_features)
        if request is not None and len(request) != matter.offer.featuriser.dimensions:
            raise PeerFault(PRODUCER, "her featuriser does not fit the agreed request")
        claim = matter.ask_positives(list(range(matter.offer.documents)))
        readable = set(matter.readable)
        hers = dict.fromkeys(claim.unlabelled) | dict.fromkeys(claim.rows, True)
        depth = self.places(len(readable.difference(claim.rows)))

        def review(rows: m.Rows) -> list[bool | None]:
            matter.disclose(rows)
            return matter.settle(rows, [hers.get(row, False) for row in rows], may_abstain=True)

        def unshown() -> m.Rows:
            return sorted(readable - matter.disclosed)

        def top(places: int) -> m.Rows:
            if len(negatives := sorted(readable.difference(positives))) <= places or not unshown():
                return unshown()
            scoring = matter.rules.ranker.weigh(matter.trent, sorted(readable), positives, request)
            return matter.trent.top(*scoring, negatives, places, unshown())

        # Under a cap her positives come first, then room for the sample, and then the rankings.
        handed = claim.rows[: matter.room]
        capped, batches = len(handed) < len(claim.rows), [len(handed)]
        # A label of hers that nobody reviews stays as she gave it.
        settled = zip(handed, review(handed), strict=True)
        positives = [row for row, label in settled if label is not False and row in readable]
        while (matter.trent.unguarded(positives) or request is not None) and not capped:
            batch = top(depth)
            if matter.room < len(batch) + min(self.sample, len(unshown()) - len(batch)):
                places = matter.room - self.sample
                capped, batch = True, top(places) if places > 0 else []
            batches.append(len(batch))
            found = [row for row, label in zip(batch, review(batch), strict=True) if label]
            if not found:
                break
            positives = sorted(positives + found)

        rest = unshown()
        size = min(self.sample, len(rest))
        capped |= size > matter.room
        try:
            review(matter.draw(rest, min(size, matter.room)))
            unread = matter.offer.documents - len(readable | matter.disclosed)
            facts = len(rest), self.confidence, len(claim.unlabelled), unread, capped
            return matter.close("audited", audit=AuditRecord(depth, batches, *facts))
        except PeerFault as fault:
            reason = f"{fault.reason}, after the audit's sample was drawn"
            raise type(fault)(fault.role, reason, fault.witness, fault.hearsay) from None

    def forecast(self, corpus: Corpus, labels: np.ndarray, progress: Progress) -> tuple[str, bool]:
        others = int((labels[corpus.with_text] != 1).sum())
        shown = int((labels == 1).sum()) + min(others, self.places(others) + self.sample)
        return forecast_of(shown, labels)

    def assess(self, evidence: Evidence) -> "Assurance":
        from protocol.documents.copies import count_copies  # with the readers of every format

        # Under format 1 no court ruled where only the requester said yes, so that is no label.
        decisions = [
            replace(one, settled=None) if evidence.format_1 and one.unconfirmed else one
            for one in evidence.closing.decisions
        ]
        upheld = {line.row for line in evidence.privilege_log if line.upheld}
        held = (
            evidence.received[one.row] for one in decisions if one.settled and one.row not in upheld
        )
        copies = count_copies(held, lambda one: evidence.featuriser.features([one]).tobytes())
        record = msgspec.convert(evidence.closing.audit, AuditRecord)
        return assess(record, decisions, evidence.textless, upheld, *copies)

    def headline(self, account: Account) -> Headline:
        held, missed = account.bound.responsive, account.bound.missed_at_most
        return Headline(held + account.privileged, held, account.privileged, missed)

    def paragraphs(self, account: Account) -> dict[str, str]:
        from protocol.documents.copies import NEAR

        audit: Assurance = account.bound
        unread = 0 if account.format_1 else account.textless_withheld
        counting = f", counting all {unread:,} withheld with no usable text" * bool(unread)
        ranking = (
            f"Ranking the rest by likeness to the responsive ones called for {audit.ranked:,} "
            f"more, of which {audit.found_by_ranking:,} were responsive. It guarantees nothing, "
            "and the producer's labels influence it."
        )
        lines = {
            "Outcome": f"Possibly missed: at most {audit.missed_at_most:,}{counting}, with "
            f"{100 * audit.confidence:g}% confidence. So the requester holds at least "
            f"{_percent(audit.recall_at_least)} of the responsive documents that were deposited.",
            "Proved": "That bound, whatever the producer's labels. It comes from a random sample "
            f"of {audit.sample:,} of the {audit.population:,} documents that were left"
            f"{' and have text' * bool(unread)}, in which {audit.sample_hits:,} were responsive or "
            "could not be judged.",
            "Empirical": ranking if audit.ranked else "No ranking called for any document.",
        }
        if audit.capped:
            lines["Capped"] = "The agreed cap kept back documents that the audit called for."
        if audit.copies:
            lines["Copies"] = (
                f"{audit.copies:,} more responsive documents came that equal another. They "
                "count once."
            )
        if audit.near_copies:
            lines["Near copies"] = (
                f"{audit.near_copies:,} of the delivered share {NEAR:.0%} of their wording with "
                "another. If each such group counts once, the bound is "
                f"{_percent(audit.recall_without_near_copies)}."
            )
        if audit.unlabelled:
            lines["Unlabelled"] = (
                f"The producer says that she had not reviewed {audit.unlabelled:,} documents."
            )
        return lines

    def assumptions(self, common: list[str]) -> list[str]:
        once = "This audit was run once. Repeating it until it looks good voids the bound."
        return [*common, once]


@dataclass(frozen=True)
class Assurance:
    recall_at_least: float
    """The part of the responsive documents that he holds, with the stated confidence."""
    confidence: float
    withheld_at_most: int
    """Responsive documents, with the same confidence: the privileged ones, and those missed."""
    responsive: int
    """How many were received and settled as responsive. Equal documents count once."""
    depth: int
    rankings: int
    ranked: int
    """How many documents the rankings called for."""
    found_by_ranking: int
    population: int
    """How many documents the sample was drawn from."""
    sample: int
    sample_hits: int
    """Sampled documents that were not settled as not responsive."""
    unlabelled: int
    """How many documents the producer says that she had not reviewed."""
    privileged: int = 0
    """How many the court found responsive, and upheld as privileged."""
    missed_at_most: int = 0
    """The sample's bound, and every withheld document with no usable text."""
    copies: int = 0
    """How many further responsive documents were received that equal another."""
    near_copies: int = 0
    """How many of `responsive` are left out if each group of near copies counts once."""
    recall_without_near_copies: float = 0
    capped: bool = False


def assess(
    record: AuditRecord,
    decisions: list[m.Decision],
    textless: set[int],
    upheld: Collection[int] = (),
    copies: int = 0,
    near_copies: int = 0,
) -> Assurance:
    """Only a matter of format 1 samples `textless` rows. Nobody can vouch for those."""
    claimed, sampled = record.batches[0], sum(record.batches)
    ranked, sample = decisions[claimed:sampled], decisions[sampled:]
    hits = sum(one.settled is not False or one.row in textless for one in sample)
    missed = record.unread + withheld_at_most(
        record.population, len(sample), hits, record.confidence
    )
    found = [one.row for one in decisions if one.settled]
    privileged = sum(row in upheld for row in found)
    held, withheld = len(found) - privileged - copies, privileged + missed
    return Assurance(
        recall_at_least=_recall(held, withheld),
        confidence=record.confidence,
        withheld_at_most=withheld,
        responsive=held,
        depth=record.depth,
        rankings=len(record.batches) - 1,
        ranked=len(ranked),
        found_by_ranking=sum(bool(one.settled) for one in ranked),
        population=record.population,
        sample=len(sample),
        sample_hits=hits,
        unlabelled=record.unlabelled,
        privileged=privileged,
        missed_at_most=missed,
        copies=copies,
        near_copies=near_copies,
        recall_without_near_copies=_recall(held - near_copies, withheld),
        capped=record.capped,
    )


def _recall(held: int, withheld: int) -> float:
    return held / (held + withheld) if withheld else 1.0


def _percent(bound: float) -> str:
    return f"{math.floor(1000 * bound) / 10:g}%"  # a lower bound is never rounded up
