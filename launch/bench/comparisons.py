"""Comparisons on shares, among three parties and two, beside those of other engines."""

import importlib.util
import statistics
import tempfile
from collections.abc import Iterator

from launch.bench.figure import INSTALLING_MPYC, INSTALLING_SPU, Figure, skipped
from launch.bench.party_process import OurSigns, StockSigns
from launch.bench.spu_baseline import spu_comparisons
from launch.local.fork_server import shared_fork_server
from launch.local.simulation import Simulation
from launch.result import Cost
from protocol.progress import silent
from protocol.roles import committee


def against_other_engines(quick: bool) -> Iterator[Figure]:
    count, repeats = (1 << 8, 1) if quick else (1 << 18, 5)
    ours, cost = among_parties(OurSigns(count, repeats))
    with tempfile.TemporaryDirectory() as folder:
        stock, _ = among_parties(StockSigns(count, repeats, f"{folder}/rendezvous"))
    yield Figure(
        "Comparisons",
        stock / ours,
        "times stock CrypTen's rate",
        f"{count:,} values among three parties, results opened: {count / ours:,.0f} a second and "
        f"{cost.bytes / count / (repeats + 1):,.0f} bytes each, "
        f"against {count / stock:,.0f} a second",
        at_least=10,
    )
    if spu := spu_comparisons("ABY3", count):
        detail = f"{count / spu[0]:,.0f} a second in its simulator, with sharing and opening"
        yield Figure(
            "Comparisons", spu[0] / ours, "times the rate of SPU's ABY3", detail, at_least=4
        )
    else:
        yield skipped("Comparisons against SPU", INSTALLING_SPU)
    if importlib.util.find_spec("mpyc"):
        from launch.bench.mpyc_baseline import comparisons_a_second

        rate = comparisons_a_second(few := 4 if quick else 300)
        detail = f"{rate:,.0f} a second on {few} values"
        yield Figure("Comparisons", count / ours / rate, "times MPyC's rate", detail)
    else:
        yield skipped("Comparisons against MPyC", INSTALLING_MPYC)


def among_parties(part: object, parties: int = 3) -> tuple[float, Cost]:
    """The median over the repeats of the slowest party's seconds, and the whole run's cost."""
    fork_server = shared_fork_server("launch.bench.party_process", "mpc.engines.trio")
    names = committee(parties)
    simulation = Simulation(dict.fromkeys(names, (fork_server, part)), names, deadline=120)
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
