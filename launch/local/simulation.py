"""Starting the roles of a matter, watching them, and leaving none behind."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from typing import Any

import msgspec

from launch.engine import Parties
from launch.local import control
from launch.local.fork_server import ForkServer
from launch.matter.agreement import Agreement
from launch.net.roster import Member, Roster
from launch.result import Cost
from protocol.clients.reader import Trainer
from protocol.errors import BadInput, DisclosureError, PeerFault
from protocol.progress import Progress
from protocol.shelf import Spool

_GRACE_SECONDS = 5

Judge = Callable[[str, list[str]], Sequence[bool | None]]
"""Labels the documents with these ids, for the named role."""


@dataclass
class _Child:
    fork_server: ForkServer
    pid: int
    line: Connection


class Simulation:
    def __init__(
        self,
        parts: Mapping[str, tuple[ForkServer, object]],
        parties: Sequence[str],
        deadline: float,
        agreement: Agreement | None = None,
        committee: Parties | None = None,
    ) -> None:
        """`parts` has, for each role, where its process starts and the part that it is sent."""
        self.failures: dict[str, DisclosureError] = {}
        """What each role that did not finish gave as the cause, earliest first."""
        self.peak_memory: dict[str, int] = {}
        self.spool: Spool | None = None
        """Where the requester's process leaves his documents."""
        self._parts, self.parties, self._deadline = parts, parties, deadline
        self._agreement = agreement
        self._committee = committee
        self._children: dict[str, _Child] = {}
        self._finished: dict[str, control.Finished] = {}

    def pid(self, role: str) -> int:
        return self._children[role].pid

    def result(self, role: str, expected: Any) -> Any:
        return control.decode(self._finished[role].result, expected)

    def run(self, judge: Judge, progress: Progress, trainer: Trainer | None = None) -> Cost:
        try:
            progress("Starting the roles", 0, 1)
            self._start()
            progress("Starting the roles", 1, 1)
            started = time.perf_counter()
            self._watch(judge, progress, trainer)
            seconds = time.perf_counter() - started
        finally:
            with contextlib.ExitStack() as tidy:  # goes on to the rest if one step raises
                for role, child in self._children.items():
                    tidy.callback(child.line.close)
                    tidy.callback(self._end, role)
        if self.failures:
            raise min(self.failures.values(), key=_distance_from_cause)
        reports = self._finished.values()
        rounds = max(report.rounds for report in reports)
        first = self._finished[self.parties[0]].preprocessing
        before = replace(first, bytes=sum(report.preprocessing.bytes for report in reports))
        sent = sum(report.bytes_sent for report in reports)
        messages = [self._finished[party].messages for party in self.parties]
        return Cost(seconds, rounds, sent, preprocessing=before, messages=messages).among(
            self._committee
        )

    def _start(self) -> None:
        for role, (fork_server, _) in self._parts.items():
            self._children[role] = _Child(fork_server, *fork_server.fork(self._deadline))
            self._send(role, control.Assignment(role, role in self.parties, self._agreement))
        roster = Roster(tuple(map(self._introduction, self._parts)), self._deadline)
        if chosen := self._committee:
            roster = msgspec.structs.replace(
                roster,
                colluders=chosen.colluders,
                distance=chosen.distance,
                security=chosen.security,
                deviation=chosen.deviate,
            )
        for role, (_, part) in self._parts.items():
            self._send(role, part)
        for role in self._parts:
            self._send(role, roster)

    def _introduction(self, role: str) -> Member:
        line = self._children[role].line
        with contextlib.suppress(EOFError, OSError):
            if line.poll(self._deadline):
                return control.receive(line, control.Introduction).member
        raise PeerFault(role, "died or stalled while it was starting")

    def _watch(self, judge: Judge, progress: Progress, trainer: Trainer | None) -> None:
        running = {child.line: role for role, child in self._children.items()}
        give_up = math.inf
        while running and time.monotonic() < give_up:
            ready = wait(list(running), 0.2)
            for line in [line for line in running if line in ready]:
                role = running[line]
                match self._hear(role):
                    case control.Step(name, done, total):
                        progress(name, done, total)
                    case control.Question(ids):
                        self._send(role, judge(role, ids))
                    case control.Training(features, labels) if trainer:
                        found = trainer(features, labels)
                        self._send(role, None if found is None else found.tolist())
                    case control.Finished() as finished:
                        self._finished[running.pop(line)] = finished
                        give_up = min(give_up, time.monotonic() + self._deadline)
                    case control.Failed() as failed:
                        self.failures[running.pop(line)] = failed.error()
                        give_up = min(give_up, time.monotonic() + _GRACE_SECONDS)
            blamed = {
                error.role for error in self.failures.values() if isinstance(error, PeerFault)
            }
            if blamed.issuperset(running.values()):
                return
        for role in running.values():
            self.failures[role] = PeerFault(role, "stalled after the others had ended")

    def _hear(self, role: str) -> control.FromRole:
        try:
            return control.receive(self._children[role].line, control.FromRole)
        except (EOFError, OSError):
            return control.Failed.of(PeerFault(role, "its process died or stalled"))

    def _send(self, role: str, value: object) -> None:
        with contextlib.suppress(OSError):  # its peers, or `_hear`, report the loss
            control.send(self._children[role].line, value)

    def _end(self, role: str) -> None:
        child = self._children[role]
        self.peak_memory[role] = child.fork_server.end(child.pid)


def _distance_from_cause(error: DisclosureError) -> tuple[bool, bool]:
    """A role's own trouble comes first, and what it saw says more than what it was told."""
    return not isinstance(error, BadInput), getattr(error, "hearsay", False)
