"""What a program prints: taking it from a party, and holding it until no check can fail."""

import contextlib
import io
import logging
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import msgspec


class Printed(msgspec.Struct, frozen=True, tag=True):
    """A line, or as much of one as was flushed."""

    text: str
    is_error: bool
    is_common: bool
    """Whether stock CrypTen would have run this part of the program once, and not in each party."""


class Transcript:
    """Shows the parties' output on this process's own streams."""

    def __init__(self, live: bool) -> None:
        """Unless `live`, nothing is shown before `release`."""
        self.lines: list[Printed] = []
        self._live, self._shown = live, 0
        self._streams = sys.stdout, sys.stderr
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, role: str, line: Printed) -> None:
        """Common lines that the parties print alike count once."""
        if line.is_common:
            counts = self._counts[line.text]
            counts[role] += 1
            if any(count >= counts[role] for other, count in counts.items() if other != role):
                return
        self.lines.append(line)
        if self._live:
            self.release()

    def release(self) -> None:
        """Show what is held."""
        for line in self.lines[self._shown :]:
            self._shown += 1  # first, or Ctrl-C could have the line shown twice
            print(line.text, end="", file=self._streams[line.is_error], flush=True)


class _Sink(io.RawIOBase):
    def __init__(self, take: Callable[[str, bool], None], is_error: bool) -> None:
        self._take, self._is_error, self._process = take, is_error, os.getpid()

    def fileno(self) -> int:
        return 1 + self._is_error

    def writable(self) -> bool:
        return True

    def write(self, data: object) -> int:
        view = memoryview(data)  # type: ignore[arg-type]
        if os.getpid() != self._process:  # a child must keep off its parent's lines
            return os.write(self.fileno(), view)
        self._take(str(view, "utf-8", "backslashreplace"), self._is_error)
        return len(view)


@contextlib.contextmanager
def captured(take: Callable[[str, bool], None]) -> Iterator[None]:
    """Give each line that Python prints to `take`, with whether it went to standard error."""
    out, error = (
        io.TextIOWrapper(
            io.BufferedWriter(_Sink(take, is_error)), "utf-8", "backslashreplace", None, True
        )
        for is_error in (False, True)
    )
    logging.root.handlers.clear()  # CrypTen's import left one that writes to the real stream
    with out, error, contextlib.redirect_stdout(out), contextlib.redirect_stderr(error):
        yield
