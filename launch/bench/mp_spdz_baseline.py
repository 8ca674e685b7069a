"""MP-SPDZ's comparisons, run from the built copy that DISCLOSE_MP_SPDZ names."""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from launch.bench.figure import require
from launch.net.ports import free_ports
from mpc.engines import Security
from protocol.errors import DisclosureError

PARTIES = {"passive": ["replicated-ring-party.x"], "active": ["ps-rep-ring-party.x", "-B", "3"]}

# Its quickest form: a loop over vectors of this size, with the signs opened as bits.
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


def mp_spdz_comparisons(security: Security, count: int) -> tuple[float, float] | None:
    """Seconds, with preprocessing, and bytes sent by all parties. None if no copy is named."""
    if not (named := os.environ.get("DISCLOSE_MP_SPDZ")):
        return None
    copy, (program, *options) = Path(named).absolute(), PARTIES[security]
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: object) -> str:
            try:
                ended = subprocess.run(
                    list(map(str, command)),
                    cwd=folder,
                    env=os.environ | {"LD_LIBRARY_PATH": str(copy)},
                    capture_output=True,
                    text=True,
                    timeout=600,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise DisclosureError(f"cannot run MP-SPDZ: {error}") from None
            if ended.returncode:
                raise DisclosureError(f"MP-SPDZ failed: {ended.stderr[-2000:].strip()}")
            return ended.stdout + ended.stderr

        Path(folder, "signs.mpc").write_text(
            _PROGRAM.format(count=count, vector=min(count, _VECTOR))
        )
        run(sys.executable, copy / "compile.py", "-R", 64, "-Z", 3, "signs.mpc")
        run(copy / "Scripts/setup-ssl.sh", 3)
        Path(folder, "hosts").write_text(
            "".join(f"127.0.0.1:{at}\n" for at in free_ports(3, range(20_000, 30_000)))
        )
        with ThreadPoolExecutor(3) as pool:
            said, *_ = pool.map(
                lambda rank: run(copy / program, rank, "signs", "-ip", "hosts", *options), range(3)
            )
    require(f"negative: {count // 2}\n" in said, "MP-SPDZ's result is wrong")
    seconds, megabytes = re.findall(r"(?:Time1|Global data sent) = (\S+)", said)
    return float(seconds), 1e6 * float(megabytes)
