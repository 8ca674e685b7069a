"""Calls a function in another process, so that a parser that fails costs only its own file.

The process has a limit on its time and its memory, is used again for later calls, and ends with
its parent, as does any program that it runs. It is no defence against a file that takes a parser
over. Arguments and results travel as MessagePack, by the function's type hints. A library's
process pool would unpickle what a parser sends, and its workers would outlive a killed parent.
"""

import fcntl
import importlib
import inspect
import os
import resource
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar, get_args, get_type_hints

from msgspec import Raw, msgpack

from protocol.documents import limits
from protocol.errors import NotSetUp

T = TypeVar("T")

_MODULE = "protocol.documents.sandbox"
_IDLE_SECONDS = 15
"""A worker that has had no call for so long gets no other, and soon ends."""
_RESULT, _DONE, _RAISED, _NOT_SET_UP = range(4)

_one_at_a_time = threading.Lock()
_idle = defaultdict[int, list["_Worker"]](list)
"""By process id, since a forked process must not share its parent's workers."""
_type_hints = cache(get_type_hints)


class ParserFailed(Exception):
    """The function raised, crashed, or passed its limit on time or memory."""


def call(function: Callable[..., T], *arguments: object) -> T:
    """The result of a module's function. Raises ParserFailed, or NotSetUp for a missing library."""
    with _one_at_a_time:  # or each thread could take the whole limit on memory
        [result] = _results(function, arguments, _type_hints(function)["return"])
    return result


def stream(function: Callable[..., Iterator[T]], *arguments: object) -> Generator[T, None, None]:
    """As `call`, for a generator function. The limit on time is for each item.

    It does not wait its turn, since the caller may need `call` between two items.
    """
    return _results(function, arguments, get_args(_type_hints(function)["return"])[0])


def _results(function: Callable, arguments: tuple, result_type: Any) -> Generator[Any, None, None]:
    worker = _take_worker()
    try:
        worker.line.send_bytes(msgpack.encode([function.__module__, function.__name__, arguments]))
        while True:
            status, value = msgpack.decode(worker.line.recv_bytes(), type=tuple[int, Raw])
            if status != _RESULT:
                break
            yield msgpack.decode(value, type=result_type)
    except (EOFError, OSError):
        raise ParserFailed from None
    # It is put back only after a whole exchange, so an interrupted one leaves no stale reply.
    _idle[os.getpid()].append(worker)
    if status == _RAISED:
        raise ParserFailed
    if status == _NOT_SET_UP:
        raise NotSetUp(msgpack.decode(value))


def _take_worker() -> "_Worker":
    with suppress(IndexError):
        while True:
            worker, now = _idle[os.getpid()].pop(), time.monotonic()
            if now - worker.taken_at < _IDLE_SECONDS:
                worker.taken_at = now
                return worker
    return _Worker()


class _Worker:
    """A process that runs `_serve`. It is killed when this object goes."""

    def __init__(self) -> None:
        variables = {
            "DISCLOSE_PARSER_SECONDS": str(limits.PARSER_SECONDS),
            "DISCLOSE_PARSER_MEGABYTES": str(limits.PARSER_BYTES >> 20),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "LC_ALL": "C.UTF-8",  # libarchive drops the names that the locale cannot spell
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_THREAD_LIMIT"), "1"),
        }
        self.line, far_end = Pipe()
        with far_end:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", _MODULE, str(far_end.fileno())],
                pass_fds=[far_end.fileno()],
                env=os.environ | variables,
                process_group=0,
                stdin=subprocess.PIPE,  # nothing is sent: it ends when this closes
                stdout=subprocess.DEVNULL,  # parsers print, and what they print quotes documents
                stderr=subprocess.DEVNULL,
            )
        self.taken_at = time.monotonic()
        weakref.finalize(self, _kill, process, os.getpid())
        try:
            self.line.recv_bytes()
        except (EOFError, OSError):
            raise NotSetUp(f"the parsers do not start; `python -m {_MODULE}` says why") from None


def _kill(process: subprocess.Popen, parent: int) -> None:
    if os.getpid() == parent:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def _serve(line: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (limits.PARSER_BYTES, limits.PARSER_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # When the parent's end of this pipe closes, SIGIO ends our group, Tesseract included.
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    line.send_bytes(b"ready")
    while line.poll(2 * _IDLE_SECONDS):
        request = msgpack.decode(line.recv_bytes(), type=tuple[str, str, list[Raw]])
        for reply in _replies(*request):
            signal.alarm(0)  # the parent may take long over an item
            line.send_bytes(msgpack.encode(reply))


def _replies(module: str, name: str, encoded: list[Raw]) -> Iterator[tuple[int, object]]:
    try:
        function = getattr(importlib.import_module(module), name)
        hints = _type_hints(function).values()
        arguments = [
            msgpack.decode(argument, type=hint)
            for argument, hint in zip(encoded, hints, strict=False)
        ]
        # Nothing handles the alarm, so it ends even a parser that is not written in Python.
        signal.alarm(limits.PARSER_SECONDS)
        result = function(*arguments)
        for item in result if inspect.isgenerator(result) else [result]:
            yield _RESULT, item
            signal.alarm(limits.PARSER_SECONDS)
        yield _DONE, None
    except ImportError as error:
        yield _NOT_SET_UP, f"{error.name} cannot be imported; install this package again"
    except NotSetUp as error:
        yield _NOT_SET_UP, str(error)
    except MemoryError:
        os._exit(1)  # the next file gets a process whose memory is free
    except Exception:
        yield _RAISED, None


if __name__ == "__main__" and sys.argv[1:]:
    _serve(Connection(int(sys.argv[1])))
