"""One party's run of a program. It is the same in a rehearsal and on a host."""

import functools
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, Protocol

from launch.files import read_file
from launch.net.network import WRONG_SIZE
from launch.scripts.output import Printed, captured
from mpc import bridge
from mpc.party import Party
from mpc.peers import Contradiction, OutOfStep
from protocol.errors import BadInput, DisclosureError, PeerFault, Undecided

_MAX_BYTES = 16 << 20
_ROOT = Path(__file__).parents[2]
_NOT_THE_USERS = (
    *(f"{_ROOT / package}/" for package in ("launch", "minimal_disclosure", "mpc", "protocol")),
    *(f"{sysconfig.get_path(name)}/" for name in ("stdlib", "purelib", "platlib")),
    "<frozen",
)


@dataclass(frozen=True)
class Script:
    """A program's file. The bytes that were read once are those that are pinned, and run."""

    path: str
    source: bytes
    arguments: tuple[str, ...]

    @classmethod
    def read(cls, path: Path, arguments: Iterable[object] = ()) -> "Script":
        """Raises `BadInput` if it cannot be read, or is not Python."""
        script = cls(str(path), read_file(path, _MAX_BYTES), tuple(map(str, arguments)))
        try:
            compile(script.source, script.path, "exec")
        except (SyntaxError, ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not a Python script: {error}") from None
        return script

    @property
    def forks(self) -> bool:
        """Whether stock CrypTen would run its top level once, and only its functions in parties."""
        return b"run_multiprocess" in self.source

    def __call__(self) -> None:
        """Run it as Python runs its main script."""
        main, before = ModuleType("__main__"), (sys.modules["__main__"], sys.argv, sys.path[:])
        main.__file__ = os.path.abspath(self.path)
        sys.modules["__main__"], sys.argv = main, [self.path, *self.arguments]
        sys.path.insert(0, os.path.dirname(os.path.realpath(self.path)))
        try:
            exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(main))
        except SystemExit as ended:
            if ended.code:
                raise
        finally:
            sys.modules["__main__"], sys.argv, sys.path[:] = before


class Surroundings(Protocol):
    """What differs between one machine and separate hosts."""

    is_rehearsal: bool

    def show(self, line: Printed) -> None:
        """Take a line of the program's output."""

    def before_opening(self) -> None:
        """This party is about to help open something."""

    def returned(self, own: object, barrier: Callable[[], None]) -> list[object]:
        """What a function of `run_multiprocess` gave in each party, by rank."""


@dataclass(frozen=True)
class Unsent:
    """In place of what another party's function returned."""

    why: str


def play(party: Party, program: Callable[[], Any], around: Surroundings, forks: bool) -> Any:
    """Run a program with CrypTen on this party, and return its value once all have ended.

    Args:
        forks: whether the program uses `run_multiprocess`.

    Raises:
        BadInput: the program failed. The text has its lines.
        Contradiction, DisclosureError: a party deviated, was lost, or is out of step.
    """
    return _Run(party, around, forks).play(program)


class _Run:
    def __init__(self, party: Party, around: Surroundings, forks: bool) -> None:
        self._party, self._around, self._forks = party, around, forks
        self._world_size: int | None = None
        """Within a function of `run_multiprocess`: how many ranks it asked for."""

    def play(self, program: Callable[[], Any]) -> Any:
        from mpc.tensors.context import digest

        party = self._party
        # Launchers set the first two. The last stops any child from forming a stock group.
        os.environ.update(
            RANK=str(party.rank), WORLD_SIZE=str(party.count), GLOO_SOCKET_IFNAME="unsupported"
        )
        try:
            with bridge.computing_on(party), captured(self._show):
                context = bridge.crypten_context()
                context.is_rehearsal, context.launch = self._around.is_rehearsal, self._launch
                context.on_opening = self._name_of_opening
                value = program()
                context.agree(digest("the end"))
        except (Exception, SystemExit) as error:
            raise self._explained(party.failure or error) from None
        return value

    def _launch(self, world_size: int, maxsize: object = None) -> Callable[..., Any]:
        """`run_multiprocess`. The processes are there, so it only calls the function."""

        def decorate(function: Callable[..., Any]) -> Callable[..., list[object]]:
            @functools.wraps(function)
            def launched(*arguments: Any, **options: Any) -> list[object]:
                return self._call(world_size, functools.partial(function, *arguments, **options))

            return launched

        return decorate

    def _call(self, world_size: int, function: Callable[[], Any]) -> list[object]:
        import crypten

        links, count = crypten.communicator.get(), self._party.count
        if self._world_size:
            raise NotImplementedError("run_multiprocess is not supported within itself")
        if not 1 <= world_size <= count:
            raise ValueError(
                f"world_size={world_size} needs as many parties, and there are {count}"
            )
        links.barrier()  # all have written whatever files the program makes first
        self._set_world_size(links, world_size)
        own = function()
        self._set_world_size(links, None)
        return self._around.returned(own, links.barrier)[:world_size]

    def _set_world_size(self, links: Any, world_size: int | None) -> None:
        sys.stdout.flush()
        self._world_size, links.world_size = world_size, world_size or self._party.count

    @property
    def _is_helper(self) -> bool:
        return self._party.rank >= (self._world_size or self._party.count)

    def _show(self, text: str, is_error: bool) -> None:
        if not self._is_helper:
            self._around.show(Printed(text, is_error, self._forks and not self._world_size))

    def _name_of_opening(self) -> str:
        self._around.before_opening()
        for frame, line in traceback.walk_stack(sys._getframe()):
            if _is_the_users(frame):
                return f"{os.path.basename(frame.f_code.co_filename)}, line {line}"
        return "get_plain_text"

    def _explained(self, error: BaseException) -> BaseException:
        frames = [at for at in traceback.walk_tb(error.__traceback__) if _is_the_users(at[0])]
        if (
            isinstance(error, PeerFault)
            and error.reason == WRONG_SIZE
            and not self._party.is_active
        ):
            error = OutOfStep(self._party.rank, int(error.role.split()[-1]) - 1)
        if isinstance(error, OutOfStep):
            return Undecided(f"at line {frames[-1][1]}, {error}" if frames else str(error))
        if isinstance(error, Contradiction | DisclosureError):
            return error
        lines = "".join(traceback.StackSummary.extract(frames[-5:]).format())
        cause = "".join(traceback.format_exception_only(error)).strip().removeprefix("mpc.party.")
        text = f"the program failed at rank {self._party.rank}:\n{lines}{cause}"
        if self._is_helper:
            text += (
                f"\nIt asks for {self._world_size} ranks, and this party runs it too, to hold "
                f"shares. Let it allow for rank {self._party.rank}, or use fewer parties"
            )
        return BadInput(text)


def _is_the_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_NOT_THE_USERS)
