"""The life of one role's process, from its fork to its report."""

import contextlib
import socket
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import msgspec
import numpy as np
from setproctitle import setproctitle

from launch.local import control
from launch.local.computing_parts import ComputingPart
from launch.local.parts import Part, RoleContext
from launch.local.pooling_parts import RadoPart
from launch.net.identity import Identity, new_identity
from launch.net.network import Network
from launch.net.roster import Member, Roster
from mpc.ring import Ring
from protocol.errors import DisclosureError
from protocol.sealing import Document

LOOPBACK = "127.0.0.1"


def main(launcher: Connection, parts: Any = Part | RadoPart | ComputingPart) -> None:
    """`parts` is the union of the parts that this process may be given."""
    with contextlib.suppress(EOFError, ConnectionError):  # the launcher has gone
        assignment: control.Assignment = control.receive(launcher, control.Assignment)
        setproctitle(f"disclose: {assignment.role}")
        identity = new_identity(assignment.role)  # a throw-away key, which never leaves here
        listener = socket.create_server((LOOPBACK, 0)) if assignment.listens else None
        address = listener.getsockname() if listener else None
        member = Member(assignment.role, identity.certificate, address)
        control.send(launcher, control.Introduction(member))
        part = control.receive(launcher, parts)
        try:
            control.send(launcher, _play(launcher, part, assignment, identity, listener))
        except DisclosureError as error:
            control.send(launcher, control.Failed.of(error))


def _play(
    launcher: Connection,
    part: Part,
    assignment: control.Assignment,
    identity: Identity,
    listener: socket.socket | None,
) -> control.Finished:
    roster: Roster = control.receive(launcher, Roster)

    def progress(step: str, done: int, total: int) -> None:
        network.check()
        if network.rank <= 0:  # the other parties would only repeat the first
            control.send(launcher, control.Step(step, done, total))

    def reviewer(documents: Sequence[Document]) -> list[bool | None]:
        control.send(launcher, control.Question([document.id for document in documents]))
        return control.receive(launcher, list[bool | None])

    def trainer(features: Ring, labels: np.ndarray) -> Ring | None:
        control.send(launcher, control.Training(features, labels))
        coefficients = control.receive(launcher, list[int] | None)
        return None if coefficients is None else np.array(coefficients)

    with Network(assignment.role, identity, roster, listener) as network:
        result = part.play(RoleContext(network, progress, reviewer, trainer, assignment.agreement))
    return control.Finished(
        network.rounds,
        network.bytes_sent,
        network.messages,
        network.preprocessing,
        msgspec.Raw(control.encode(result)),
    )
