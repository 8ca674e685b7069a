"""The owners of a pooling, who craft rados or sum moments for the curator.

An owner's masks are drawn a block at a time and never kept.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mpc.ring import KeyStream, Ring, Shape, fresh_key, spans
from protocol.messaging.conversation import out_of_turn
from protocol.messaging.wire import Packet, Received
from protocol.progress import Progress, silent, tracked
from protocol.rados import terms as m
from protocol.rados.newton import Newton, moments_of
from protocol.rados.pooling import result_shape
from protocol.rados.terms import GRID, Pooling

Noise = Callable[[float, Shape], Ring]
"""From a scale and a shape, to discrete Gaussian noise."""

_BLOCK_BITS = 1 << 19
_STEP = "Crafting rados"


class Owner:
    """Answers the curator with shares of sums of its own edges, and of nothing else."""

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

    def handle(self, received: Received) -> Packet:
        """The answer to one question. Raises PeerFault if the terms do not call for it now."""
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
        raise out_of_turn(received)

    def _rados(self) -> Packet:
        if self._masks is not None:
            rados = np.array([self._edges[mask].sum(0) for mask in self._masks])
            most = int(self._masks.sum(0).max()) if self._terms.mechanism == "noisy-rados" else 0
            return Packet(m.Rados(most), {"rados": rados})
        edges, terms, key = self._edges, self._terms, self._mask_key()
        support = None if terms.support is None else max(1, round(terms.support * len(edges)))
        if support is None:
            rados = uniform_rados(edges, terms.count, KeyStream(key), self._progress)
        else:
            rados = fixed_support_rados(edges, terms.count, support, KeyStream(key), self._progress)
        secrets = {"rados": rados}
        if terms.window:
            secrets["positives"] = np.array([(edges[:, terms.window.column] > 0).sum()])
        if terms.mechanism == "noisy-rados":
            most = _overlap(len(edges), terms.count, support, KeyStream(key))
            return Packet(m.Rados(most), secrets)
        return Packet(m.Rados(), secrets)


class RadoHolder:
    """An owner whose rados are made already."""

    def __init__(self, rados: Ring) -> None:
        self._rados = rados

    def handle(self, received: Received) -> Packet:
        """The rados, when asked. Raises PeerFault at any other question."""
        if not isinstance(received.message, m.AskRados):
            raise out_of_turn(received)
        return Packet(m.Rados(), {"rados": self._rados})


def uniform_rados(edges: Ring, count: int, stream: KeyStream, progress: Progress = silent) -> Ring:
    """`count` rados, each of which keeps each edge with probability ½. `stream` gives the masks."""
    total = np.zeros((count, edges.shape[1]), np.int64)
    for rows, masks in _uniform_masks(len(edges), count, stream, progress):
        # Exact, since a block's sums stay below 2^53; and far faster than an integer product.
        total += (edges[rows].T.astype(float) @ masks).T.astype(np.int64)
    return total


def fixed_support_rados(
    edges: Ring, count: int, support: int, stream: KeyStream, progress: Progress = silent
) -> Ring:
    """`count` rados, each of which keeps exactly `support` edges. `stream` gives the masks."""
    kept = _fixed_supports(len(edges), count, support, stream, progress)
    return np.array([edges[rows].sum(0) for rows in kept])


def _overlap(rows: int, count: int, support: int | None, stream: KeyStream) -> int:
    """The largest number of rados that one edge is in, for a stream with the same key."""
    if support is None:
        blocks = _uniform_masks(rows, count, stream, silent)
        return int(max(masks.sum(1).max() for _, masks in blocks))
    uses = np.zeros(rows, np.int64)
    for kept in _fixed_supports(rows, count, support, stream, silent):
        uses[kept] += 1
    return int(uses.max())


def _uniform_masks(
    rows: int, count: int, stream: KeyStream, progress: Progress
) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks with a row for each edge and a column for each rado. The buffer is reused."""
    height = min(max(1, _BLOCK_BITS // count), 1 << 12)
    buffer = np.empty((height, count))
    for block in tracked(spans(rows, height), _STEP, progress):
        masks = buffer[: block.stop - block.start]
        packed = stream.draw((-(-masks.size // 64),)).view(np.uint8)
        np.copyto(masks.reshape(-1), np.unpackbits(packed, count=masks.size))
        yield block, masks


def _fixed_supports(
    rows: int, count: int, support: int, stream: KeyStream, progress: Progress
) -> Iterator[np.ndarray]:
    for _ in tracked(range(count), _STEP, progress):
        yield np.argpartition(stream.draw((rows,)), support - 1)[:support]
