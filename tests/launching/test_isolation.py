"""What each role's process holds."""

import sys
from collections import defaultdict

import numpy as np
import psutil
import pytest
from known_cases import load_case

from launch import api
from launch.local import control
from launch.local.inputs import MatterInputs
from launch.local.parts import CourtPart, RequesterPart, TrentPart
from launch.local.rehearsal import assign
from protocol.policies.strict import Strict
from protocol.progress import silent
from protocol.roles import CLIENTS, committee

CASE = load_case("producer-hides-all")


def test_each_process_is_sent_only_its_own_inputs(monkeypatch):
    lines, send = defaultdict(list), control.send

    def tapped(line, value):
        lines[line].append(value)
        send(line, value)

    monkeypatch.setattr(control, "send", tapped)
    result = api.run(CASE.features, CASE.labels, truth=CASE.truth, ids=CASE.ids)
    sent = {casting.role: rest for casting, *rest in lines.values()}
    assert set(sent) == {*CLIENTS, *committee(3)}
    for role, (part, _roster, *answers) in sent.items():
        if role == "producer":
            assert part.__struct_fields__ == (
                "values",
                "ids",
                "columns",
                "feature_map",
                "featuriser",
                "labels",
            )
            assert np.array_equal(part.labels, CASE.labels)
        else:
            assert part in (
                RequesterPart(spool=getattr(part, "spool", None)),
                CourtPart(),
                TrentPart(),
            )
        shown = {"requester": result.disclosed, "court": result.disputed}.get(role, [])
        assert sum(map(len, answers)) <= len(shown) < len(CASE.ids)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a process's memory map")
def test_only_the_parties_load_torch():
    inputs = MatterInputs.of_table(CASE.features, CASE.labels, ids=CASE.ids)
    simulation = assign(inputs, Strict(), "mpc", 60)
    with_torch = set()

    def judge(role, ids):
        for one in (*CLIENTS, *simulation.parties):
            maps = psutil.Process(simulation.pid(one)).memory_maps()
            if any("libtorch" in region.path for region in maps):
                with_torch.add(one)
        return [bool(CASE.truth[CASE.ids.index(id_)]) for id_ in ids]

    simulation.run(judge, silent)
    assert with_torch == set(simulation.parties)
    assert len({simulation.pid(role) for role in (*CLIENTS, *simulation.parties)}) == 6
