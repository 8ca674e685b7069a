"""What a matter came to."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from launch.assurance import Assurance, assess
from launch.cost import Cost
from launch.matter.agreement import Matter, extra_bits
from launch.receipt import Receipt
from mpc.budget import slack
from mpc.opening import Opening
from protocol.features.featuriser import Featuriser
from protocol.messages import Decision, Outcome
from protocol.privilege import Logged
from protocol.record import Record
from protocol.sealing import Document
from protocol.terms import Strict

FORMAT = 1


@dataclass(frozen=True)
class Delivery:
    """A document that the requester opened."""

    document: Document
    decision: Decision | None
    """None if the protocol disclosed it without review."""
    row: int
    key: bytes = field(repr=False)
    """Sealing the document under it again gives the ciphertext whose hash was deposited."""


@dataclass(frozen=True)
class Headline:
    """Counts of responsive documents. In an audit, equal ones that were delivered count once."""

    found: int
    """Settled as responsive: the next two together."""
    delivered: int
    withheld_as_privileged: int
    possibly_missed: int
    """How many more may be withheld, if what the policy assumes is true."""


@dataclass(frozen=True)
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

    @property
    def rounded_columns(self) -> dict[str, float]:
        """Those that the encoding could not hold without loss, with the step of each."""
        return self.featuriser.rounded_columns

    @property
    def proved(self) -> bool:
        """Whether the committee checked a proof for every withheld document with text."""
        return self.outcome in ("verified", "corrected", "not_separable")

    @property
    def headline(self) -> Headline:
        upheld = [line for line in self.privilege_log if line.upheld]
        privileged = sum(line.responsive for line in upheld)
        delivered = sum(bool(one.decision and one.decision.settled) for one in self.deliveries)
        missed = self.documents - len(self.disclosed) - len(upheld)
        if self.audit:
            delivered, missed = self.audit.responsive, self.audit.missed_at_most
        elif self.proved:
            missed = self.textless_withheld
        return Headline(delivered + privileged, delivered, privileged, missed)

    @property
    def tolerance(self) -> dict[str, float]:
        """How far a row may be from a safe point and pass for one, in each column's own units.

        Empty where no proof was checked on shares: the plaintext engine is exact.
        """
        if self.audit or not self.matter or len(self.matter.roster.parties) == 1:
            return {}
        policy = self.matter.agreement.policy
        oblivious = isinstance(policy, Strict) and policy.solver == "oblivious"
        steps = slack(self.featuriser.dimensions, oblivious, extra_bits(self.matter.format))
        return {name: steps * step for name, step in self.featuriser.steps.items()}

    def as_json(self) -> dict[str, object]:
        return self.requesters_json()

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
        )
        return {
            "format": FORMAT,
            "outcome": self.outcome,
            "headline": vars(self.headline),
            "documents": self.documents,
            **{name: getattr(self, name) for name in names},
            "rounded_columns": self.rounded_columns,
            "tolerance": self.tolerance,
            "privileged": sum(line.upheld for line in self.privilege_log),
            "audit": self.audit and vars(self.audit),
            "cost": self.cost.as_json(),
        }


@dataclass(frozen=True)
class DiscoveryResult(Result):
    sample_size: int
    sample: list[str]
    """The ids that the producer labelled. Only a simulation knows them all."""
    produced: list[str]
    """The ids classified responsive. Without a classifier, the sample's responsive ones."""
    classifier: list[int] | None = field(repr=False)
    """h, which calls an encoded row x responsive if h·(x, 2^16) >= 0."""

    @property
    def proved(self) -> bool:
        return False

    def requesters_json(self) -> dict[str, object]:
        found = {"sample_size": self.sample_size, "produced": self.produced}
        return {**super().requesters_json(), **found, "classifier": self.classifier}

    def as_json(self) -> dict[str, object]:
        return {**self.requesters_json(), "sample": self.sample}


def make_result(
    receipt: Receipt, order: dict[str, int], cost: Cost, openings: list[Opening]
) -> Result:
    """`order` is each id's place in the input, which only the producer knows. Else ids sort."""
    decisions = {decision.row: decision for decision in receipt.closing.decisions}
    deliveries = sorted(
        (
            Delivery(document, decisions.get(row), row, receipt.keys.get(row, b""))
            for row, document in receipt.received.items()
        ),
        key=lambda one: (order.get(one.document.id, 0), one.document.id, one.row),
    )
    reviewed = [(one.document.id, one.decision) for one in deliveries if one.decision]
    textless = set(receipt.textless)
    upheld = {line.row for line in receipt.privilege_log if line.upheld}
    lenient = bool(receipt.matter and receipt.matter.format == 1)
    result = Result(
        outcome=receipt.closing.outcome,
        documents=receipt.documents,
        disclosed=[delivery.document.id for delivery in deliveries],
        disputed=[
            id_ for id_, said in reviewed if said.disputed or (said.unconfirmed and not lenient)
        ],
        overturned=[
            id_ for id_, said in reviewed if said.disputed and said.producer != said.settled
        ],
        uncertified=receipt.closing.uncertified,
        unneeded=receipt.unneeded,
        textless=len(textless),
        textless_withheld=len(textless - receipt.received.keys() - upheld),
        partly_read=receipt.partly_read,
        audit=_assurance(receipt, upheld, lenient),
        featuriser=receipt.featuriser,
        cost=cost,
        deliveries=deliveries,
        openings=openings,
        privilege_log=receipt.privilege_log,
        matter=receipt.matter,
        record=receipt.closing.record,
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


def _assurance(receipt: Receipt, upheld: set[int], lenient: bool) -> Assurance | None:
    """`lenient`: the court was not asked where only the requester said yes, so that is no label."""
    if not (record := receipt.closing.audit):
        return None
    from protocol.documents.copies import count_copies  # with the readers of every format

    decisions = [
        replace(one, settled=None) if lenient and one.unconfirmed else one
        for one in receipt.closing.decisions
    ]
    held = (receipt.received[one.row] for one in decisions if one.settled and one.row not in upheld)
    copies = count_copies(held, lambda one: receipt.featuriser.features([one]).tobytes())
    return assess(record, decisions, set(receipt.textless), upheld, *copies)
