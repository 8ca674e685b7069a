"""What the moves of a direct matter have established, and the bound that follows from it."""

from dataclasses import dataclass

from protocol.bounds.recall import Ledger
from protocol.direct.moves import Commitment, Item
from protocol.messaging.messages import Decision, Rows, Standing
from protocol.policies.assurance import Examined, RequesterMisses, Stage, recall_of
from protocol.policies.recall import Recall
from protocol.requests import Tagging


@dataclass
class Claim:
    """A claim of privilege. The requester accepts it, or else the court rules."""

    upheld: bool | None = None
    ruled: tuple[bytes, bool] | None = None
    """If the court has: the hash of its paper, and whether that has a substitute."""


class Docket:
    """It checks nothing. `Course` enters what the rules allow."""

    commitment: Commitment
    ledger: Ledger
    """As it was when every label and claim was last settled."""

    def __init__(self, terms: Recall) -> None:
        self.terms = terms
        self.stages: list[Stage] = []
        self.items: dict[int, Item] = {}
        """The producer's latest word on each examined row."""
        self.decisions: dict[int, Decision] = {}
        self.claims: dict[int, Claim] = {}
        self.tagging = Tagging(terms.requests)
        self.known: list[tuple[str, int | None]] = []
        self.shown: set[int] = set()
        """Whole or in part. It only grows, since nobody can unsee a substitute that is replaced."""
        self.refused: set[int] = set()
        """Due to be opened, and kept back for another reason than privilege or the cap."""
        self.is_capped = False
        self._read_by_court: set[int] = set()
        self._reread: Rows = []
        self._wary: bool | None = None
        self._beyond_cap = self._needed = self._earlier_samples = 0

    @property
    def opened(self) -> Rows:
        """The rows that the requester has been shown whole."""
        return [row for row, item in self.items.items() if item.fate == "opened"]

    @property
    def upheld(self) -> set[int]:
        """The rows that stay privileged."""
        return {row for row, claim in self.claims.items() if claim.upheld}

    @property
    def drawn(self) -> Rows:
        """The rows of every sample."""
        return [row for stage in self.stages if stage.kind == "sample" for row in stage.rows]

    @property
    def room(self) -> int:
        """How many more documents the requester may be shown."""
        return (self.terms.cap or self.commitment.documents) - len(self.shown)

    @property
    def standing(self) -> Standing:
        """What is proved so far, for the people who review."""
        if not hasattr(self, "ledger"):
            return Standing("learn", self.terms.recall)
        delivered, lost = self._counts()
        proved = recall_of(delivered, lost + self.ledger.missed_at_most())
        waiting = len(self.drawn) - len(self.ledger.draws)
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
            direct=True,
        )

    def _reckon(self) -> None:
        """Work out the ledger, and how many more draws would prove the recall."""
        terms, misses = self.terms, RequesterMisses.of(self.decisions.values())
        spotted = misses.spotted(terms.confidence, terms.in_camera)
        labels = {row: said.settled for row, said in self.decisions.items()}
        self.ledger = self.examined().ledger(labels, terms.confidence, spotted, self.upheld)
        self._needed = self.ledger.draws_to_prove(self._allowed())

    def _goes_on(self) -> bool:
        return bool(self._needed and self.room and not self.ledger.is_hopeless(self._allowed()))

    def _allowed(self) -> int:
        def under(name: str) -> int:
            return self._delivered_among(self.tagging.by_either(name, self.opened))

        return self.terms.may_be_missed(*self._counts(), under)

    def _delivered_among(self, opened: Rows) -> int:
        """How many are responsive, if equal ones count once."""
        items = (self.items[row] for row in opened if self.decisions[row].settled)
        return len({item.row if item.copy_of is None else item.copy_of for item in items})

    def _counts(self) -> tuple[int, int]:
        """How many distinct responsive documents are delivered, and how many may be kept back."""
        lost, upheld = 0, self.upheld
        for row, item in self.items.items():
            settled = self.decisions[row].settled
            is_pending = item.fate == "court" and row not in self._read_by_court
            lost += not (item.fate == "opened" or settled is False or row in upheld or is_pending)
        return self._delivered_among(self.opened), lost
