"""Time SecretFlow SPU's comparisons: `python -I spu_script.py PROTOCOL COUNT`.

SPU pins old versions of numpy and jax, so this runs in an environment of its own and imports
nothing of the project.
"""

import importlib
import json
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

PARTIES = {"CHEETAH": 2, "ABY3": 3}
BOUND = 2**40


def is_negative(x: Any) -> Any:
    """The function that SPU compiles."""
    return x < 0


def measure(protocol: str, count: int, log: Path) -> tuple[float, int | None]:
    """The seconds of `count` comparisons, and the bytes sent if the log gives them."""
    # Otherwise jax silently narrows the values to 32 bits.
    importlib.import_module("jax").config.update("jax_enable_x64", True)
    spu = importlib.import_module("spu")
    frontend = importlib.import_module("spu.utils.frontend")

    # SPU reports its traffic only in the log of a profiled run.
    options = spu.libspu.logging.LogOptions()
    options.enable_console_logger = False
    options.system_log_path = str(log)
    spu.libspu.logging.setup_logging(options)
    config = spu.RuntimeConfig(
        protocol=getattr(spu.ProtocolKind, protocol), field=spu.FieldType.FM64
    )
    config.enable_pphlo_profile = True

    values = np.random.default_rng(0).integers(-BOUND, BOUND, count, dtype=np.int64)
    secret = spu.Visibility.VIS_SECRET
    executable, _ = frontend.compile(
        frontend.Kind.JAX, is_negative, (values,), {}, ["x"], [secret], lambda _: ["negative"]
    )
    if b"i64>>" not in executable.code:
        raise SystemExit("SPU did not compile a comparison of secret 64-bit values")

    # The steps of spu.simulation.Simulator, which itself would profile only the first party.
    parties = PARTIES[protocol]
    started = time.perf_counter()
    io = spu.Io(parties, config)
    shares = io.make_shares(values, secret)
    links = spu.link.Desc()
    for rank in range(parties):
        links.add_party(f"id_{rank}", f"thread_{rank}")

    def party(rank: int) -> Any:
        runtime = spu.Runtime(spu.link.create_mem(links, rank), config)
        runtime.set_var("x", shares[rank])
        runtime.run(executable)
        return runtime.get_var("negative")

    with ThreadPoolExecutor(parties) as pool:
        negative = io.reconstruct(list(pool.map(party, range(parties))))
    seconds = time.perf_counter() - started

    if not np.array_equal(negative, values < 0):
        raise SystemExit("SPU's comparisons are wrong")
    # These leave out sharing and opening, which the simulator does without the links.
    sent = re.findall(r"Link details: total send bytes (\d+)", log.read_text())
    return seconds, sum(map(int, sent)) if len(sent) == parties else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seconds, sent = measure(sys.argv[1], int(sys.argv[2]), Path(folder, "spu.log"))
    print(json.dumps({"seconds": seconds, "bytes": sent}))
