"""A process that pays for slow imports once, then forks a child for each role.

It is a fresh interpreter that never sees a matter's data, so a child holds only what it is
later sent. When its launcher goes, however abruptly, it ends all its children.
"""

import atexit
import contextlib
import importlib
import math
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from multiprocessing.connection import Connection

from protocol.errors import DisclosureError

_ENTRY = "launch.local.role_process"
_NUMBER = struct.Struct("<q")
_FORK = 0  # any other request is the id of a child to end

_ENVIRONMENT = {
    # One thread a role: the roles already fill the cores, and threads do not survive a fork.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc would otherwise return each batch's arrays to the kernel and fault them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class ForkServer:
    def __init__(self, entry: str, *preload: str) -> None:
        """Children run `main(connection)` of the module `entry`. Returns before the imports end."""
        self._socket, theirs = socket.socketpair()
        self._lock = threading.Lock()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno()), entry, *preload],
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C reaches the launcher alone, which tidies up
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def fork(self, timeout: float) -> tuple[int, Connection]:
        """A new child's process id, and a private line to it that never blocks for longer."""
        ours, theirs = socket.socketpair()
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", math.ceil(timeout), 0))
        with ours, theirs:
            return self._request(_FORK, [theirs.fileno()]), Connection(ours.detach())

    def end(self, child: int) -> int:
        """Kill a child if it still runs, and return its peak memory in bytes."""
        return self._request(child, []) if self.running else 0

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._process.terminate()
        self._process.wait()
        self._socket.close()

    def _request(self, number: int, descriptors: list[int]) -> int:
        with self._lock:
            try:
                socket.send_fds(self._socket, [_NUMBER.pack(number)], descriptors)
                return _NUMBER.unpack(self._socket.recv(_NUMBER.size, socket.MSG_WAITALL))[0]
            except BaseException as error:
                self.close()  # an answer may still come, and would be taken for the next
                if isinstance(error, OSError | struct.error):
                    raise DisclosureError("the process that starts the roles has ended") from None
                raise


_shared: dict[tuple[object, ...], ForkServer] = {}
_sharing = threading.Lock()


def shared_fork_server(entry: str, *preload: str) -> ForkServer:
    """One for this process's lifetime, so that later matters start at once."""
    key = (os.getpid(), entry, *preload)
    with _sharing:
        if key not in _shared or not _shared[key].running:
            _shared[key] = ForkServer(entry, *preload)
            atexit.register(_close_own, key)
        return _shared[key]


def client_fork_server() -> ForkServer:
    """Never loads torch. The trusted party of the plaintext engine starts here too."""
    return shared_fork_server(
        _ENTRY, "protocol.clients.producer", "protocol.clients.requester", "protocol.trent.trusted"
    )


def party_fork_server() -> ForkServer:
    return shared_fork_server(_ENTRY, "protocol.trent.committee", "mpc.engines.active.party")


def warm_up(engine: object) -> None:
    """This module is quick to import, so the servers can start beside other work."""
    if engine != "plaintext":
        party_fork_server()
    client_fork_server()


def _close_own(key: tuple[object, ...]) -> None:
    if key[0] == os.getpid() and key in _shared:
        _shared.pop(key).close()


def _serve(launcher: socket.socket, entry: str, preload: list[str]) -> None:
    main = importlib.import_module(entry).main
    for module in preload:
        importlib.import_module(module)
    children: set[int] = set()
    signal.signal(signal.SIGTERM, lambda *_: launcher.shutdown(socket.SHUT_RDWR))
    with contextlib.suppress(OSError):
        while (request := socket.recv_fds(launcher, _NUMBER.size, 1))[0]:
            (number,) = _NUMBER.unpack(request[0])
            if number != _FORK:
                children.remove(number)
                answer = _reap(number)
            elif answer := os.fork():
                children.add(answer)
                os.close(request[1][0])
            else:
                try:
                    signal.signal(signal.SIGTERM, signal.SIG_DFL)
                    launcher.close()
                    main(Connection(request[1][0]))
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(0)
            launcher.sendall(_NUMBER.pack(answer))
    for child in children:
        os.kill(child, signal.SIGKILL)
    for child in children:
        _reap(child)


def _reap(child: int) -> int:
    """Children are reaped only here, so the id cannot have passed to another process."""
    os.kill(child, signal.SIGKILL)
    return os.wait4(child, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2], sys.argv[3:])
    os._exit(0)  # torch takes a noticeable time to unload
