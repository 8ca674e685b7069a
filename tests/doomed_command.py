"""`disclose` in a forked process, which may be set to die at one of its steps, or at each."""

import json
import os
import signal
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from launch.cli import application
from launch.cli import main as disclose
from launch.net import connect
from launch.net.network import Network
from launch.review import desk
from launch.session import host, readiness, roll_call
from launch.session.state import State
from protocol.documents.terms import terms_of
from protocol.errors import BadInput

# Once, in the fork server, what each command would otherwise load or work out for itself.
readiness.version, readiness.needs = cache(readiness.version), cache(readiness.needs)
for role in ("party 1", "court"):
    readiness._libraries(role)
with suppress(BadInput):
    application()(["matter", "status", "--home", os.devnull])
terms_of("")

# Nobody here is a person, or far away.
desk._POLL_SECONDS = host._RETRY_SECONDS = connect._REDIAL_SECONDS = 0.08
roll_call._LOOK_SECONDS = roll_call._LATE_SECONDS = 3

# A killed process loses nothing that it has written, so there is no need to wait for the disk.
_execute = State.execute
State.execute = lambda state, sql, *more: _execute(
    state, sql.replace("synchronous = EXTRA", "synchronous = OFF"), *more
)


def main(line):
    folder, arguments, dies_at = json.loads(line.recv_bytes())
    os.chdir(folder)
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    (steps := Path("steps")).touch()
    passed = set(steps.read_text().splitlines())

    def mortal(method):
        """A step ends after each message to or from a client, and each write to the state.

        Its name is the same in any run, so a role dies there at most once.
        """

        def call(owner, subject, *more):
            result = method(owner, subject, *more)
            if isinstance(owner, Network):
                step = msgspec.msgpack.decode(more[0] if more else result)["step"]
                subject = f"{subject} {step}"
            elif subject == "messages handled":
                subject = f"{subject} {more[0].decode()}"
            # Each restart adds to these, so there would be no end to them.
            is_new = not subject.startswith(("play ", "interruption "))
            if is_new and (name := f"{method.__name__} {subject}") not in passed:
                passed.add(name)
                with steps.open("a") as file:
                    print(name, file=file)
                if dies_at in ("each", len(passed)):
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
        line.send_bytes(str(stop.code).encode())
