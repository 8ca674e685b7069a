"""Runs the parsers in a process of their own, so that one that fails costs only its file.

It bounds their time and memory. It is no defence against a file that takes a parser over.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec

from protocol.documents import limits
from protocol.documents.version2.parsed import IDLE_SECONDS, Job, Parsed
from protocol.errors import NotSetUp

ENTRY = "protocol.documents.version2.parsers"

_lock = threading.Lock()
_running: dict[int, "_Worker"] = {}
"""By process, since a forked one must not share its parent's."""


class _Worker:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        bounds = limits.PARSER_SECONDS, limits.PARSER_BYTES
        single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_THREAD_LIMIT"), "1")
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", ENTRY, *map(str, (theirs.fileno(), *bounds))],
                pass_fds=[theirs.fileno()],
                env=os.environ | single | {"PYTHONPATH": os.pathsep.join(sys.path)},
                process_group=0,
                stdin=subprocess.PIPE,  # nothing is sent: it ends when this closes
                stdout=subprocess.DEVNULL,  # parsers print, and what they print quotes documents
                stderr=subprocess.DEVNULL,
            )
        self.used_at = time.monotonic()
        self.line = Connection(ours.detach())
        weakref.finalize(self, _end, process, os.getpid())
        try:
            self.line.recv_bytes()
        except (EOFError, OSError):
            raise NotSetUp(f"the parsers do not start; `python -m {ENTRY}` says why") from None


def _end(process: subprocess.Popen, parent: int) -> None:
    if os.getpid() == parent:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def run(job: Job) -> Parsed | None:
    """None if the parser crashed, hung or swelled."""
    with _lock:
        # It is put back only after a whole exchange, so an interrupted one leaves no stale reply.
        worker = _running.pop(os.getpid(), None)
        if not worker or time.monotonic() - worker.used_at > IDLE_SECONDS:
            worker = _Worker()
        try:
            worker.line.send_bytes(msgspec.msgpack.encode(job))
            parsed = msgspec.msgpack.decode(worker.line.recv_bytes(), type=Parsed)
        except (EOFError, OSError):
            return None
        _running[os.getpid()], worker.used_at = worker, time.monotonic()
    if parsed.missing:
        raise NotSetUp(parsed.missing)
    return parsed
