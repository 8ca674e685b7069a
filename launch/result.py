"""What a matter came to, and what it cost."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import msgspec

from launch.engine import Parties
from launch.frames import frame
from launch.matter.agreement import Matter
from mpc.budget import EXTRA_BITS, slack
from mpc.engines import Security
from mpc.party import Opening
from mpc.peers import Tally
from protocol.documents.scope import LeftOut, Scope
from protocol.features.featuriser import Featuriser
from protocol.messaging.messages import Closing, Decision, Outcome
from protocol.messaging.privilege import Logged
from protocol.messaging.record import Record
from protocol.policies.assurance import Assurance
from protocol.policies.discovery import SingleParty
from protocol.policies.policy import Account, Evidence, Headline, Policy
from protocol.shelf import ByRow, Entry, Spool

if TYPE_CHECKING:
    from protocol.clients.requester import Requester


class Receipt(msgspec.Struct):
    """All that the requester holds at the end."""

    documents: int
    featuriser: Featuriser
    closing: Closing
    received: dict[int, Entry]
    unneeded: int
    classifier: list[int] | None = None
    textless: list[int] = []
    keys: dict[int, bytes] = {}
    privilege_log: list[Logged] = []
    matter: Matter | None = None
    partly_read: int = 0


def receipt_of(requester: "Requester", matter: Matter) -> Receipt:
    offer, closing = requester.offer, requester.closing
    assert offer
    assert closing
    return Receipt(
        offer.documents,
        offer.featuriser,
        closing,
        requester.documents.entries,
        requester.unneeded,
        None if requester.classifier is None else requester.classifier.tolist(),
        offer.textless,
        requester.keys,
        requester.privilege_log,
        matter,
        offer.partly_read,
    )


@dataclass(frozen=True)
class Cost:
    seconds: float
    """By the wall clock, from when all roles are up and hold their inputs."""
    rounds: int
    """The longest chain of messages in which each waits for the one before."""
    bytes: int
    """All that the roles wrote to their sockets, TLS included."""
    parties: int = 1
    colluders: int = 0
    """How many of the parties may pool what they see and still learn nothing."""
    preprocessing: Tally | None = None
    """Its part of the above: one party's seconds and rounds, and the payload of all."""
    requesters_own: bool = False
    """In a real matter he can count only what he sent, since he last connected."""
    security: Security | None = None
    """None if there was no committee."""
    messages: list[int] | None = None
    """On one machine: how many each party sent to the other parties after the set-up."""

    def among(self, committee: Parties | None) -> "Cost":
        if committee is None:
            return replace(self, parties=1, colluders=0, security=None)
        return replace(
            self,
            parties=committee.count,
            colluders=committee.colluders,
            security=committee.security,
        )

    def as_json(self) -> dict[str, object]:
        if not (before := self.preprocessing):
            return vars(self)
        online = {name: getattr(self, name) - spent for name, spent in vars(before).items()}
        return {**vars(self), "preprocessing": vars(before), "online": online}


FORMAT = 2
"""Of the report. From 2 it has `counts`, and its headline counts every copy."""


@dataclass(frozen=True)
class Counts:
    """What became of the deposited documents. Each is in exactly one of these."""

    responsive: int
    """Produced, and settled as responsive."""
    undecided: int
    """Produced with no settled label."""
    not_responsive: int
    """Produced though settled as not responsive: the critical points of a table's proof."""
    set_aside: int
    """Shown to the requester, settled as not responsive, and left out of the production."""
    redacted: int
    privileged: int
    """Withheld whole on a claim that the court upheld, or clawed back."""
    capped: int
    """Called responsive by the producer or the court, and kept back by the cap."""
    oversized: int
    never_shown: int

    @property
    def produced(self) -> int:
        return self.responsive + self.undecided + self.not_responsive


@dataclass(frozen=True)
class Delivery:
    """A document that the requester opened."""

    document: Entry
    """In a large matter it is on disk, and its `content` is read when it is asked for."""
    decision: Decision | None
    """None if the protocol disclosed it without review."""
    row: int
    key: bytes = field(repr=False)
    """Sealing the document under it again gives the ciphertext whose hash was deposited."""
    set_aside: bool = False
    """Whether it is settled as not responsive, and stays out of the production."""
    spool: Spool | None = field(default=None, repr=False, compare=False)
    """It keeps that file."""


