"""A flow that the product has never heard of runs in a rehearsal, and on separate hosts."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from organisations import PORTS
from staging import play

from launch.engine import Parties
from launch.net.simulated import free_ports
from launch.rados.flow import PoolingFlow
from launch.session import keys
from launch.session.flow import Flow, FlowFile, Handover, Output, joined
from launch.session.seat import Seat
from mpc.sharing import Share
from protocol.errors import BadInput
from protocol.messaging.memory import Transient
from protocol.messaging.wire import Packet, pack
from protocol.rados.terms import Pooling


@dataclass(frozen=True)
class InnerProduct(Flow):
    length: int

    @property
    def owners(self):
        return ["owner 1", "owner 2"]

    def compute(self, sitting):
        left, right = (sitting.input_of(owner, (self.length,)) for owner in self.owners)
        return Output(sitting.party.multiply(left, right).sum(0)[None])


INPUTS = {"owner 1": np.array([1, -2, 3]), "owner 2": np.array([4, 5, -6])}
STORED = Path(__file__).parents[1] / "stored/flow-1.toml"
PARTIES = "party 1", "party 2", "party 3"


@pytest.mark.parametrize("engine", ["mpc", "plaintext"])
def test_it_runs_in_a_rehearsal(engine):
    rehearsed = InnerProduct(3).rehearse([*INPUTS.values()], engine)
    assert rehearsed.result.tolist() == [-24]
    assert [(line.what, line.receiver) for line in rehearsed.openings] == [("result", "receiver")]


def test_it_runs_on_separate_hosts_and_its_result_stays(tmp_path):
    clients = *INPUTS, "receiver"
    for role in (*clients, *PARTIES):
        keys.generate(tmp_path / role, role, days=2)
    members = [keys.client_member(role, tmp_path / role / "identity.crt") for role in clients]
    for role, port in zip(PARTIES, free_ports(3, PORTS), strict=True):
        members.append(keys.party_member(role, f"{tmp_path / role}/identity.crt@127.0.0.1:{port}"))
    with pytest.raises(BadInput, match="it must name owner 1, owner 2, receiver"):
        FlowFile.of(InnerProduct(3), members[1:], Parties())
    (file := tmp_path / "flow.toml").write_bytes(
        FlowFile.of(InnerProduct(3), members, Parties()).to_toml()
    )

    def attend(role):
        agreed = FlowFile.load(file, FlowFile[InnerProduct])
        with joined(agreed, tmp_path / role, role.split()[0], print) as host:
            return agreed.flow.attend(host, INPUTS.get(role))

    with ThreadPoolExecutor(6) as pool:
        _, _, result, *others = pool.map(attend, (*clients, *PARTIES))
    assert (result.tolist(), others) == ([-24], [None] * 3)
    assert attend("receiver").tolist() == [-24]


def test_a_stored_file_keeps_its_digest():
    stored = FlowFile.load(STORED, FlowFile[InnerProduct])
    assert (stored.flow, stored.security) == (InnerProduct(3), "active")
    assert stored.digest == "5028d6bbda844d7b41bda695274c20bf77aa1e2c4436fef4538a2ce81a1a7d95"


def test_a_term_that_the_flow_lacks_is_refused(tmp_path):
    (file := tmp_path / "flow.toml").write_text(
        STORED.read_text().replace("length = 3", "length = 3\nepsilon = 1")
    )
    with pytest.raises(BadInput, match="its terms are not those of this flow"):
        FlowFile.load(file, FlowFile[InnerProduct])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_is_in_utf_8_unless_it_is_marked(tmp_path, encoding):
    mark = "\ufeff" if "16" in encoding else ""
    (file := tmp_path / "flow.toml").write_text(f"{mark}# £\n{STORED.read_text()}", encoding)
    if encoding == "cp1252":
        with pytest.raises(BadInput, match="not a sound study file"):
            FlowFile.load(file, FlowFile[InnerProduct])
    else:
        assert FlowFile.load(file, FlowFile[InnerProduct]).flow == InnerProduct(3)


@pytest.mark.parametrize(
    ("flow", "shape"),
    [
        (InnerProduct(3), (1 << 20, 1 << 20)),
        (InnerProduct(3), (-1, -1)),
        (PoolingFlow(Pooling((6,), 2, 4)), (2, 4)),
    ],
)
def test_the_receiver_saves_no_result_of_a_shape_that_it_does_not_expect(flow, shape):
    packet = Packet(Handover(shape), {"result": Share(True, memoryview(bytes(32)))})
    memory = Transient()
    parts = {
        "receiver": lambda network: flow.play_receiver(Seat(network, memory=memory)),
        "party 1": lambda network: network.send("receiver", pack(packet, 1)[0]),
    }
    fault = play(parts, ["party 1"])["receiver"]
    assert (fault.role, fault.reason) == ("party 1", "handed over a result of the wrong shape")
    assert memory.keys().isdisjoint({"result", "verdict"})
