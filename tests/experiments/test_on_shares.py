"""Sweeps through real party processes, and what they record if those differ from the reference."""

import csv
import json
import pkgutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from breaking import broken, wrapped
from msgspec import structs
from three_parties import PASSIVE

from launch.engine import Parties
from launch.experiments import matters, poolings, runner
from launch.experiments.data import synthetic
from launch.experiments.disclosure import hiding_borderline
from launch.experiments.referee import differing
from launch.experiments.sweeps import rado_privacy
from launch.session.rehearsal import Rehearsal
from minimal_disclosure import AuditPolicy, BadInput, RecallPolicy, rados
from minimal_disclosure import experiments as ex
from protocol.rados.terms import Pooling

pytestmark = pytest.mark.usefixtures("no_pictures")

DATA = synthetic(30, 2, np.random.default_rng(0))
HIDING = hiding_borderline(DATA.features, DATA.truth, 0.4)
ON_SHARES = ex.Settings(quick=True, engine=PASSIVE)
SAME = {"runs_on_shares": 1, "differences": 0, "difference": None}


def sweep_of(trial, **options):
    plot = ex.Plot("Own", "data", [])
    return ex.Experiment("Own.", [DATA], lambda data, quick: [{"x": 1}], trial, plot, **options)


def results_in(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


def sabotaged(owner, name, part, seat):
    """It runs in the role's own process, which nothing patched in this one would reach."""
    with wrapped(pkgutil.resolve_name(owner), name, broken):
        return part(seat)


def breaking_every_role(owner, name):
    def wrap(start):
        def stand_in(rehearsal, clients, party, *others):
            crooked = partial(partial, sabotaged, owner, name)
            clients = {role: crooked(part) for role, part in clients.items()}
            start(rehearsal, clients, crooked(party), *others)

        return stand_in

    return wrapped(Rehearsal, "__init__", wrap)


@pytest.mark.parametrize("name", sorted(set(runner.sweep_names()) - {"sampling-bound"}))
@pytest.mark.long
def test_no_sweep_differs_from_the_reference(name, tmp_path):
    rows = ex.run(name, tmp_path, ex.Settings(quick=True, engine="mpc"))
    assert rows.runs_on_shares > 0
    assert [row["difference"] for row in rows if row["differences"]] == []


def test_the_command_plays_on_shares_and_resumes_under_no_other_engine(disclose, tmp_path):
    def run(out, *options):
        return disclose("experiment", "reconstruction", "--quick", "--out", out, *options)

    secure, clear, passive = tmp_path / "a", tmp_path / "b", ("--security", "passive")
    said = "Runs on shares: 2. Differences from the reference: 0."
    assert said in run(secure, "--engine", "mpc", *passive).out
    assert "on shares" not in run(clear).out
    added = {"runs_on_shares": "1", "differences": "0", "difference": ""}
    assert results_in(secure) == [row | added for row in results_in(clear)]
    manifest = json.loads((secure / "manifest.json").read_text())
    committee = {"count": 3, "preprocessing": "auto", "security": "passive"}
    assert manifest["engine"] == {"name": "mpc", **committee}
    assert manifest["comparison"] == {"runs_on_shares": 2, "differences": 0, "trials": []}

    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    for out, options in (secure, ()), (secure, ("--engine", "mpc")), (clear, ("--engine", "mpc")):
        ended = run(out, "--reuse", *options)
        assert (ended.status, "differs in its engine" in ended.err) == (2, True)
    assert said in run(secure, "--engine", "mpc", *passive).out
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*/*")}


def test_a_broken_secure_path_is_recorded_and_said(disclose, tmp_path):
    command = "experiment", "reconstruction", "--quick", "--out", tmp_path, "--engine", "mpc"
    with breaking_every_role("protocol.messaging.wire:Received", "array"):
        ended = disclose(*command, "--security", "passive")
    assert "Runs on shares: 2. Differences from the reference: 2." in ended.out
    words = [row["difference"] for row in results_in(tmp_path)]
    assert all(text.startswith("rados: differs in") for text in words)
    comparison = json.loads((tmp_path / "manifest.json").read_text())["comparison"]
    assert comparison["differences"] == 2
    assert [(one["trial"], one["difference"]) for one in comparison["trials"]] == [
        *enumerate(words)
    ]


def strict(data, random, x, referee):
    outcome, shown = ex.strict(data.features, HIDING, data.truth, referee)
    yield {"outcome": outcome, **ex.measures(shown, data.truth)}


def discovery(data, random, x, referee):
    found = matters.discovery(data.features, np.arange(20), HIDING, data.truth, referee)
    yield {"outcome": found["outcome"]}


def bounded(terms, data, random, x, referee):
    yield {"proved": matters.bounded(data.features, HIDING, data.truth, terms, referee)[1]}


def moments(data, random, x, referee):
    terms = Pooling((30,), 2, 1, mechanism="noisy-moments", multiplier=1)
    return {"first": poolings.released(data.features // 2, terms, None, referee)[0]}


def boosting(data, random, x, referee):
    owners, recipe = [(data.values, data.truth)], rados.Recipe(mechanism="none")
    made = rados.craft(owners, recipe, seed=0, engine="plaintext")
    return {"first": poolings.boosted(made, 2, made.scaling.rows(data.values), referee)[0]}


AUDIT, RECALL = partial(bounded, AuditPolicy(0.2, seed=1)), partial(bounded, RecallPolicy(seed=1))


@pytest.mark.parametrize(
    "trial",
    [strict, discovery, AUDIT, RECALL, boosting],
    ids=["strict", "discovery", "audit", "recall", "boosting"],
)
def test_each_kind_of_run_equals_the_reference(trial, tmp_path):
    [row] = ex.run(sweep_of(trial), tmp_path, ON_SHARES)
    assert row.items() >= SAME.items()


@pytest.mark.parametrize(
    ("trial", "owner", "name", "words"),
    [
        (AUDIT, "protocol.trent.committee:Committee", "top_of_prefixes", "audit: shown differs"),
        (strict, "mpc.engines.additive:AdditiveParty", "_refreshed", "strict: no result, since"),
        pytest.param(
            moments,
            "protocol.rados.newton",
            "moments_of",
            "noisy-moments: differs in 5 of 5",
            marks=pytest.mark.long,
        ),
    ],
    ids=["a wrong ranking", "a failure", "a last bit"],
)
def test_each_kind_of_difference_is_recorded(trial, owner, name, words, tmp_path):
    with breaking_every_role(owner, name):
        rows = ex.run(sweep_of(trial), tmp_path, ON_SHARES)
    assert (rows.runs_on_shares, rows.differences) == (1, 1)
    assert rows[0]["difference"].startswith(words)
    assert (rows[0].get("outcome") == "failed") == ("no result" in words)


def test_too_little_noise_is_a_difference(tmp_path, monkeypatch):
    flow = poolings.WitnessedFlow
    monkeypatch.setattr(
        poolings, "WitnessedFlow", lambda t: flow(structs.replace(t, multiplier=0.99))
    )
    [row] = ex.run(sweep_of(moments), tmp_path, ON_SHARES)
    assert "party 1 drew no noise of the reference's scale" in row["difference"]


def test_a_run_after_the_last_row_is_recorded_too(tmp_path):
    def trial(data, random, x, referee):
        yield {"y": referee.compared("first", lambda engine: engine.count, lambda: 3)}
        referee.compared("second", lambda engine: {"y": 1}, lambda: {"y": 2})

    rows = ex.run(sweep_of(trial), tmp_path, ON_SHARES)
    assert [row["difference"] for row in rows] == [None, "second: y is 1 where the reference has 2"]


def test_only_the_choice_among_copies_is_no_difference():
    copies = matters.Copies(np.array([[1], [1], [2]]))
    first, second, both, other = (
        {"shown": np.array(mask)} for mask in ([1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1])
    )
    assert differing(first, second)
    assert not copies.differing(first, second)
    assert copies.differing(first, both)
    assert copies.differing(first, other)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("sampling-bound", "--engine", "mpc"), "nothing to run on shares"),
        (("lying", "--parties", 2), "there is none here"),
        (("rado-privacy", "--deviate", "1:1"), "for --engine mpc"),
        (("lying", "--engine", "mpc", "--parties", 9), "2 to 5 parties"),
        (("secure-cost", "--engine", "plaintext"), "committees of its own"),
        (("secure-cost", "--engine", "mpc", "--parties", 2), "committees of its own"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(arguments, cause, disclose, tmp_path):
    ended = disclose("experiment", *arguments, "--quick", "--out", tmp_path)
    assert (ended.status, cause in ended.err, list(tmp_path.iterdir())) == (2, True, [])


def test_an_unknown_engine_is_refused(tmp_path):
    with pytest.raises(BadInput, match="the engine is"):
        ex.run("lying", tmp_path, replace(ON_SHARES, engine="shares"))


@pytest.mark.parametrize("mechanism", ["noisy-newton", "noisy-moments", "noisy-rados"])
def test_a_sweep_in_the_clear_adds_the_noise_of_its_committee(mechanism, tmp_path):
    def trial(data, random, x, referee):
        class Counting:
            def __getattr__(self, name):
                return getattr(random, name)

            def normal(self, mean, scale, shape):
                scales.append(scale)
                return random.normal(mean, scale, shape)

        scales = []
        next(rado_privacy.trial(data, Counting(), mechanism, 1, referee))
        yield {"variance": sum(scale**2 for scale in scales)}

    def variance(folder, committee):
        settings = ex.Settings(quick=True, stands_for=committee)
        return ex.run(sweep_of(trial, noisy=True), tmp_path / folder, settings)[0]["variance"]

    found = np.array([variance("a", None), variance("b", PASSIVE), variance("c", Parties(5))])
    assert 3 * found / found[0] == pytest.approx([3, 1.5, 5])
    with pytest.raises(BadInput, match="differs in its engine"):
        variance("a", PASSIVE)
