"""What the parties of a benchmark run, on seeded public numbers. torch loads only in them."""

import os
import socket
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import msgspec
import numpy as np

from launch.bench.figure import require, timed
from launch.local import role_process
from launch.local.parts import RoleContext
from mpc.budget import CONSTANT, lift
from mpc.party import Party
from mpc.ring import Ring
from mpc.shared import Shared


class OurSigns(msgspec.Struct, tag=True):
    count: int
    repeats: int
    with_set_up: bool = False

    def play(self, context: RoleContext) -> list[float]:
        from mpc.circuits.compare import less_than_zero

        values, _ = _shared_numbers((self.count,), 1 << 40, context)
        secret = _received(ready := context.network.party(), values, context)

        def signs() -> Ring:
            party = context.network.party() if self.with_set_up else ready
            return party.open_bits(less_than_zero(party, secret), "signs")

        return _repeated(signs, values < 0, self.repeats)


class StockSigns(msgspec.Struct, tag=True):
    count: int
    repeats: int
    rendezvous: str

    def play(self, context: RoleContext) -> list[float]:
        values, share = _shared_numbers((self.count,), 1 << 40, context)
        secret = _stock_tensors(context, self.rendezvous, share)[0]
        return _repeated(lambda: (secret < 0).get_plain_text().numpy(), values < 0, self.repeats)


class OurClasses(msgspec.Struct, tag=True):
    shape: tuple[int, int]
    repeats: int
    secret_classifier: bool

    def play(self, context: RoleContext) -> list[float]:
        from mpc.checks import produced

        party = context.network.party()
        rows, _ = _shared_numbers(self.shape, CONSTANT, context)
        h, _ = _shared_numbers((self.shape[1] + 1,), 1 << 40, context)
        features = _received(party, rows, context)
        classifier = _received(party, h, context) if self.secret_classifier else h
        return _repeated(
            lambda: np.concatenate(list(produced(party, classifier, features))),
            lift(rows) @ h >= 0,
            self.repeats,
        )


class StockClasses(msgspec.Struct, tag=True):
    shape: tuple[int, int]
    repeats: int
    secret_classifier: bool
    rendezvous: str

    def play(self, context: RoleContext) -> list[float]:
        import torch

        rows, row_shares = _shared_numbers(self.shape, CONSTANT, context)
        h, h_share = _shared_numbers((self.shape[1] + 1,), 1 << 40, context)
        features, weights, offset = _stock_tensors(
            context, self.rendezvous, row_shares, h_share[:-1], h_share[-1:] * CONSTANT
        )
        weights = weights if self.secret_classifier else torch.from_numpy(h[:-1])
        return _repeated(
            lambda: (features.matmul(weights) + offset < 0).get_plain_text().numpy(),
            lift(rows) @ h < 0,
            self.repeats,
        )


def main(launcher: Connection) -> None:
    role_process.main(launcher, OurSigns | StockSigns | OurClasses | StockClasses)


def _shared_numbers(shape: tuple[int, ...], limit: int, context: RoleContext) -> tuple[Ring, Ring]:
    random = np.random.default_rng(0)
    values = random.integers(-limit, limit, shape)
    masks = random.integers(-(1 << 63), 1 << 63, (context.network.count - 1, *shape))
    return values, [*masks, values - masks.sum(0)][context.network.rank]


def _received(party: Party, values: Ring, context: RoleContext) -> Shared:
    shares = context.network.sharing.split(values, party.count, bytes(32))
    return party.receive(shares[party.rank], values.shape)


def _stock_tensors(context: RoleContext, rendezvous: str, *shares: Ring) -> list[Any]:
    """CrypTen as it comes: plain Gloo, and a first party that deals the triples. Not private."""
    import torch

    from mpc.engines.beaver import import_crypten

    os.environ.update(
        DISTRIBUTED_BACKEND="gloo",
        GLOO_SOCKET_IFNAME=socket.if_indextoname(1),  # loopback
        RENDEZVOUS=f"file://{rendezvous}",
        WORLD_SIZE=str(context.network.count),
        RANK=str(context.network.rank),
    )
    crypten = import_crypten()
    crypten.init()
    from_shares = crypten.mpc.MPCTensor.from_shares
    return [from_shares(torch.from_numpy(share), precision=0) for share in shares]


def _repeated(work: Callable[[], np.ndarray], expected: np.ndarray, repeats: int) -> list[float]:
    """The first run warms up and is not counted."""
    runs = [timed(work) for _ in range(repeats + 1)]
    require(all((result == expected).all() for _, result in runs), "a result is wrong")
    return [seconds for seconds, _ in runs[1:]]
