"""Comparisons on shares, among three parties and two, beside those of other engines."""

import importlib.util
import statistics
import tempfile
from collections.abc import Iterator

from launch.bench.figure import INSTALLING_MP_SPDZ, INSTALLING_MPYC, INSTALLING_SPU, Figure, skipped
from launch.bench.mp_spdz_baseline import mp_spdz_comparisons
from launch.bench.party_process import OurSigns, StockSigns
from launch.bench.spu_baseline import spu_comparisons
from launch.engine import Parties
from launch.local.fork_server import shared_fork_server
from launch.local.simulation import Simulation
from launch.result import Cost
from mpc.engines import Security
from protocol.progress import silent
from protocol.roles import committee


def against_other_engines(quick: bool) -> Iterator[Figure]:
    count, repeats = (1 << 8, 1) if quick else (1 << 20, 5)
    with tempfile.TemporaryDirectory() as folder:
        stock, _ = among_parties(StockSigns(count, min(repeats, 3), f"{folder}/rendezvous"))
    seconds: dict[Security, float] = {}
    targets: list[tuple[Security, float, int]] = [("passive", 18, 120), ("active", 2.5, 840)]
    for security, ratio, size in targets:
        seconds[security], cost = among_parties(OurSigns(count, repeats), security=security)
        name, ours = f"{security.title()} comparisons", seconds[security]
        detail = f"{count:,} values among three parties, results opened"
        rates = f"{count / ours:,.0f} a second, against {count / stock:,.0f}"
        yield Figure(name, stock / ours, "times stock CrypTen's rate", rates, at_least=ratio)
        yield Figure(name, cost.bytes / count / (repeats + 1), "bytes each", detail, at_most=size)
        if theirs := mp_spdz_comparisons(security, count):
            detail = f"{count / theirs[0]:,.0f} a second and {theirs[1] / count:,.0f} bytes each"
            yield Figure(name, theirs[0] / ours, f"times the rate of {security} MP-SPDZ", detail)
        else:
            yield skipped(f"{name} against MP-SPDZ", INSTALLING_MP_SPDZ)
    ours, active = seconds["passive"], seconds["active"]
    detail = f"{active:.2f} s against {ours:.2f} s"
    yield Figure("Active comparisons", active / ours, "times the passive time", detail, at_most=5)
    if spu := spu_comparisons("ABY3", count):
        detail = f"{count / spu[0]:,.0f} a second in its simulator, with sharing and opening"
        yield Figure(
            "Passive comparisons", spu[0] / ours, "times the rate of SPU's ABY3", detail, at_least=4
        )
    else:
        yield skipped("Comparisons against SPU", INSTALLING_SPU)
    if importlib.util.find_spec("mpyc"):
        from launch.bench.mpyc_baseline import comparisons_a_second

        rate = comparisons_a_second(few := 4 if quick else 300)
        detail = f"{rate:,.0f} a second on {few} values"
        yield Figure("Passive comparisons", count / ours / rate, "times MPyC's rate", detail)
    else:
        yield skipped("Comparisons against MPyC", INSTALLING_MPYC)


def among_parties(
    part: object, parties: int = 3, security: Security = "passive"
) -> tuple[float, Cost]:
    """The median over the repeats of the slowest party's seconds, and the whole run's cost."""
    fork_server = shared_fork_server("launch.bench.party_process", "mpc.engines.trio")
    names = committee(parties)
    simulation = Simulation(
        dict.fromkeys(names, (fork_server, part)),
        names,
        120,
        None,
        Parties(parties, security=security),
    )
    cost = simulation.run(lambda role, ids: [], silent)
    times = [simulation.result(party, list[float]) for party in names]
    return statistics.median(map(max, zip(*times, strict=True))), cost


def against_cheetah(quick: bool) -> Iterator[Figure]:
    count, repeats = (1 << 8, 1) if quick else (1 << 18, 3)
    ours, cost = among_parties(OurSigns(count, repeats, with_set_up=True), parties=2)
    each = cost.bytes / count / (repeats + 1)
    yield Figure(
        "Two-party comparisons",
        count / ours,
        "a second",
        f"{count:,} values, with base transfers and preprocessing: {each:,.0f} bytes each",
    )
    name = "Two-party comparisons against SPU"
    if not (theirs := spu_comparisons("CHEETAH", count)):
        yield skipped(name, INSTALLING_SPU)
        return
    seconds, sent = theirs
    detail = f"{count / seconds:,.0f} a second" + (
        f" and {sent / count:,.0f} bytes each" if sent else ""
    )
    yield Figure(name, seconds / ours, "times Cheetah's rate", detail, at_least=1)
