"""The one way in which a document reaches the requester: within the cap, and past privilege."""

from protocol.errors import CapReached
from protocol.messaging import messages as m
from protocol.messaging.record import Recorder
from protocol.policies.courier import Courier
from protocol.policies.deposit import Deposits
from protocol.policies.privilege import Privilege
from protocol.roles import PRODUCER, REQUESTER
from protocol.trent.interface import Trent


class Disclosures:
    """What a matter has called for, and how much more its cap allows."""

    def __init__(
        self,
        trent: Trent,
        deposits: Deposits,
        courier: Courier,
        privilege: Privilege,
        recorder: Recorder,
        cap: int | None,
    ) -> None:
        self.called_for: set[int] = set()
        """Every row that was released, or would have been but for privilege."""
        self.cap = cap
        self._shown_elsewhere = 0
        self._trent, self._deposits, self._courier = trent, deposits, courier
        self.privilege, self._recorder = privilege, recorder
        trent.room, trent.counted = cap, self.called_for
        if deposits.are_texts:
            trent.screen = lambda rows: privilege.screen(sorted(set(rows) - self.called_for))

    @property
    def released(self) -> set[int]:
        """The rows whose keys the requester holds."""
        return self.called_for - self.privilege.upheld.keys()

    @property
    def room(self) -> int:
        """How many more documents the requester may be shown."""
        shown = len(self.called_for) - len(self.privilege.upheld) + len(self.privilege.redacted)
        if self.cap is None:
            return self._deposits.offer.documents - shown
        return max(self.cap - self._shown_elsewhere - shown, 0)

    def release(self, rows: m.Rows) -> None:
        """Give the requester those of the rows that have not been called for yet.

        A row that is claimed as privileged goes to the court first, and stays back if the court
        agrees. Raises CapReached, and releases nothing, if the rows do not all fit under the cap.
        """
        barred = self.called_for.union(self._deposits.offer.oversized)
        new = [row for row in rows if row not in barred]
        if len(new) > self.room:
            raise CapReached
        self.called_for.update(new)
        with self._trent.clients.journal.together():
            if claimed := self.privilege.screen(new):
                self.privilege.rule_on(claimed)
        if released := [row for row in new if row not in self.privilege.upheld]:
            self._recorder.add("disclosure", rows=released)
            if PRODUCER in self._deposits.owners:
                self._trent.clients.ask(PRODUCER, m.Shown(released), m.Done)
            self._courier.release_keys(released, REQUESTER)
        self._trent.room = self.cap and self.room

    def release_what_fits(self, rows: m.Rows) -> None:
        """As `release`, for the first rows that fit. An upheld claim makes room for another."""
        while fitting := [row for row in rows if row not in self.called_for][: self.room]:
            self.release(fitting)

    def count_earlier(self, shown: int) -> int:
        """Hold to the cap all that earlier matters have `shown`, whatever either side lists.

        Returns how many of those documents this matter has not released again.
        """
        self._shown_elsewhere = max(shown - len(self.released), 0)
        self._trent.room = self.cap and self.room
        return self._shown_elsewhere
