"""A CrypTen program on this machine, with each party in a process of its own."""

import copyreg
import os
import pkgutil
import random
import secrets
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from launch.engine import Cost, Engine, Parties, committee_of
from launch.frames import frame
from launch.net.blame import OWN_TROUBLE
from launch.scripts.output import Printed, Transcript
from launch.scripts.playing import Script, Unsent, play
from launch.session.pickling import pickled, unpickled
from launch.session.rehearsal import Rehearsal
from launch.session.seat import Seat
from mpc.party import Opening
from protocol.errors import BadInput
from protocol.messaging.memory import decode


@dataclass(frozen=True, repr=False)
class ScriptRun:
    """What `run_crypten` returns."""

    values: list[Any]
    """What the function returned in each party, by rank. For a script, None in each."""
    output: str
    """All that the parties printed to standard output."""
    cost: Cost
    openings: list[Opening]
    """Each is named by the line that asked for it. Party 1 has rank 0."""

    def __repr__(self) -> str:
        spent = f"{self.cost.rounds:,} rounds, {self.cost.bytes:,} bytes"
        return f"<ScriptRun: {self.cost.parties} parties, {spent}, {len(self.openings):,} openings>"

    def to_frame(self) -> Any:
        """The openings, as a pandas DataFrame."""
        return frame([vars(opening) for opening in self.openings])


def run_crypten(
    program: str | os.PathLike[str] | Callable[..., Any],
    *arguments: Any,
    private: Sequence[Any] | None = None,
    engine: Engine = "mpc",
    debug: bool = False,
    live: bool = False,
    deadline: float = 60,
) -> ScriptRun:
    """Each party runs a CrypTen program: a script's path, or a function.

    Args:
        arguments: the script's, or the function's. Every party gets them, in the clear, with
            whatever else the function uses from outside itself.
        private: for a function, a first argument for each rank, which no other party is sent.
            It holds only plain data and tensors, as what the function returns must.
        debug: compute in the clear, and raise at a value out of range. So does "plaintext".
        live: print as the program goes. With active security, output otherwise waits until the
            last check has passed.

    Raises:
        BadInput: the program failed, and the text names its line.
        PeerFault: a party deviated, or was lost.
        Undecided: the parties fell out of step, by a deviation or by the program's doing.
    """
    committee, debug = committee_of(engine) or Parties(), debug or engine == "plaintext"
    if debug and committee.deviate:
        raise BadInput("a run in the clear has no checks that could catch a party that deviates")
    if debug:
        committee = replace(committee, security="passive")
    if private is not None and not (callable(program) and len(private) == committee.count):
        raise BadInput(f"private is for a function, and has {committee.count} entries")
    part = _Part.of(program, arguments, private is not None, debug)
    launcher = _Launcher(Transcript(live or committee.security != "active"), private or ())
    rehearsal = Rehearsal({}, part, committee, deadline)
    try:
        cost = rehearsal.run(answer=launcher.answer)
    except (BadInput, KeyboardInterrupt):  # no check has failed, and the output may say why
        if all(map(_is_no_accusation, rehearsal.failures.values())):
            launcher.transcript.release()
        raise
    launcher.transcript.release()
    ends = [rehearsal.result(party, _Ended) for party in rehearsal.parties]
    return ScriptRun(
        [end.value and _plain().unpacked(end.value) for end in ends],
        "".join(line.text for line in launcher.transcript.lines if not line.is_error),
        cost.among(None) if debug else cost,
        ends[0].openings,
    )


def _is_no_accusation(failure: Exception) -> bool:
    return isinstance(failure, BadInput) or getattr(failure, "reason", "") == OWN_TROUBLE


def _plain() -> Any:
    """The module that packs values. It loads torch, which the launcher of a script never needs."""
    return pkgutil.resolve_name("mpc.tensors.plain")


class _Returning(msgspec.Struct, tag=True):
    value: bytes | None
    """None if it cannot be sent."""


