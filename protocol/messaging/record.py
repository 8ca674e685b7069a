"""The record of a matter: a hash chain of its steps, each signed by every party."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from protocol.errors import DisclosureError
from protocol.messaging.memory import Memory

FORMAT = 4
"""From 2, the verdict holds every fact that a headline rests on. 3 adds renewals.

From 4, the first step states the format, privileged documents count apart, each sample has its
coin, and the clients sign their labels and rulings.
"""
SIGNATURE_BYTES = 64
_DOMAIN = b"minimal-disclosure record 1\0"


class Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A link of the chain, whose first is `matter` and last `verdict`. Facts are JSON values."""

    kind: str
    facts: dict[str, Any]
    previous: str

    @property
    def digest(self) -> str:
        """What the parties sign, and what the next step names as `previous`."""
        return hashlib.sha256(_DOMAIN + msgspec.json.encode(self, order="sorted")).hexdigest()


class SignedMove(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One role's move in a direct matter: the very text that it signed, and its signature."""

    text: str
    signature: bytes


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """All the steps of a matter, with every party's signatures."""

    format: int
    steps: list[Step]
    signatures: list[list[bytes]]
    """For each party, its Ed25519 signature of each step."""
    moves: list[SignedMove] = []
    """A direct matter has no parties. Only these are stored, and its steps follow from them."""

    def as_stored(self) -> "Record":
        """Without whatever a verifier must work out for itself."""
        return Record(self.format, [], [], self.moves) if self.moves else self


class Recorder:
    """One party's chain. Each step is kept, with the party's signature, as it is taken."""

    def __init__(self, matter: str, key: Ed25519PrivateKey, memory: Memory) -> None:
        self.matter = matter
        self.steps: list[Step] = []
        self.signatures: list[bytes] = []
        self._key, self._memory = key, memory
        self.add("matter", matter=matter, format=FORMAT)

    def add(self, kind: str, **facts: object) -> None:
        """Sign and keep the next step. Raises `DisclosureError` if a restart has changed it."""
        previous = self.steps[-1].digest if self.steps else ""
        step = Step(kind, msgspec.json.decode(msgspec.json.encode(facts)), previous)
        signature = self._key.sign(_signed(step))
        entry = msgspec.json.encode([step, signature], order="sorted")
        if self._memory.keep(_name_of_step(len(self.steps)), entry) != entry:
            raise DisclosureError(f"the {kind} differs from the one recorded before a restart")
        self.steps.append(step)
        self.signatures.append(signature)

    def signed_by_all(self, gather: Callable[[bytes], list[bytes]]) -> Record:
        """The record, with the signatures that the parties exchange by `Party.gather`."""
        starts = range(0, SIGNATURE_BYTES * len(self.steps), SIGNATURE_BYTES)
        signatures = [
            [signed[start : start + SIGNATURE_BYTES] for start in starts]
            for signed in gather(b"".join(self.signatures))
        ]
        return Record(FORMAT, self.steps, signatures)


def has_statements(record: Record) -> bool:
    """Whether the parties signed that it is of format 4 or later."""
    return "format" in record.steps[0].facts


def _name_of_step(number: int) -> str:
    return f"step {number:06}"


def disclosed_digest(sealed_hashes: Iterable[tuple[int, bytes]]) -> str:
    """One digest of the disclosed rows, each with its sealed document's SHA-256, ascending."""
    digest = hashlib.sha256()
    for row, sealed in sealed_hashes:
        digest.update(row.to_bytes(4, "big") + sealed)
    return digest.hexdigest()


def record_faults(record: Record, matter: str, parties: Sequence[Ed25519PublicKey]) -> list[str]:
    """What is wrong with a record, for the matter with this digest. Nothing, if it is sound."""
    steps, faults = record.steps, []
    if len(steps) < 2 or (steps[0].kind, steps[-1].kind) != ("matter", "verdict"):
        return ["the record does not run from a matter to a verdict"]
    if steps[0].facts.get("matter") != matter or steps[-1].facts.get("matter") != matter:
        faults.append("the record is of another matter file")
    if [len(signed) for signed in record.signatures] != [len(steps)] * len(parties):
        return [*faults, "the record does not hold every party's signature of every step"]
    for at, step in enumerate(steps):
        signed = zip(parties, record.signatures, strict=True)
        if bad := [
            n
            for n, (key, all_) in enumerate(signed, 1)
            if not signature_holds(key, all_[at], _signed(step))
        ]:
            names = ", ".join(f"party {number}" for number in bad)
            faults.append(f"step {at + 1} ({step.kind}) is not as signed by {names}")
        elif not faults and step.previous != (steps[at - 1].digest if at else ""):
            faults.append(f"step {at + 1} ({step.kind}) does not follow the step before it")
    return faults


def _signed(step: Step) -> bytes:
    return _DOMAIN + step.digest.encode()


def signature_holds(key: Ed25519PublicKey, signature: bytes, data: bytes) -> bool:
    """Whether this is the key's signature of the data."""
    try:
        key.verify(signature, data)
    except InvalidSignature:
        return False
    return True
