"""Commands in processes of their own, and what each spends."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Spent:
    """By a process, with the children that it waited for."""

    seconds: float = 0
    cpu_seconds: float = 0
    memory: int = 0
    """The peak of the largest process, in bytes."""

    def __add__(self, later: "Spent") -> "Spent":
        times = self.seconds + later.seconds, self.cpu_seconds + later.cpu_seconds
        return Spent(*times, max(self.memory, later.memory))


def disclose(*arguments: object) -> Sequence[object]:
    """That command, as `run_together` takes it."""
    return "-m", "launch", *arguments


def run_together(
    *commands: Iterable[object], meanwhile: Callable[[], None] = lambda: None
) -> Spent:
    """Run Python with each list of arguments, until all have ended or one has failed."""
    started, spent, running = time.perf_counter(), Spent(), []
    with ExitStack() as stack, tempfile.TemporaryFile("a+", errors="replace") as log:
        for command in commands:
            line = [sys.executable, "-P", *map(str, command)]
            running.append(stack.enter_context(subprocess.Popen(line, stdout=log, stderr=log)))
            stack.callback(running[-1].kill)
        while running:
            meanwhile()
            time.sleep(_POLL_SECONDS)
            for process in running[:]:
                ended, status, usage = os.wait4(process.pid, os.WNOHANG)
                if ended:
                    process.returncode = status
                    if status:
                        log.seek(0)
                        raise AssertionError(f"a command failed: {log.read()[-2000:]}")
                    spent += Spent(0, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
                    running.remove(process)
    return spent + Spent(time.perf_counter() - started)