class _AskReturned(msgspec.Struct, tag=True):
    pass


class _AskPrivate(msgspec.Struct, tag=True):
    pass


class _Ended(msgspec.Struct):
    value: bytes | None
    openings: list[Opening]


class _Launcher:
    """It answers the parties' processes, as the parent of `run_multiprocess` would."""

    def __init__(self, transcript: Transcript, private: Sequence[Any]) -> None:
        self.transcript = transcript
        try:
            self._private = [_plain().packed(value) for value in private]
        except TypeError as error:
            raise BadInput(f"private: {error}") from None
        self._returned: dict[str, bytes | None] = {}

    def answer(self, role: str, question: bytes) -> object:
        match decode(question, Printed | _Returning | _AskReturned | _AskPrivate):
            case Printed() as line:
                self.transcript.add(role, line)
            case _Returning(value):
                self._returned[role] = value
            case _AskReturned():
                return [self._returned[party] for party in sorted(self._returned)]
            case _AskPrivate():
                return self._private[int(role.split()[-1]) - 1]
        return None


@dataclass(frozen=True)
class _OneMachine:
    seat: Seat
    is_rehearsal: bool = True

    def show(self, line: Printed) -> None:
        self.seat.ask_launcher(line, None)

    def before_opening(self) -> None:
        """A rehearsal may be run again at will."""

    def returned(self, own: object, barrier: Callable[[], None]) -> list[object]:
        try:
            data = _plain().packed(own)
        except (TypeError, OverflowError):
            data = None
        self.seat.ask_launcher(_Returning(data), None)
        barrier()
        heard = self.seat.ask_launcher(_AskReturned(), list[bytes | None])
        unsent = Unsent("only plain data and tensors pass between parties")
        values = [_plain().unpacked(data) if data else unsent for data in heard]
        values[self.seat.network.rank] = own
        return values


@dataclass(frozen=True)
class _Part:
    """What each party's process is sent."""

    program: Script | bytes
    has_private: bool
    debug: bool
    folder: str
    environment: dict[str, str]
    seed: int

    @classmethod
    def of(cls, program: Any, arguments: Sequence[Any], has_private: bool, debug: bool) -> "_Part":
        if callable(program):
            settings = None
            if config := sys.modules.get("crypten.config"):
                # A copy of `cfg` would take a function's settings, and CrypTen would not.
                own = pkgutil.resolve_name, ("crypten.config:cfg",)
                copyreg.pickle(type(config.cfg), lambda _: own)
                settings = config.cfg.config
            program = pickled((program, arguments, settings))
        else:
            program = Script.read(Path(program), arguments)
        return cls(program, has_private, debug, os.getcwd(), dict(os.environ), secrets.randbits(32))

    def __call__(self, seat: Seat) -> _Ended:
        import torch

        from mpc.engines.clear import MirrorParty

        os.chdir(self.folder)
        os.environ.update(self.environment)
        os.dup2(2, 1)  # or what a child process prints would be lost
        # Stock CrypTen forks, so a program counts on equal plain draws. No secret uses these.
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(self.seed)
        party = MirrorParty(seat.network) if self.debug else seat.network.party()
        if isinstance(script := self.program, Script):
            play(party, script, _OneMachine(seat), script.forks)
            return _Ended(None, party.openings)
        value = play(party, partial(self._call, script, seat), _OneMachine(seat), forks=False)
        return _Ended(value, party.openings)

    def _call(self, function_and_more: bytes, seat: Seat) -> bytes | None:
        """It is loaded only now, so that the names which it takes from CrypTen are ours."""
        from crypten.config import cfg

        function, arguments, settings = unpickled(function_and_more)
        cfg.set_config(settings or cfg.config)
        if self.has_private:
            arguments = _plain().unpacked(seat.ask_launcher(_AskPrivate(), bytes)), *arguments
        value = function(*arguments)
        return None if value is None else _plain().packed(value)
