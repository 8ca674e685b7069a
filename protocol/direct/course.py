"""The rules of a direct matter: whose move it is, what that move may say, and what it proves.

Every role and `disclose verify` put the signed moves through the same `Course`. It needs no
document and no secret.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec.structs import replace

from protocol.bounds.recall import LARGEST_BATCH, WARY, Ledger, may_be_missed
from protocol.direct import moves
from protocol.direct.commitment import draw, is_in_tree, pledge_of
from protocol.direct.moves import Item, Link, Purpose, digest_of, link_in
from protocol.errors import PeerFault
from protocol.messaging.messages import Decision, Rows, Standing
from protocol.messaging.record import SignedMove
from protocol.policies.assurance import Examined, RequesterMisses, Stage, doubted, recall_of
from protocol.policies.recall import Recall
from protocol.roles import COURT, PRODUCER, REQUESTER

M = TypeVar("M", bound=moves.Move)
T = TypeVar("T")


@dataclass(frozen=True)
class Due:
    """The move that comes next."""

    role: str
    kind: type[moves.Move]
    purpose: Purpose | None = None
    rows: Rows = field(default_factory=list)
    """Those that it must label, open or answer for."""
    claims: Rows = field(default_factory=list)
    """Those whose claims of privilege it must deal with."""


Steps = Generator[Due, Any, T]
"""A part of the rules. It yields each move that is due, and is sent that move."""


@dataclass
class Claim:
    """A claim of privilege. The requester accepts it, or else the court rules."""

    upheld: bool | None = None
    ruled: tuple[bytes, bool] | None = None
    """If the court has: the hash of its paper, and whether that has a substitute."""


class Course:
    """A direct matter, as far as its moves go.

    1. The producer commits to the collection, opens its positives, and looks again for more.
    2. The requester labels what is opened, and may name documents that the collection must hold.
    3. The two sides' coins draw a sample, which the producer opens and the requester labels.
    4. After a hit the producer looks again. Step 3 is repeated until the recall is proved.

    Nothing is drawn while a label or a claim is in dispute.
    """

    commitment: moves.Commitment
    ledger: Ledger

    def __init__(
        self, matter: str, keys: Mapping[str, Ed25519PublicKey], terms: Recall, renews: int = 0
    ) -> None:
        """`matter` is the digest of the matter file, which `renews` so many earlier ones."""
        self.matter, self.keys, self.terms, self._renews = matter, keys, terms, renews
        self.signed: list[SignedMove] = []
        self.links: list[Link] = []
        self.stages: list[Stage] = []
        self.items: dict[int, Item] = {}
        """The producer's latest word on each examined row."""
        self.decisions: dict[int, Decision] = {}
        self.claims: dict[int, Claim] = {}
        self.known: list[tuple[str, int | None]] = []
        self.is_capped = False
        self._unreviewed: Rows = []
        self._referred: set[int] = set()
        self._read_by_court: set[int] = set()
        self._reread: Rows = []
        self._coins: set[bytes] = set()
        self._wary: bool | None = None
        self._beyond_cap = self._needed = self._earlier_samples = 0
        self._steps = self._run()
        self.due: Due | None = next(self._steps)
        """None once the matter has ended."""

    def link_for(self, role: str, move: Any) -> Link:
        """This move, at the next place."""
        previous = digest_of(self.signed[-1]) if self.signed else ""
        return Link(self.matter, len(self.signed) + 1, previous, role, move)

    def add(self, signed: SignedMove) -> None:
        """Take the next move.

        Raises:
            ValueError: it is not signed, or belongs elsewhere. That shows nothing against anyone.
            PeerFault: its author has signed a move that breaks the rules. The course is then over.
        """
        link = link_in(signed, self.matter, self.keys)
        if link != self.link_for(link.author, link.move):
            raise ValueError(f"move {link.number} does not follow move {len(self.signed)}")
        due = self.due
        if not due or (link.author, type(link.move)) != (due.role, due.kind):
            raise PeerFault(link.author, f"made move {link.number} out of turn")
        self.signed.append(signed)
        self.links.append(link)
        try:
            self.due = self._steps.send(link.move)
        except StopIteration:
            self.due = None

    def draws(self, coin: bytes) -> Rows:
        """The sample that is due, given the producer's coin. The last move has the requester's."""
        key = bytes.fromhex(digest_of(self.signed[self._tossed_at])) + coin
        if self.terms.seed is not None:  # a rehearsal's report says that this proves nothing
            key = b"seed %d %d" % (self.terms.seed, self.ledger.batches)
        room = LARGEST_BATCH if self.terms.in_camera else self.room
        size = min(self._needed, LARGEST_BATCH, room)
        return draw(key, self.commitment.documents, self.items, size)

    @property
    def opened(self) -> Rows:
        """The rows that the requester has been shown."""
        return [row for row, item in self.items.items() if item.fate == "opened"]

    @property
    def upheld(self) -> set[int]:
        """The rows that stay privileged."""
        return {row for row, claim in self.claims.items() if claim.upheld}

    @property
    def room(self) -> int:
        """How many more documents the requester may be shown, whole or in part."""
        shown = sum(item.fate == "opened" or item.redacted for item in self.items.values())
        return (self.terms.cap or self.commitment.documents) - shown

    def room_for(self, rows: Rows) -> int:
        """As `room`, if any substitutes for these rows are replaced."""
        return self.room + sum(self.items[row].redacted for row in rows if row in self.items)

    @property
    def standing(self) -> Standing:
        """What is proved so far, for the people who review."""
        if not hasattr(self, "ledger"):
            return Standing("claimed", self.terms.recall)
        delivered, lost = self._counts()
        proved = recall_of(delivered, lost + self.ledger.missed_at_most())
        waiting = len(self.stages[-1].rows) if self._is_drawing else 0
        return Standing("sample", self.terms.recall, proved, max(self._needed - waiting, 0))

    def examined(self) -> Examined:
        """The facts from which the recall policy works out its bound."""
        return Examined(
            documents=self.commitment.documents,
            stages=self.stages,
            unlabelled=0,  # that is the producer's own affair
            capped=self.is_capped or self._beyond_cap > 0,
            claimed=len(self.stages[0].rows) + self._beyond_cap,
            distinct=self._counts()[0],
            earlier_samples=self._earlier_samples,
            wary=self._wary,
            reread=self._reread,
            privilege_apart=True,
        )

    # The flow

    def _run(self) -> Steps[None]:
        self._is_drawing = False
        self.commitment = yield Due(PRODUCER, moves.Commitment)
        self._pledge = self.commitment.pledge
        self._beyond_cap = (yield from self._hand_over("claimed")).count
        if self._renews:
            yield from self._hand_over("earlier")
        yield from self._look_again()
        found = yield from self._ask_for_known()
        while self._goes_on():
            if found:
                yield from self._look_again()
            found = self._goes_on() and (yield from self._sample())
        self.is_capped = bool(self._needed and not self.room)
        yield Due(PRODUCER, moves.Close)

    def _goes_on(self) -> bool:
        allowed = may_be_missed(*self._counts(), self.terms.recall)
        return bool(self._needed and self.room and not self.ledger.is_hopeless(allowed))

    def _look_again(self) -> Steps[None]:
        yield from self._hand_over("learn")
        yield from self._settle()

    def _ask_for_known(self) -> Steps[bool]:
        asked: moves.Known = yield Due(REQUESTER, moves.Known)
        self._require(asked.earlier_samples <= self._renews, "counted too many earlier matters")
        self._earlier_samples = asked.earlier_samples
        if not asked.names:
            return (yield from self._settle())
        self.known = [(name, None) for name in asked.names]
        before = set(self.items)
        said = yield from self._hand_over("known")
        self._require(len(said.rows) == len(asked.names), "did not answer for each known document")
        named = {row for row in said.rows if row is not None} - before
        self._require(named == self.items.keys() - before, "did not open the known documents")
        self.known = list(zip(asked.names, said.rows, strict=True))
        return (yield from self._settle())

    def _sample(self) -> Steps[bool]:
        toss: moves.Toss = yield Due(REQUESTER, moves.Toss)
        self._require_new(toss.coin)
        self._tossed_at = len(self.signed) - 1
        if self._wary is None:
            self._wary = self.ledger.stakes == WARY
        said: moves.Opening = yield Due(PRODUCER, moves.Opening, "sample")
        coin = said.coin or b""
        self._require(pledge_of(coin) == self._pledge, "opened another coin than it had pledged")
        self._require_new(coin)
        self._require(bool(said.pledge) and said.pledge != self._pledge, "pledged no new coin")
        self._pledge = said.pledge or b""
        drawn = self.draws(coin)
        self._require([item.row for item in said.items] == drawn, "did not answer for the draws")
        self._take(said, "sample")
        self._is_drawing = True
        found = yield from self._settle()
        self._is_drawing = False
        return found

    def _hand_over(self, purpose: Purpose) -> Steps[moves.Opening]:
        said: moves.Opening = yield Due(PRODUCER, moves.Opening, purpose)
        self._take(said, purpose)
        return said

    def _settle(self) -> Steps[bool]:
        """Have every new row labelled and every claim decided. Returns whether any was found."""
        before = {row for row, said in self.decisions.items() if said.settled}
        disputed: Rows = []
        while True:
            if self._unreviewed or self._claims_that_are(None):
                disputed = yield from self._review()
            doubts = doubted(self.decisions.values(), self.stages, self.terms.confidence, ())
            self._reread += (again := sorted(doubts - self._read_by_court - self._referred))
            self._referred.update(again)
            if not (disputed or self._referred or self._claims_that_are(False)):
                break
            yield from self._refer(disputed)
            disputed = []
        misses = RequesterMisses.of(self.decisions.values())
        spotted = misses.spotted(self.terms.confidence, self.terms.in_camera)
        labels = {row: said.settled for row, said in self.decisions.items()}
        self.ledger = self.examined().ledger(labels, self.terms.confidence, spotted, self.upheld)
        self._needed = self.ledger.draws_to_prove(may_be_missed(*self._counts(), self.terms.recall))
        return any(label and row not in before for row, label in labels.items())

    def _review(self) -> Steps[Rows]:
        """Returns the rows on which the sides differ."""
        rows, claims, self._unreviewed = self._unreviewed, self._claims_that_are(None), []
        said: moves.Review = yield Due(REQUESTER, moves.Review, None, rows, claims)
        sizes = len(said.labels), len(said.accepted)
        self._require(sizes == (len(rows), len(claims)), "did not answer for each document")
        for row, is_accepted in zip(claims, said.accepted, strict=True):
            self.claims[row].upheld = is_accepted
        for row, label in zip(rows, said.labels, strict=True):
            self.decisions[row] = Decision(row, self.items[row].label, label, label)
            if label is None:  # or the requester could keep the proof open until it had seen all
                self._referred.add(row)
        decided = map(self.decisions.__getitem__, rows)
        return [decision.row for decision in decided if decision.disputed or decision.unconfirmed]

    def _refer(self, disputed: Rows) -> Steps[None]:
        claims = self._claims_that_are(False)
        said: moves.Referral = yield Due(PRODUCER, moves.Referral, None, disputed, claims)
        self._require(set(said.conceded) <= set(disputed), "conceded what is not in dispute")
        rows = self.for_court(disputed, said.conceded)
        leaves = [self.items[row].leaf for row in rows + claims]
        is_whole = said.documents == leaves and len(said.claims) == len(claims)
        self._require(is_whole, "did not send the court what it must decide")
        self._referred = set()
        if not leaves:
            return

        ruling: moves.Ruling = yield Due(COURT, moves.Ruling, None, rows, claims)
        sizes = {len(ruling.upheld), len(ruling.papers), len(ruling.redacted)}
        self._require(
            (len(ruling.labels), sizes) == (len(leaves), {len(claims)}), "did not rule on each"
        )
        for row, label in zip(rows + claims, ruling.labels, strict=True):
            self.decisions[row] = replace(self.decisions[row], settled=label)
        self._require(None not in ruling.labels[len(rows) :], "left a claimed document unlabelled")
        self._read_by_court.update(rows + claims)
        for at, row in enumerate(claims):
            self.claims[row] = Claim(ruling.upheld[at], (ruling.papers[at], ruling.redacted[at]))
            may_redact = ruling.upheld[at] and self.decisions[row].settled
            self._require(bool(may_redact) >= ruling.redacted[at], "gave a needless substitute")
        self._require(sum(ruling.redacted) <= self.room_for(claims), "went past the cap")

        unseen = [row for row in rows if self.items[row].fate == "court"]
        owed = [row for row in unseen if self.decisions[row].settled]
        ordered: moves.Opening = yield Due(PRODUCER, moves.Opening, "ordered", owed, claims)
        self._require([item.row for item in ordered.items] == owed + claims, "ignored the ruling")
        self._take(ordered, "ordered")

    def for_court(self, disputed: Rows, conceded: Rows) -> Rows:
        """The rows that the court must label, once the producer has conceded some disputes."""
        return sorted(self._referred.union(set(disputed).difference(conceded)))

    # The producer's items

    def _take(self, said: moves.Opening, purpose: Purpose) -> None:
        self._require(said.purpose == purpose, f"gave no documents for the step {purpose!r}")
        root, documents = self.commitment.root, self.commitment.documents
        for item in said.items:
            row, fate = item.row, item.fate
            is_committed = is_in_tree(root, documents, row, item.leaf, item.path)
            self._require(is_committed, f"row {row} is not the one that it committed to")
            self._require(purpose == "ordered" or row not in self.items, f"row {row} came twice")
            self._require(fate in self._fates(row, purpose), f"row {row} may not be {fate}")
            original = self.items.get(item.copy_of if item.copy_of is not None else -1)
            is_copy = original is not None and original.fate == fate == "opened"
            self._require(item.copy_of is None or is_copy, f"row {row} copies no opened row")
            self._enter(item, purpose)
        self._require(self.room >= 0, "went past the cap")
        if purpose != "ordered" and (said.items or said.count or purpose == "claimed"):
            rows = [item.row for item in said.items]
            self.stages.append(Stage(purpose, rows, said.count if purpose == "learn" else 0))

    def _fates(self, row: int, purpose: Purpose) -> tuple[moves.Fate, ...]:
        if row in self.claims:
            return ("privileged",) if self.claims[row].upheld else ("opened", "refused")
        if purpose != "sample":
            return "opened", "privileged", "refused"
        return ("court", "refused", *(() if self.terms.in_camera else ("opened", "privileged")))

    def _enter(self, item: Item, purpose: Purpose) -> None:
        row, fate = item.row, item.fate
        self.items[row] = item
        if purpose != "ordered":  # until the requester or the court says otherwise
            self.decisions[row] = Decision(row, item.label, None, None)
            if fate == "opened":
                self._unreviewed.append(row)
            elif fate == "court":
                self._referred.add(row)
            elif fate == "privileged":
                self.decisions[row] = Decision(row, item.label, None, bool(item.label))
        elif fate == "refused":  # it counts as missed
            self.decisions[row] = replace(self.decisions[row], settled=None)
        if fate == "privileged":
            self.claims.setdefault(row, Claim())
        if ruled := row in self.claims and self.claims[row].ruled:
            is_sound = ruled == (item.paper, item.redacted)
        else:
            may_redact = fate == "privileged" and self.decisions[row].settled
            is_sound = (
                bool(item.paper) == (row in self.claims) and bool(may_redact) >= item.redacted
            )
        self._require(is_sound, f"the log has no sound line for row {row}")

    def _claims_that_are(self, upheld: bool | None) -> Rows:
        """With None, those that await the requester. With False, those that await the court."""
        unheard = (row for row, claim in self.claims.items() if not claim.ruled)
        return [row for row in unheard if self.claims[row].upheld is upheld]

    def _counts(self) -> tuple[int, int]:
        """How many distinct responsive documents are delivered, and how many may be kept back."""
        delivered, lost, upheld = set[int](), 0, self.upheld
        for row, item in self.items.items():
            settled = self.decisions[row].settled
            if item.fate == "opened" and settled:
                delivered.add(row if item.copy_of is None else item.copy_of)
            is_pending = item.fate == "court" and row not in self._read_by_court
            lost += not (item.fate == "opened" or settled is False or row in upheld or is_pending)
        return len(delivered), lost

    def _require_new(self, coin: bytes) -> None:
        self._require(coin not in self._coins, "used a coin again")
        self._coins.add(coin)

    def _require(self, holds: bool, complaint: str) -> None:
        """Of the last move."""
        if not holds:
            raise PeerFault(self.links[-1].author, f"in move {len(self.links)}, {complaint}")
