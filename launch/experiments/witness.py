"""Reading the noise of a rehearsed pooling, so that the reference can add the same.

The roles draw it as in any run, and tell the launcher, which holds all the data anyway. Nothing
can be fixed in this way, and a role on a host has no launcher to tell.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import msgspec
import numpy as np

from launch.rados.draws import Draws
from launch.rados.flow import PoolingFlow
from launch.session.seat import Seat
from mpc.ring import Ring, Shape
from protocol.messaging.memory import decode
from protocol.rados.clients import Noise


class _Drawn(msgspec.Struct):
    addend: int | None
    """None for an owner's noise."""
    scale: float
    noise: np.ndarray


class _Telling(Draws):
    def __init__(self, seat: Seat) -> None:
        super().__init__(seat.memory)
        self._tell = seat.ask_launcher

    def addend(self, number: int, scale: float, shape: Shape, key: bytes | None) -> Ring:
        noise = super().addend(number, scale, shape, key)
        self._tell(_Drawn(number, scale, noise), None)
        return noise

    def owners_noise(self, scale: float, shape: Shape) -> Ring:
        noise = super().owners_noise(scale, shape)
        self._tell(_Drawn(None, scale, noise), None)
        return noise


@dataclass(frozen=True)
class WitnessedFlow(PoolingFlow):
    """Rehearse it with a `Witness`'s `hear` as the launcher's answer."""

    def draws(self, seat: Seat) -> Draws:
        """The usual ones, each of which is told to the launcher."""
        return _Telling(seat)


class Witness:
    """The draws of one rehearsal."""

    def __init__(self) -> None:
        self.fault = ""
        """Set if the reference has asked for a draw that the role did not make."""
        self._heard = defaultdict[tuple[str, int | None], list[_Drawn]](list)

    def hear(self, role: str, question: bytes) -> None:
        """Note a draw."""
        drawn: _Drawn = decode(question, _Drawn)
        self._heard[role, drawn.addend].append(drawn)

    def replay(self, role: str, addend: int | None = None) -> Noise:
        """A party's draws of this addend in turn, or an owner's noise."""
        draws = iter(self._heard[role, addend])

        def noise(scale: float, shape: Shape) -> Ring:
            drawn = next(draws, None)
            if drawn and drawn.noise.shape == shape and math.isclose(drawn.scale, scale):
                return drawn.noise
            self.fault = self.fault or f"{role} drew no noise of the reference's scale, {scale:.6g}"
            return np.zeros(shape, np.int64)

        return noise
