"""One secure linear program (LP) a point, and plain comparisons, among three MPyC parties.

Each party is this module, run as a program.
"""

import asyncio
import importlib
import json
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from launch.experiments.baselines.programs import run_program
from launch.experiments.benchmark import require
from launch.net.simulated import free_ports
from mpc.ring import spans

HOST = "127.0.0.1"
PORTS = range(10_000, 20_000)
PARTIES = 3
RAY_LIMIT = 2**16
BITS, FRACTION_BITS = 64, 32
TOLERANCE = 2.0**-18
"""Above the rounding that pivots gather, and below one step of a ray's entry."""
PIVOTS_A_DIMENSION = 50
COMPARISONS_A_BATCH = 2_000
"""MPyC holds a Python integer for every bit of every comparison in flight."""


def seconds_a_program(rays: np.ndarray, rows: Sequence[int]) -> tuple[float, list[bool]]:
    """Mean seconds an LP, and whether each row is a non-negative combination of the others."""
    job = {"kind": "programs", "values": rays.tolist(), "rows": rows}
    seconds, verdicts = _among_parties(job, timeout=60 + len(rows) * (60 + rays.size / 2))
    return seconds / len(rows), verdicts


def comparisons_a_second(count: int) -> float:
    """The rate at which 64-bit secure integers are compared with zero and the bits opened."""
    values = np.random.default_rng(0).integers(-(2**63), 2**63, count)
    job = {"kind": "comparisons", "values": values.tolist()}
    seconds, negative = _among_parties(job, timeout=60 + count / 10)
    require(negative == (values < 0).tolist(), "MPyC opened a wrong sign")
    return count / seconds


def _among_parties(job: dict[str, Any], timeout: float) -> tuple[float, list[bool]]:
    """The slowest party's seconds, and the bits that all of them opened."""
    addresses = [f"-P{HOST}:{port}" for port in free_ports(PARTIES, PORTS)]
    command = [sys.executable, "-P", "-m", __name__, "--no-log", *addresses]

    def party(index: int) -> Any:
        # Only the first party knows the values; the others need their shape.
        values = job["values"] if index == 0 else np.zeros_like(job["values"]).tolist()
        given = json.dumps(job | {"values": values})
        ended = run_program("MPyC", *command, f"-I{index}", input=given, timeout=timeout)
        return json.loads(ended.stdout)

    with ThreadPoolExecutor(PARTIES) as pool:
        seconds, bits = zip(*pool.map(party, range(PARTIES)), strict=True)
    require(all(opened == bits[0] for opened in bits), "MPyC's parties disagree")
    return max(seconds), bits[0]


class _Ratio:
    """Orders (numerator, denominator) pairs without dividing, as a key for MPyC's argmin."""

    size = 2

    def __init__(self, pairs: Any) -> None:
        self.above, self.below = pairs[..., 0], pairs[..., 1]

    def __lt__(self, other: "_Ratio") -> Any:
        return self.above * other.below < other.above * self.below


async def _is_combination(mpc: Any, others: Any, target: Any) -> bool:
    """Phase one of the simplex method on `weights @ others = target`, `weights >= 0`.

    The revised form, since truncation is dear and a full tableau truncates every entry at every
    pivot. Pivots are secret unit vectors.
    """
    size, array = len(target), type(target)
    signs = 1 - 2 * (target < 0)
    # The basis's inverse beside the basic values; under them, minus the prices and the residual.
    table = np.hstack((signs * np.eye(size, dtype=int), (signs * target).reshape(size, 1)))
    table = np.vstack((table, -table.sum(axis=0).reshape(1, size + 1)))
    for _ in range(PIVOTS_A_DIMENSION * size):
        entering, cost = (others @ table[size, :size]).argmin()
        unmet = table[size, size] < -TOLERANCE
        if not await mpc.output(unmet * (cost < -TOLERANCE)):
            return not await mpc.output(unmet)
        column = table[:, :size] @ (entering @ others)
        # A row that cannot leave gets the ratio 1/0.
        eligible = column[:size] > TOLERANCE / size
        above, below = eligible * (table[:size, size] - 1) + 1, eligible * column[:size]
        pairs: Any = np.stack((above, below), axis=1)
        leaving, _ = pairs.argmin(key=_Ratio)
        pivot_row = (leaving @ table[:size]) * (1 / (leaving @ column[:size]))
        table -= np.outer(column - np.concatenate((leaving, array(np.zeros(1, int)))), pivot_row)
    raise RuntimeError("the secure simplex did not end")


async def _programs(mpc: Any, rays: Any, rows: Sequence[int]) -> list[bool]:
    return [
        await _is_combination(mpc, np.vstack((rays[:row], rays[row + 1 :])), rays[row])
        for row in rows
    ]


async def _comparisons(mpc: Any, values: Any) -> list[bool]:
    negative: list[bool] = []
    for at in spans(len(values), COMPARISONS_A_BATCH):
        negative += map(bool, await mpc.output(values[at] < 0))
    return negative


async def _party(mpc: Any, job: dict[str, Any]) -> tuple[float, list[bool]]:
    # MPyC has no option for the address that it listens on, and would take every interface.
    loop: Any = asyncio.get_running_loop()
    loop.create_server = partial(loop.create_server, host=HOST)
    await mpc.start()
    values = np.array(job["values"])
    if job["kind"] == "programs":
        # Left to guess, the parties that hold zeros would take the array for integral.
        secret = mpc.SecFxp(BITS, FRACTION_BITS).array(values / RAY_LIMIT, integral=False)
        work = partial(_programs, rows=job["rows"])
    else:
        secret, work = mpc.SecInt(BITS).array(values.astype(object)), partial(_comparisons)
    shared = mpc.input(secret, senders=0)
    # The clock starts once every party holds its shares.
    await mpc.gather(shared)
    await mpc.transfer(None)
    started = time.perf_counter()
    bits = await work(mpc, shared)
    seconds = time.perf_counter() - started
    await mpc.shutdown()
    return seconds, bits


if __name__ == "__main__":
    # Only ever in a party's process: MPyC parses the command line when it is imported.
    runtime = importlib.import_module("mpyc.runtime").mpc
    json.dump(runtime.run(_party(runtime, json.load(sys.stdin))), sys.stdout)
