"""The noise that real runs draw: it equals the reference's if read, and nobody can fix it."""

import inspect
import random
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest
import typer
from three_parties import DEFAULT, PASSIVE

from launch.cli import application
from launch.engine import Parties
from launch.experiments import poolings, rado_attack
from launch.experiments.referee import Referee
from launch.rados.draws import Draws
from launch.rados.flow import PoolingFlow
from launch.rados.study import Study
from minimal_disclosure import BadInput, experiments, rados
from protocol.messaging.memory import Transient
from protocol.rados.terms import GRID, Pooling

ROOT = Path(__file__).parents[2]
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.uniform(-1, 1, (24, 2))
LABELS = np.arange(24) % 2 == 0
NOISY = "noisy-newton", "noisy-moments", "noisy-rados", "noisy-examples"


def recipe(mechanism="noisy-rados", count=4):
    return rados.Recipe(count, mechanism=mechanism, epsilon=1, bounds=(-1, 1))


def cases(engines, quick):
    """Each noisy mechanism on each engine. All but the `quick` ones are long."""
    pairs = [(mechanism, engine) for mechanism in NOISY for engine in engines]
    marked = [pytest.param(*one, marks=() if one in quick else pytest.mark.long) for one in pairs]
    return pytest.mark.parametrize(("mechanism", "engine"), marked, ids=str)


@cases(
    [DEFAULT, PASSIVE, Parties(2), Parties(3, "ot")],
    quick=[("noisy-newton", DEFAULT), ("noisy-rados", PASSIVE)],
)
def test_the_draws_of_real_processes_give_the_reference_the_same_result(mechanism, engine):
    steps, referee = 3 * (mechanism == "noisy-newton"), Referee(engine, on_shares=True)
    terms = Pooling((24,), 2, 5, mechanism=mechanism, multiplier=0.5, steps=steps)
    edges = (VALUES * GRID / 2).astype(np.int64)
    masks = None if mechanism in NOISY[:2] else poolings.masks_for(edges, terms, RANDOM)
    poolings.released(edges, terms, masks, referee)
    assert referee.columns() == {"runs_on_shares": 1, "differences": 0, "difference": None}


@cases(
    ["mpc", PASSIVE, Parties(2), "plaintext"],
    quick=[("noisy-rados", "mpc"), ("noisy-newton", "plaintext")],
)
def test_no_seed_fixes_the_noise(mechanism, engine):
    def once():
        random.seed(0)
        np.random.seed(0)
        given = [(VALUES, LABELS)], recipe(mechanism)
        if mechanism == "noisy-newton":
            return rados.train(*given, seed=0, engine=engine).theta
        return rados.craft(*given, seed=0, engine=engine).rados

    assert np.mean(np.equal(once(), once())) < 0.5


def test_a_roles_draws_follow_from_its_own_memory_and_from_nothing_else():
    def drawn(memory):
        draws = Draws(memory)
        noise = [draws.addend(0, 1e9, (1,), None).item() for _ in range(2)]
        return *noise, draws.owners_noise(1e12, (1,)).item(), draws.mask_key(), draws.mask_key()

    first = drawn(kept := Transient())
    assert drawn(kept) == first
    assert len({*first, *drawn(Transient())}) == 2 * len(first)


def test_no_flag_argument_or_variable_leads_to_the_draws():
    """`seed` is the only name that speaks of chance, and it fixes no noise."""

    def flags(command):
        yield from (option.name for option in command.params)
        for inner in getattr(command, "commands", {}).values():
            yield from flags(inner)

    commands = typer.main.get_command(application()).commands
    names = {*flags(commands["rados"]), *flags(commands["experiment"])}
    public = rados.craft, rados.train, rados.evaluate, rados.attack, rados.Recipe, Parties
    for function in (*public, experiments.Settings, PoolingFlow, Pooling):
        names.update(inspect.signature(function).parameters)
    chance = re.compile("seed|noise|draw|random|coin|key|memory|flow")
    assert set(filter(chance.search, names)) == {"seed"}
    folders = "launch/rados", "launch/cli/rados", "protocol/rados", "protocol/bounds", "mpc/engines"
    files = [file for folder in folders for file in (ROOT / folder).rglob("*.py")]
    assert len(files) > 20
    assert [file for file in files if re.search(r"environ\b|getenv", file.read_text())] == []


@pytest.mark.parametrize("field", ["seed", "noise", "stands_for"])
def test_a_study_file_cannot_speak_of_draws(field, tmp_path):
    study = msgspec.toml.decode((ROOT / "tests/stored/study-1.toml").read_bytes())
    study["design"][field] = 1
    (tmp_path / "study.toml").write_bytes(msgspec.toml.encode(study))
    with pytest.raises(BadInput, match=f"unknown field `{field}`"):
        Study.load(tmp_path / "study.toml")


class Reached(Exception):
    """The flow was about to be played."""


@pytest.mark.parametrize(("committee", "addends"), [(None, (3, 2)), (Parties(5), (5, 4))])
@pytest.mark.parametrize("call", ["craft", "train", "evaluate"])
def test_each_function_in_the_clear_stands_for_its_committee(call, committee, addends, monkeypatch):
    def rehearse(flow, *_):
        raise Reached(flow.stands_for)

    monkeypatch.setattr(PoolingFlow, "rehearse", rehearse)
    examples = (VALUES, LABELS) if call == "evaluate" else ([(VALUES, LABELS)],)
    with pytest.raises(Reached) as reached:
        getattr(rados, call)(*examples, recipe(), engine="plaintext", stands_for=committee)
    assert reached.value.args == (addends,)


def test_the_attack_meets_the_noise_of_its_committee(monkeypatch):
    def variance(committee):
        scales.clear()
        rados.attack(VALUES, LABELS, recipe(), stands_for=committee)
        return sum(scale**2 for scale in scales)

    def draw(scale, shape):
        scales.append(scale)
        return np.zeros(shape, np.int64)

    scales = []
    monkeypatch.setattr(rado_attack, "discrete_gaussian", draw)
    variances = np.array([variance(one) for one in (None, PASSIVE, Parties(2), Parties(5))])
    assert 3 * variances / variances[0] == pytest.approx([3, 1.5, 2, 5])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "mpc"}, "adds its own noise"),
        ({"stands_for": "passive"}, "such as Parties"),
        ({"stands_for": Parties(deviate=(1, 1))}, "for --engine mpc"),
        ({"recipe": rados.Recipe(mechanism="none")}, "there is none here"),
    ],
)
def test_a_committee_that_would_have_no_effect_is_refused(options, cause):
    usual = {"recipe": recipe(), "engine": "plaintext", "stands_for": PASSIVE}
    with pytest.raises(BadInput, match=cause):
        rados.craft([(VALUES, LABELS)], **usual | options)
