"""Comparisons by MP-SPDZ and by SecretFlow's SPU, each run as a program of its own."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from launch.experiments.benchmark import require
from launch.net.simulated import free_ports
from mpc.engines import Security
from protocol.errors import DisclosureError

_SPU_SCRIPT = Path(__file__).with_name("spu_script.py")
_MP_SPDZ = {"passive": ["replicated-ring-party.x"], "active": ["ps-rep-ring-party.x", "-B", "3"]}

# MP-SPDZ's quickest form: a loop over vectors of this size, with the signs opened as bits.
_VECTOR = 1 << 16
_PROGRAM = """
from Compiler.comparison import LtzRingRaw
signs = regint.Array({count})
start_timer(1)
@for_range({count} // {vector})
def _(at):
    values = sint(regint.inc({vector}, at * {vector} - {count} // 2))
    signs.assign(LtzRingRaw(values, 64).reveal().to_regint_by_bit(), at * {vector})
stop_timer(1)
print_ln("negative: %s", sint(signs[:]).sum().reveal())
"""


class Spent(NamedTuple):
    """What another engine spent on the comparisons, with its preprocessing."""

    seconds: float
    bytes: float
    """Sent by all its parties, or 0 if it does not say."""


def mp_spdz_comparisons(security: Security, count: int) -> Spent | None:
    """By the built copy that DISCLOSE_MP_SPDZ names, if any. Raises DisclosureError if it fails."""
    if not (named := os.environ.get("DISCLOSE_MP_SPDZ")):
        return None
    copy, (program, *options) = Path(named).absolute(), _MP_SPDZ[security]
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"LD_LIBRARY_PATH": str(copy)}
        run = partial(run_program, "MP-SPDZ", cwd=folder, env=environment, timeout=600)
        source = _PROGRAM.format(count=count, vector=min(count, _VECTOR))
        Path(folder, "signs.mpc").write_text(source)
        run(sys.executable, copy / "compile.py", "-R", 64, "-Z", 3, "signs.mpc")
        run(copy / "Scripts/setup-ssl.sh", 3)
        ports = free_ports(3, range(20_000, 30_000))
        Path(folder, "hosts").write_text("".join(f"127.0.0.1:{port}\n" for port in ports))
        with ThreadPoolExecutor(3) as pool:
            first, *_ = pool.map(
                lambda rank: run(copy / program, rank, "signs", "-ip", "hosts", *options), range(3)
            )
    said = first.stdout + first.stderr
    require(f"negative: {count // 2}\n" in said, "MP-SPDZ's result is wrong")
    seconds, megabytes = re.findall(r"(?:Time1|Global data sent) = (\S+)", said)
    return Spent(float(seconds), 1e6 * float(megabytes))


def spu_comparisons(protocol: Literal["CHEETAH", "ABY3"], count: int) -> Spent | None:
    """By SPU, if DISCLOSE_SPU_PYTHON or this Python has it. Raises DisclosureError if it fails."""
    python = os.environ.get("DISCLOSE_SPU_PYTHON")
    if not (python or importlib.util.find_spec("spu")):
        return None
    # -I keeps the script's folder off the path, where its modules could hide SPU's.
    ended = run_program("SPU", python or sys.executable, "-I", _SPU_SCRIPT, protocol, count)
    try:
        report = json.loads(ended.stdout.splitlines()[-1])
        return Spent(report["seconds"], report["bytes"] or 0)
    except (LookupError, TypeError, ValueError) as error:
        raise DisclosureError(f"SPU printed no measurement: {ended.stderr[-2000:]}") from error


def run_program(engine: str, *command: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """As `subprocess.run`, with the output captured. Raises DisclosureError if the engine fails."""
    try:
        ended = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, errors="replace", **options
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DisclosureError(f"cannot run {engine}: {error}") from None
    if ended.returncode:
        tail = ended.stderr[-2000:].strip()
        raise DisclosureError(f"{engine} failed with status {ended.returncode}: {tail}")
    return ended
