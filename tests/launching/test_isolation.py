"""What each role's process holds."""

import sys
from collections import defaultdict

import numpy as np
import psutil
import pytest
from known_cases import load_case

from launch import api
from launch.matter.inputs import MatterInputs
from launch.matter.rehearsal import RehearsedMatter
from launch.matter.strategies import Strategies
from launch.session import rehearsal
from launch.session.matter_file import Agreement
from protocol.messaging.memory import decode
from protocol.policies.strict import Strict
from protocol.roles import CLIENTS, committee

CASE = load_case("producer-hides-all")


def test_each_process_is_sent_only_its_own_inputs(monkeypatch):
    sent, parts = defaultdict(list), []
    send, pickled = rehearsal.Rehearsal._send, rehearsal._pickled

    def tapped(processes, role, data):
        sent[role].append(data)
        send(processes, role, data)

    monkeypatch.setattr(rehearsal.Rehearsal, "_send", tapped)
    monkeypatch.setattr(rehearsal, "_pickled", lambda part: parts.append(part) or pickled(part))
    result = api.run(CASE.features, CASE.labels, truth=CASE.truth, ids=CASE.ids)
    assert list(sent) == [*CLIENTS, *committee(3)]
    for part, (role, (_, _part, _roster, *answers)) in zip(parts, sent.items(), strict=True):
        agreement, *private = part.args
        assert isinstance(agreement, Agreement)
        assert not part.keywords
        assert not part.func.__closure__
        if role == "producer":
            [table] = private
            fields = "values", "ids", "columns", "feature_map", "featuriser", "labels"
            assert table.__struct_fields__ == fields
            assert np.array_equal(table.labels, CASE.labels)
        else:
            assert all(not value or value.startswith("/proc/") for value in private)
        answers = [decode(data, list[bool | None]) for data in answers]
        shown = {"requester": result.disclosed, "court": result.disputed}.get(role, [])
        assert sum(map(len, answers)) <= len(shown) < len(CASE.ids)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a process's memory map")
def test_only_the_parties_load_torch():
    inputs = MatterInputs.of_table(CASE.features, CASE.labels, CASE.truth, CASE.ids)
    with_torch = set()

    def review(ids, truth):
        for one in (*CLIENTS, *processes.parties):
            maps = psutil.Process(processes.pid(one)).memory_maps()
            if any("libtorch" in region.path for region in maps):
                with_torch.add(one)
        return truth

    matter = RehearsedMatter(inputs, Strict(), strategies=Strategies(requester=review))
    processes = matter.processes
    matter.play()
    assert with_torch == set(processes.parties)
    assert len({processes.pid(role) for role in (*CLIENTS, *processes.parties)}) == 6
