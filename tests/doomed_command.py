"""`disclose` in a forked process, which may be set to die at one of its steps."""

import json
import os
import signal
import sys
from itertools import count
from pathlib import Path

from launch.cli import main as disclose
from launch.matter.state import State
from launch.net.network import Network
from protocol.documents import extraction


def main(line):
    folder, arguments, dies_at = json.loads(line.recv_bytes())
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    steps = count(1)
    if isinstance(arguments[-1], dict):
        other, usual = arguments.pop(), extraction._installed
        extraction._installed = lambda name: other.get(name) or usual(name)

    def mortal(method):
        """A step ends after each message to or from a client, and each write to the state."""

        def call(*arguments):
            result = method(*arguments)
            if next(steps) == dies_at:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return call

    for owner, name in ((Network, "send"), (Network, "receive"), (State, "keep"), (State, "put")):
        setattr(owner, name, mortal(getattr(owner, name)))
    sys.argv = ["disclose", *arguments]
    try:
        disclose()
    except SystemExit as stop:
        sys.stdout.flush()
        Path("steps").write_text(str(next(steps) - 1))
        line.send_bytes(str(stop.code).encode())
