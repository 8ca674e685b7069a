"""The oblivious solver among three parties, and several producers in one matter."""

import json
import os

import numpy as np
import pytest
from known_cases import EXPECTED, load_case
from sklearn.datasets import load_iris
from staging import documented_openings, honest, stage
from three_parties import PASSIVE, each

from launch import api
from mpc import budget
from mpc.solver import search
from protocol.errors import BadInput
from protocol.policies.strict import Strict

QUICK = [
    ("lattice", PASSIVE),
    ("close-call", "mpc"),
    ("claim-not-separable", "mpc"),
    ("one-document", PASSIVE),
]
EVERY = [(name, engine) for name in EXPECTED for engine in ("mpc", PASSIVE)]


@pytest.mark.parametrize(("name", "engine"), EVERY if os.environ.get("EVERY_CASE") else QUICK)
@pytest.mark.slow_but("one-document-*")
def test_exact_cases(name, engine):
    case = load_case(name)
    result = api.run(
        case.features,
        case.labels,
        truth=case.truth,
        ids=case.ids,
        solver="oblivious",
        engine=engine,
        forfeit_all=True,
    )
    assert (result.outcome, result.disclosed) == (case.outcome, case.disclosed)
    assert result.uncertified == 0


@pytest.mark.long
def test_iris_split_three_ways_gives_what_one_producer_would(disclose, tmp_path):
    values, species = load_iris(return_X_y=True)
    rows = [
        f"{at},{','.join(map(str, x))},{int(species[at] == 0)}\n" for at, x in enumerate(values)
    ]
    files = {"all": rows, "a": rows[0::3], "b": rows[1::3], "c": rows[2::3]}
    for name, lines in files.items():
        (tmp_path / name).write_text("id,w,x,y,z,label\n" + "".join(lines))
    options = "--id", "id", "--label", "label", "--json", "--security", "passive"
    alone = json.loads(disclose("run", tmp_path / "all", *options).out)
    ended = disclose("run", *(tmp_path / name for name in "abc"), *options)
    assert "Expect roughly" in ended.err
    assert sorted(json.loads(ended.out)["disclosed"]) == sorted(alone["disclosed"])


def line(points, labels):
    return {"features": [[x] for x in points], "labels": labels}


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
def test_a_point_that_two_producers_hold_is_disclosed_once(engine):
    result = api.run_producers([line([1, 5, 9], [0, 0, 1]), line([5, 2], [0, 0])], engine=engine)
    assert (result.outcome, result.disclosed) == ("verified", ["1:2", "1:3"])


@pytest.mark.parametrize("engine", [PASSIVE, "plaintext"])
@pytest.mark.slow_but("plaintext")
def test_one_producers_wild_labels_expose_nobody_unless_all_agreed(engine):
    producers = [line([1, 5, 9], [0, 0, 1]), line([3], [1])]
    producers[1]["truth"] = [0]
    result = api.run_producers(producers, engine=engine)
    assert (result.outcome, result.disclosed) == ("corrected", ["1:2", "1:3", "2:1"])
    forfeited = api.run_producers(producers, engine=engine, forfeit_all=True)
    assert (forfeited.outcome, len(forfeited.disclosed)) == ("not_separable", 4)


@pytest.mark.parametrize("engine", [PASSIVE, "plaintext"])
def test_the_first_of_identical_rows_is_disclosed(engine):
    producers = [line([1] + [5] * 12 + [9], [0] * 13 + [1]), line([5] * 4, [0] * 4)]
    assert api.run_producers(producers, engine=engine).disclosed == ["1:2", "1:14"]


def test_the_log_names_what_the_docs_name(monkeypatch):
    monkeypatch.setattr("mpc.solver.FIRST_POOL", 8)  # so that few rows need a second pool
    values, truth = [[x] for x in range(20)], [x > 14 for x in range(20)]
    matter = stage(
        honest(values, [x > 16 for x in range(20)]), truth, PASSIVE, terms=Strict("oblivious")
    )
    assert (matter.outcome, matter.disclosed) == ("corrected", set(range(20)))
    documented = documented_openings("Every strict matter", "The oblivious solver")
    assert {opening.what for opening in matter.trents[0].openings} == documented


def test_message_sizes_depend_only_on_the_sizes_and_the_steps(monkeypatch):
    monkeypatch.setattr("mpc.solver.max_steps", lambda width: width)

    def traffic(seed):
        def work(party, rays):
            search(party, rays, rays[:9], budget.oblivious_residual(2))
            return party._peers._peers.heard

        return each(work, budget.lift(np.random.default_rng(seed).integers(-999, 999, (20, 2))))

    assert traffic(0) == traffic(1)


def test_past_its_limit_it_refuses_at_once():
    with pytest.raises(BadInput, match="up to 20,000 documents of 12 features"):
        api.run(np.ones((3, 13)), [0, 0, 1], solver="oblivious")
    wide = api.run(np.eye(13), [1] + [0] * 12, solver="oblivious", engine="plaintext")
    assert wide.outcome == "verified"
    with pytest.raises(BadInput, match="differ in the columns b"):
        api.run_producers(
            [
                line([1], [0]) | {"columns": "a"},
                {"features": [[1, 2]], "labels": [0], "columns": "ab"},
            ]
        )
