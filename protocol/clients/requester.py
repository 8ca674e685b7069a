"""The requester: a reader who keeps every sealed document, trains, and counts needless ones."""

import numpy as np

from mpc import budget
from protocol.clients.reader import Reader, Reviewer, Trainer
from protocol.errors import PeerFault
from protocol.messaging import messages as m
from protocol.messaging.privilege import ENTRY_WORDS, Logged, unpack_entries
from protocol.messaging.wire import Packet, Received
from protocol.roles import COURT, REQUESTER
from protocol.sealing import fill_parcel
from protocol.shelf import Spool
from protocol.solving.certificates import safe_rows
from protocol.solving.extreme_rays import extreme_rays
from protocol.solving.max_margin import canonical_svm


class Requester(Reader):
    role = REQUESTER

    def __init__(
        self,
        reviewer: Reviewer,
        trainer: Trainer = canonical_svm,
        agreed: str | None = None,
        spool: Spool | None = None,
    ) -> None:
        super().__init__(reviewer, agreed, spool)
        self.unneeded = 0
        """How many documents came that the protocol did not call for."""
        self.privilege_log: list[Logged] = []
        self.trainer = trainer

    def handle(self, received: Received[m.FromTrent]) -> Packet | None:
        match received.message:
            case m.AskSealed(rows) if self._sealed.keys() >= set(rows):
                parcel = fill_parcel(self._sealed[row].content for row in rows)
                return Packet(m.Forwarded(len(parcel)), parcel=parcel)
            case m.PrivilegeLog(rows, rulings):
                try:
                    entries = unpack_entries(received.array("log", (len(rows), ENTRY_WORDS)))
                except ValueError:
                    raise PeerFault(COURT, "its privilege log cannot be read") from None
                self.privilege_log += map(Logged, rows, rulings.responsive, rulings.upheld, entries)
                return Packet(m.Done())
            case m.Closing() as closing:
                self.unneeded = self._count_unneeded(closing)
        return super().handle(received)

    def _count_unneeded(self, closing: m.Closing) -> int:
        """The committee proves that enough was disclosed, not that no more was.

        Whatever is withheld lies in the cone of what he holds, so he can work that out alone.
        """
        first = closing.decisions[: closing.first_batch]
        decisions = [decision for decision in first if decision.row in self.features]
        if not decisions:
            return 0
        reviewed = np.arange(len(decisions))
        rows = [decision.row for decision in decisions]
        rows += [row for row in closing.leaked if row in self.features]
        features = np.array([self.features[row] for row in rows])
        claimed = np.array([decision.producer for decision in decisions])
        settled = np.zeros(len(rows), bool)
        settled[reviewed] = [decision.settled for decision in decisions]

        inner = extreme_rays(budget.rays(features[reviewed], claimed)).combinations
        count = sum(not claimed[at] and not settled[at] for at in inner)
        if len(later := np.arange(len(decisions), len(rows))):
            count += len(safe_rows(budget.rays(features, settled), reviewed, later))
        return count
