"""However the launcher ends, no process outlives it."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def mid_run(tmp_path):
    """A `disclose run` that cannot finish, since a role is stopped, and its descendants."""
    values = np.random.default_rng(0).integers(-999, 999, (3000, 8))
    np.savetxt(tmp_path / "table.csv", np.c_[values[:, 0] > 900, values], "%d", ",")
    command = [sys.executable, "-m", "launch", "run", tmp_path / "table.csv", "--no-header"]
    with subprocess.Popen(
        [*command, "--label", "1"],
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as launcher:
        family = []
        try:
            assert any(line.startswith("Depositing") for line in launcher.stderr)
            family = psutil.Process(launcher.pid).children(recursive=True)
            assert len(family) == 8  # two fork servers and six roles
            next(role for role in family if role.ppid() != launcher.pid).suspend()
            yield launcher, family
        finally:
            launcher.kill()
            for process in filter(alive, family):
                process.kill()


def test_ctrl_c(mid_run):
    launcher, family = mid_run
    os.killpg(launcher.pid, signal.SIGINT)
    assert launcher.wait() == 130
    assert not any(map(alive, family))
    assert "Traceback" not in launcher.stderr.read()


@pytest.mark.slow
@pytest.mark.timeout(90)
def test_the_launcher_is_killed(mid_run):
    launcher, family = mid_run
    launcher.kill()
    while any(map(alive, family)):
        time.sleep(0.05)
    assert "Traceback" not in launcher.stderr.read()
