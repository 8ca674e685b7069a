"""What each process of a researcher's own computation is given, and what it does with it."""

import traceback

import msgspec
import numpy as np

from launch.local.parts import RoleContext
from launch.source_code import Portable
from mpc.party import Opening
from mpc.peers import Contradiction
from protocol.errors import BadInput, DisclosureError
from protocol.messaging.conversation import Clients, serve
from protocol.messaging.messages import Done, Final, Message
from protocol.messaging.wire import Packet, Received
from protocol.rados.terms import RECEIVER


class AskInput(Message, frozen=True):
    pass


class Input(Message, frozen=True):
    """Secret: `input`."""


class Output(Final, frozen=True):
    """Secret, for the receiver alone: `result`, of this shape."""

    shape: tuple[int, ...] = ()


class InputPart(msgspec.Struct, tag=True):
    secret: np.ndarray

    def play(self, context: RoleContext) -> None:
        serve(self, context.network, context.network.roster.parties, AskInput | Output)

    def handle(self, received: Received[AskInput | Output]) -> Packet:
        is_asked = isinstance(received.message, AskInput)
        return Packet(Input(), {"input": self.secret}) if is_asked else Packet(Done())


class OutputPart(msgspec.Struct, tag=True):
    result: np.ndarray | None = None

    def play(self, context: RoleContext) -> np.ndarray | None:
        serve(self, context.network, context.network.roster.parties, Output)
        return self.result

    def handle(self, received: Received[Output]) -> Packet:
        self.result = received.array("result", received.message.shape)
        return Packet(Done())


class FunctionPart(msgspec.Struct, tag=True):
    function: Portable
    shapes: dict[str, tuple[int, ...]]
    """Of each owner's input."""

    def play(self, context: RoleContext) -> list[Opening]:
        clients = Clients(context.network, party := context.network.party())
        secrets = [
            clients.ask(owner, AskInput(), Input).secret(party, "input", shape)
            for owner, shape in self.shapes.items()
        ]
        try:
            result = self.function.load()(party, *secrets)
        except (DisclosureError, Contradiction):
            raise
        except Exception:
            raise BadInput(f"the function failed in a party:\n{traceback.format_exc(-3)}") from None
        released = {"result": party.release(result, "result", RECEIVER)}
        clients.ask(RECEIVER, Packet(Output(result.shape), released), Done)
        for owner in self.shapes:
            clients.ask(owner, Output(), Done)
        return party.openings


ComputingPart = InputPart | OutputPart | FunctionPart
