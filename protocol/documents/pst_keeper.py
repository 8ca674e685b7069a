"""The process that owns the folder into which readpst writes, and runs readpst.

When its standard input closes, as it does however its parent ends, it ends readpst and removes the
folder. Each line is JSON: it writes the folder, reads a command, and writes the exit status.
"""

import json
import resource
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

LOG = "log"
"""The file in the folder that gets what the command prints."""


def _say(value: object) -> None:
    print(json.dumps(value), flush=True)


def _main() -> None:
    for one in signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        signal.signal(one, lambda *_: None)  # readpst would inherit SIG_IGN
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as folder:
        _say(folder)
        if not (command := sys.stdin.readline()):
            return
        with Path(folder, LOG).open("wb") as log:
            process = subprocess.Popen(json.loads(command), stdin=subprocess.DEVNULL, stdout=log)
        threading.Thread(target=lambda: _say(process.wait())).start()
        sys.stdin.read()
        process.kill()
        process.wait()


if __name__ == "__main__":
    _main()
