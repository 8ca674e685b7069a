import importlib.util
import json
import math
import os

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


@pytest.mark.parametrize(
    "name",
    [pytest.param(one, marks=[pytest.mark.long] * (one in SLOW_TO_START)) for one in BENCHMARKS],
)
def test_each_benchmark_gives_figures(disclose, name):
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
    if any(one.endswith("MPyC") for one in missing):  # no extra has SPU, so it may be absent
        pytest.skip("the rest passed, but MPyC's figure needs the baselines extra")


def test_an_unknown_benchmark_is_refused_with_the_choices(disclose):
    ended = disclose("bench", "solver", "slover")
    assert (ended.status, ended.out) == (2, "")
    assert "'slover'; choose from comparisons" in ended.err
