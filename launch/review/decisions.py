"""What a person says of a document, and whether it answers a later question about it."""

import hashlib
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import msgspec

from protocol.documents.redaction import PrivilegeClaim

Task = Literal["label", "screen", "review", "dispute", "examine", "privilege"]


@dataclass(frozen=True)
class Answer:
    responsive: bool | None = None
    upheld: bool | None = None
    """In a screening: whether the producer claims privilege."""
    note: str = ""
    claim: PrivilegeClaim | None = None

    def decides(self, task: Task) -> bool:
        return all(getattr(self, name) is not None for name in needs(task))


class Change(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is unset stays as it is, and None takes a decision back."""

    responsive: bool | msgspec.UnsetType | None = msgspec.UNSET
    upheld: bool | msgspec.UnsetType | None = msgspec.UNSET
    note: str | msgspec.UnsetType = msgspec.UNSET
    claim: PrivilegeClaim | msgspec.UnsetType = msgspec.UNSET
    seen: Answer | None = None
    """What a page showed when the change was made."""


class Earlier(NamedTuple):
    """An answer in an earlier batch."""

    answer: Answer
    is_submitted: bool
    digest: bytes | None
    """Of the claim that the document came with then. States 1 and 2 did not always keep it."""


def needs(task: Task) -> list[str]:
    return {"screen": ["upheld"], "privilege": ["responsive", "upheld"]}.get(task, ["responsive"])


def alike(task: Task) -> tuple[Task, ...]:
    """The tasks that put the same question."""
    return ("dispute", "examine") if task in ("dispute", "examine") else (task,)


def digest_of(task: Task, content: bytes, claim: PrivilegeClaim | None) -> bytes:
    """Of what a claim covers. Without the content, it confirms no guess at a passage."""
    if task != "privilege" and claim is None:
        return b""
    claim = claim or PrivilegeClaim()
    said = [content, sorted(set(claim.passages)), sorted(set(claim.attachments))]
    return hashlib.sha256(msgspec.msgpack.encode(said)).digest()


def standing(
    task: Task,
    history: list[Earlier],
    claim: PrivilegeClaim | None,
    digest: bytes,
    may_abstain: bool,
) -> Answer | None:
    """The submitted answer that still holds, if any. `history` has the latest first."""
    for answer, is_submitted, then in history:
        if task == "screen":  # only the last word counts, as it may take a release back
            is_kept = (
                answer.upheld and answer.claim and (then == digest or _covers(answer.claim, claim))
            )
            is_released = answer.upheld is False and claim is None
            return answer if is_submitted and (is_kept or is_released) else None
        is_same = task != "privilege" or then == digest
        if is_submitted and is_same and (may_abstain or answer.decides(task)):
            return answer
    return None


def begun(
    task: Task, history: list[Earlier], claim: PrivilegeClaim | None, digest: bytes
) -> Answer:
    """What is filled in when a document is asked about."""
    last, _, then = history[0] if history else Earlier(Answer(), False, None)
    if task == "privilege":
        return replace(last, upheld=last.upheld if then == digest else None, claim=claim)
    if task != "screen" or claim is None or (then == digest and last.claim):
        return last
    if not last.claim or last.claim == PrivilegeClaim():
        return replace(last, upheld=True, claim=claim)
    both = last.claim, claim
    is_partial = claim.is_partial and (last.claim.is_partial or not last.upheld)
    joined = PrivilegeClaim(
        last.claim.basis or claim.basis,
        last.claim.description or claim.description,
        tuple(dict.fromkeys(passage for one in both for passage in one.passages if is_partial)),
        tuple(dict.fromkeys(file for one in both for file in one.attachments if is_partial)),
    )
    return replace(last, upheld=True, claim=joined)


def _covers(claim: PrivilegeClaim, other: PrivilegeClaim | None) -> bool:
    if other is None or not claim.is_partial:
        return True
    has_passages = set(other.passages) <= set(claim.passages)
    return other.is_partial and has_passages and set(other.attachments) <= set(claim.attachments)
