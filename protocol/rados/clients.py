"""The clients of a pooling: the owners, and the receiver of its result."""

from collections.abc import Callable

import numpy as np

from mpc.keystream import KeyStream, fresh_key
from mpc.ring import Ring, Shape
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.messages import Done
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, silent
from protocol.rados import terms as m
from protocol.rados.crafting import fixed_support_rados, overlap, uniform_rados
from protocol.rados.newton import Newton, moments_of
from protocol.rados.pooling import Noise, result_shape
from protocol.rados.scaling import GRID
from protocol.rados.terms import Pooling


class Owner:
    def __init__(
        self,
        edges: Ring,
        terms: Pooling,
        noise: Noise,
        progress: Progress = silent,
        mask_key: Callable[[], bytes] = fresh_key,
        masks: np.ndarray | None = None,
    ) -> None:
        """`masks` has a row for each rado and a column for each edge, in place of random ones."""
        if terms.mechanism == "noisy-examples":
            progress("Adding noise to the examples", 0, 1)
            edges = edges + noise(2 * terms.multiplier * GRID, edges.shape)
            progress("Adding noise to the examples", 1, 1)
        self._edges, self._terms = edges, terms
        self._progress, self._mask_key = progress, mask_key
        self._masks, self._newton, self._steps = masks, Newton(terms), 0
        self._may_craft = terms.mechanism not in m.BY_MOMENTS

    def handle(self, received: Received[m.FromCurator]) -> Packet:
        match received.message:
            case m.AskRados() if self._may_craft:
                self._may_craft = self._terms.window is not None  # only a window rejects any
                return self._rados()
            case m.AskMoments() if self._terms.mechanism == "noisy-moments":
                moments = moments_of(self._edges, lambda rows: (np.ones(len(rows)), rows))
                return Packet(m.Moments(), {"moments": moments})
            case m.AskStep(number) if number == self._steps < self._terms.steps:
                if number:
                    self._newton.advance(received.array("moments", result_shape(self._terms)[1:]))
                self._steps += 1
                return Packet(m.Moments(), {"moments": self._newton.moments(self._edges)})
            case m.Ending():
                return Packet(Done())
        raise out_of_turn(received)

    def _rados(self) -> Packet:
        if self._masks is not None:
            rados = np.array([self._edges[mask].sum(0) for mask in self._masks])
            return Packet(m.Rados(), {"rados": rados})
        edges, terms, key = self._edges, self._terms, self._mask_key()
        support = None if terms.support is None else max(1, round(terms.support * len(edges)))
        secrets = {
            "rados": uniform_rados(edges, terms.count, KeyStream(key), self._progress)
            if support is None
            else fixed_support_rados(edges, terms.count, support, KeyStream(key), self._progress)
        }
        if terms.window:
            secrets["positives"] = np.array([(edges[:, terms.window.column] > 0).sum()])
        if terms.mechanism == "noisy-rados":
            most = overlap(len(edges), terms.count, support, KeyStream(key))
            return Packet(m.Rados(most), secrets)
        return Packet(m.Rados(), secrets)


class RadoHolder:
    """An owner whose rados are made already."""

    def __init__(self, rados: Ring) -> None:
        self._rados = rados

    def handle(self, received: Received[m.FromCurator]) -> Packet:
        match received.message:
            case m.AskRados():
                return Packet(m.Rados(), {"rados": self._rados})
            case m.Ending():
                return Packet(Done())
        raise out_of_turn(received)


class Receiver:
    result: Ring

    def __init__(self, terms: Pooling) -> None:
        self._shape: Shape = result_shape(terms)

    def handle(self, received: Received[m.FromCurator]) -> Packet:
        if not isinstance(received.message, m.Ending):
            raise out_of_turn(received)
        self.result = received.array("result", self._shape)
        return Packet(Done())