@dataclass(frozen=True, repr=False)
class Result:
    outcome: Outcome
    documents: int
    """How many were deposited."""
    disclosed: list[str]
    """The ids that the requester received, in input order."""
    disputed: list[str]
    """Those that went to the court."""
    overturned: list[str]
    """Those whose label the court changed."""
    uncertified: int
    """Disclosed, by the producer's account, only because no proof for them fits the budget."""
    unneeded: int
    """Disclosed although the protocol did not call for them, by the requester's own count."""
    textless: int
    """How many documents have no usable text."""
    textless_withheld: int
    """Of those, how many nobody but the producer has seen."""
    partly_read: int
    """How many others have a part that gave no text. That is the producer's word."""
    audit: Assurance | None
    cost: Cost
    featuriser: Featuriser = field(repr=False)
    deliveries: list[Delivery] = field(repr=False)
    openings: list[Opening] = field(repr=False)
    """The first party's log."""
    privilege_log: list[Logged] = field(repr=False)
    """Every claim of privilege that the court ruled on, upheld or denied."""
    matter: Matter | None = field(repr=False)
    record: Record | None = field(repr=False)
    """None, like the matter, when a single party did everything."""
    left_out: LeftOut | None = field(default=None, kw_only=True)
    """How many documents the agreed scope kept out of the deposit. That is the producer's word."""
    oversized: int = field(default=0, kw_only=True)
    """How many documents were too large to deposit. None is delivered, and each may be missed."""
    unopened: int = field(default=0, kw_only=True)
    """How many archives and mail stores stayed shut. No guarantee covers what they hold."""
    unopened_bytes: int = field(default=0, kw_only=True)
    in_the_way: list[str] = field(default_factory=list, kw_only=True)
    """For the producer alone, if inseparable labels stopped the matter: the ids to look at."""
    receipt: Receipt | None = field(default=None, kw_only=True, repr=False, compare=False)
    """What it was made from."""

    def __repr__(self) -> str:
        title = self.policy.title(self.outcome, self.textless_withheld)
        shown = f"{len(self.disclosed):,} of {self.documents:,} documents disclosed"
        return f"<{type(self).__name__}: {title}; {shown}, {len(self.overturned):,} overturned>"

    def to_frame(self) -> Any:
        """A row for each disclosed document, by id, with what each side said of it."""
        labels = {
            side: [getattr(one.decision, side, None) for one in self.deliveries]
            for side in ("producer", "requester", "settled")
        }
        aside = {"set_aside": [one.set_aside for one in self.deliveries]}
        return frame(labels | aside, index=self.disclosed, dtype="boolean").rename_axis("id")

    @property
    def scope(self) -> Scope | None:
        return self.matter.agreement.scope if self.matter else None

    @property
    def production(self) -> list[Delivery]:
        return [one for one in self.deliveries if not one.set_aside]

    @property
    def rounded_columns(self) -> dict[str, float]:
        """Those that the encoding could not hold without loss, with the step of each."""
        return self.featuriser.rounded_columns

    @property
    def policy(self) -> Policy:
        return self.matter.agreement.policy if self.matter else SingleParty()

    @property
    def counts(self) -> Counts:
        upheld = [line for line in self.privilege_log if line.upheld]
        redacted = sum(line.substitute is not None for line in upheld)
        settled = [one.decision and one.decision.settled for one in self.production]
        capped = self.audit.known_and_capped if self.audit else 0
        return Counts(
            responsive=settled.count(True),
            undecided=settled.count(None),
            not_responsive=settled.count(False),
            set_aside=len(self.deliveries) - len(settled),
            redacted=redacted,
            privileged=len(upheld) - redacted,
            capped=capped,
            oversized=self.oversized,
            never_shown=self.documents
            - len(self.deliveries)
            - len(upheld)
            - capped
            - self.oversized,
        )

    @property
    def renewal(self) -> dict[str, Any]:
        """The signed facts of taking over from earlier matters, if this one did."""
        steps = self.record.steps if self.record else []
        facts = (step.facts for step in steps if step.kind in ("renewal", "carried"))
        return {name: value for one in facts for name, value in one.items()}

    @property
    def account(self) -> Account:
        counts = self.counts
        return Account(
            outcome=self.outcome,
            delivered=counts.responsive,
            unreviewed=counts.undecided,
            privileged=sum(line.upheld and line.responsive for line in self.privilege_log),
            unseen=counts.never_shown + counts.capped + counts.oversized,
            textless_withheld=self.textless_withheld,
            partly_read=self.partly_read,
            unopened=self.unopened,
            tolerance=self.tolerance,
            rounded=bool(self.rounded_columns),
            checked_as_written=not self.matter or self.matter.format >= 3,
            sample=getattr(self, "sample_size", 0),
            bound=self.audit,
        )

    @property
    def headline(self) -> Headline:
        return self.policy.headline(self.account)

    @property
    def tolerance(self) -> dict[str, float]:
        """How far a row may be from a safe point and pass for one, in each column's own units.

        Empty where no proof was checked on shares: the plaintext engine is exact.
        """
        if self.audit or not self.matter or len(self.matter.roster.parties) == 1:
            return {}
        extra = EXTRA_BITS if self.matter.format > 1 else 0
        steps = slack(self.featuriser.dimensions, self.policy.oblivious, extra)
        return {name: steps * step for name, step in self.featuriser.steps.items()}

    def as_json(self) -> dict[str, object]:
        private = {"in_the_way": self.in_the_way} if self.in_the_way else {}
        return {**self.requesters_json(), **private}

    def requesters_json(self) -> dict[str, object]:
        """The report, less anything that names a withheld document."""
        names = (
            "disclosed",
            "disputed",
            "overturned",
            "uncertified",
            "unneeded",
            "textless",
            "textless_withheld",
            "partly_read",
            "oversized",
            "unopened",
            "unopened_bytes",
        )
        return {
            "format": FORMAT,
            "outcome": self.outcome,
            "headline": vars(self.headline),
            "counts": vars(self.counts),
            "security": self.cost.security,
            "documents": self.documents,
            **{name: getattr(self, name) for name in names},
            "rounded_columns": self.rounded_columns,
            "tolerance": self.tolerance,
            "privileged": sum(line.upheld for line in self.privilege_log),
            "redacted": sum(line.substitute is not None for line in self.privilege_log),
            "clawed_back": sum(line.clawed_back is not None for line in self.privilege_log),
            "audit": self.audit and vars(self.audit),
            "cost": self.cost.as_json(),
            **({"left_out": msgspec.to_builtins(self.left_out)} if self.left_out else {}),
        }


