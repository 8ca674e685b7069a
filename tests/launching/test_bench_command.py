import importlib.util
import json
import math
import os
import re
import time

import pytest

from launch.bench.catalogue import BENCHMARKS

SLOW_TO_START = ("audit", "classify", "oblivious", "recall", "rounds", "secure-boosting", "startup")
SLOW_TO_START += ("collection", "examples")
FIGURES = {
    "comparisons": 9,
    "solver": 1,
    "committee": 4,
    "rounds": 1,
    "startup": 1,
    "classify": 2,
    "discovery": 2,
    "audit": 3,
    "audit-recall": 1,
    "recall": 3,
    "recall-shown": 3,
    "collection": 3,
    "review": 2,
    "resume": 2,
    "examples": 2,
    "oblivious": 3,
    "two-parties": 2,
    "crafting": 2,
    "radoboost": 1,
    "secure-boosting": 1,
}

UNTIMED = {
    "comparisons": {1: (90, 120), 4: (840, 1200)},  # bytes, with a set-up that few values share
    "committee": {3: (0.05, 1)},
    "discovery": {1: (0.05, 1)},
    "audit-recall": {0: (95, 100)},
    "recall-shown": {0: (45, 80), 1: (45, 80), 2: (45, 80)},
    "resume": {1: (0.01, 1)},
    "crafting": {1: (1, 16)},
    "secure-boosting": {0: (20, 150)},
    "oblivious": {1: (0.05, 1)},
}
"""By its place, the range of each figure that the machine's speed does not change."""
RATIOS = {
    "comparisons": {0: (0, 1, 1), 3: (0, 1, 1), 6: (0, 1, 1)},
    "solver": {0: (5, 3, 1)},
    "committee": {0: (-2, -1, 1), 1: (-2, -1, 1), 2: (-2, -1, 1)},
    "startup": {0: (0, 1, 1)},
    "classify": {0: (-1, -2, 1), 1: (-1, -2, 1)},
    "discovery": {0: (-2, -1, 100 / 200)},
    "audit": {0: (-2, -1, 1), 1: (0, 2, 1), 2: (0, 1, 1)},
    "recall": {0: (-2, -1, 1), 1: (0, 2, 1), 2: (0, 1, 1)},
    "resume": {0: (-2, -1, 100), 1: (-2, -1, 100)},
    "radoboost": {0: (-2, -4, 1)},
}
"""By its place, which two numbers of a figure's detail it divides, and a factor."""


def numbers(figure):
    """Of its detail: each as the least and the most that would be printed so."""
    for whole, decimals in re.findall(r"(\d[\d,]*)\.?(\d*)", figure["detail"]):
        value, half = float(f"{whole.replace(',', '')}.{decimals}"), 0.5 / 10 ** len(decimals)
        yield value - half, value + half


def assert_right(name, figures, seconds):
    for at, (low, high) in UNTIMED.get(name, {}).items():
        assert low <= figures[at]["value"] <= high, figures[at]
    for at, (above, below, factor) in RATIOS.get(name, {}).items():
        found, ratio = list(numbers(figures[at])), figures[at]["value"] / factor
        assert ratio * found[below][0] <= found[above][1], figures[at]
        assert ratio * found[below][1] >= found[above][0], figures[at]
    first = figures[0]
    if name == "solver":
        assert re.search("52 critical points .* against 52 in", first["detail"])
    if name == "radoboost":
        assert [float(one) < 40 for one in re.findall(r"(\S+)%", first["detail"])] == [True] * 2
    if name == "two-parties":
        assert 1500 < list(numbers(first))[1][0] < 2500
        assert first["value"] > 256 / seconds
    if name == "review":  # ten of the tries took the median or longer, and none is instant
        assert all(0.05 < one["value"] < 1000 * seconds / 10 for one in figures)


@pytest.mark.parametrize(
    "name",
    [pytest.param(one, marks=[pytest.mark.long] * (one in SLOW_TO_START)) for one in BENCHMARKS],
)
@pytest.mark.slow_but("solver", "*recall*", "review", "crafting", "radoboost", "two-parties")
def test_each_benchmark_gives_figures(disclose, name):
    started = time.monotonic()
    ended = disclose("bench", name, "--quick", "--json")
    assert ended.status == 0
    figures = json.loads(ended.out)["figures"]
    assert [figure["benchmark"] for figure in figures] == [name] * FIGURES[name]
    absent = [one for one in ("SPU", "MPyC") if not importlib.util.find_spec(one.lower())]
    absent += ["MP-SPDZ"] * ("DISCLOSE_MP_SPDZ" not in os.environ)
    missing = [figure["name"] for figure in figures if figure["value"] is None]
    assert [one for one in missing if one.split()[-1] not in absent] == []
    values = [figure["value"] for figure in figures if figure["name"] not in missing]
    assert {0 < value < math.inf for value in values} == {True}
    assert_right(name, figures, time.monotonic() - started)
    if any(one.endswith("MPyC") for one in missing):  # no extra has SPU, so it may be absent
        pytest.skip("the rest passed, but MPyC's figure needs the baselines extra")


def test_slower_crafting_has_a_lower_figure(monkeypatch):
    monkeypatch.setattr(
        "launch.bench.rados.timed", lambda work: (1 if work.__name__ == "bare" else 4, None)
    )
    assert "0.25 times the rate" in (line := next(BENCHMARKS["crafting"](True)).line(judged=True))
    assert "MISSED" in line


def test_an_unknown_benchmark_is_refused_with_the_choices(disclose):
    ended = disclose("bench", "solver", "slover")
    assert (ended.status, ended.out) == (2, "")
    assert "'slover'; choose from comparisons" in ended.err