@dataclass(frozen=True, repr=False)
class DiscoveryResult(Result):
    sample_size: int
    sample: list[str]
    """The ids that the producer labelled. Only a simulation knows them all."""
    produced: list[str]
    """The ids classified responsive. Without a classifier, the sample's responsive ones."""
    classifier: list[int] | None = field(repr=False)
    """h, which calls an encoded row x responsive if h·(x, 2^16) >= 0."""

    def requesters_json(self) -> dict[str, object]:
        found = {"sample_size": self.sample_size, "produced": self.produced}
        return {**super().requesters_json(), **found, "classifier": self.classifier}

    def as_json(self) -> dict[str, object]:
        return {**super().as_json(), "sample": self.sample}


def make_result(
    receipt: Receipt,
    order: dict[str, int],
    cost: Cost,
    openings: list[Opening],
    spool: Spool | None = None,
) -> Result:
    """`order` is each id's place in the input, which only the producer knows. Else ids sort."""
    decisions = {decision.row: decision for decision in receipt.closing.decisions}
    aside = receipt.closing.set_aside
    deliveries = sorted(
        (
            Delivery(
                document, decisions.get(row), row, receipt.keys.get(row, b""), row in aside, spool
            )
            for row, document in receipt.received.items()
        ),
        key=lambda one: (order.get(one.document.id, 0), one.document.id, one.row),
    )
    reviewed = [(one.document.id, one.decision) for one in deliveries if one.decision]
    textless = set(receipt.textless)
    upheld = {line.row for line in receipt.privilege_log if line.upheld}
    lenient = bool(receipt.matter and receipt.matter.format == 1)
    held = (
        receipt.closing,
        ByRow(receipt.received),
        receipt.featuriser,
        textless,
        receipt.privilege_log,
    )
    evidence, verdict = Evidence(*held, lenient), receipt.closing.verdict
    result = Result(
        outcome=receipt.closing.outcome,
        documents=receipt.documents,
        disclosed=[delivery.document.id for delivery in deliveries],
        disputed=[
            id_
            for id_, said in reviewed
            if said.disputed or said.overturned or (said.unconfirmed and not lenient)
        ],
        overturned=[id_ for id_, said in reviewed if said.overturned],
        uncertified=receipt.closing.uncertified,
        unneeded=receipt.unneeded,
        textless=len(textless),
        textless_withheld=len(textless - receipt.received.keys() - upheld - decisions.keys()),
        partly_read=receipt.partly_read,
        audit=receipt.matter.agreement.policy.assess(evidence) if receipt.matter else None,
        featuriser=receipt.featuriser,
        cost=cost,
        deliveries=deliveries,
        openings=openings,
        privilege_log=receipt.privilege_log,
        matter=receipt.matter,
        record=receipt.closing.record,
        left_out=receipt.closing.left_out,
        oversized=len(verdict.get("oversized", ())),
        unopened=len(verdict.get("unopened", ())),
        unopened_bytes=verdict.get("unopened_bytes", 0),
        receipt=receipt,
    )
    if not receipt.closing.sample:
        return result
    produced = set(receipt.closing.produced)
    return DiscoveryResult(
        **vars(result),
        sample_size=receipt.closing.sample,
        sample=[],
        produced=[one.document.id for one in deliveries if one.row in produced],
        classifier=receipt.classifier,
    )
