"""CrypTen's shared tensors and Beaver protocols, on an engine's own triples and openings.

It never calls `crypten.init`, so there is no Gloo group, and none of CrypTen's Mersenne Twisters
exists to draw a mask from. Tensors are built from shares at scale 1, so CrypTen never encodes
or truncates.
"""

import importlib
from collections.abc import Callable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

import minimal_disclosure_startup  # noqa: F401
from mpc.ring import SUM, XOR, Group, Product, Ring, Shape, Triple

Triples = Callable[[Group, Product, Shape, Shape], Triple]
Reveal = Callable[[Group, list[Ring]], list[Ring]]

crypten = importlib.import_module("crypten")
_primitives = crypten.mpc.primitives
_beaver = _primitives.beaver

_calling: ContextVar["Beaver"] = ContextVar("calling")


def _ours_during_a_call(name: str, stock: Callable[[], Any]) -> Callable[[], Any]:
    """CrypTen looks these up in globals. Its own stay for any other user of this process."""
    return lambda: getattr(calling, name) if (calling := _calling.get(None)) else stock()


crypten.communicator.get = _ours_during_a_call("_communicator", crypten.communicator.get)
crypten.mpc.get_default_provider = _ours_during_a_call(
    "_provider", crypten.mpc.get_default_provider
)


class _Settings:
    """A program's `cfg.mpc.active_security` would add a check of its own, with torch's draws."""

    _ours = SimpleNamespace(active_security=False)

    def __getattr__(self, name: str) -> Any:
        return self._ours if _calling.get(None) else getattr(crypten.cfg, name)


_beaver.cfg = _Settings()


def _arithmetic(share: Ring) -> Any:
    return _primitives.ArithmeticSharedTensor.from_shares(torch.from_numpy(share), precision=0)


def _binary(share: Ring) -> Any:
    return _primitives.BinarySharedTensor.from_shares(torch.from_numpy(share), precision=0)


def matmul(left: Ring, right: Ring) -> Ring:
    """The matrix product of two arrays of words, modulo 2^64. It is far faster than numpy's."""
    return np.asarray(torch.matmul(torch.from_numpy(left), torch.from_numpy(right)))


class _Communicator(crypten.communicator.Communicator):  # type: ignore[name-defined]
    """The part of CrypTen's interface that Beaver's protocols use. The rest refuses."""

    def __init__(self, leads: bool, reveal: Reveal) -> None:
        self._leads, self._reveal = leads, reveal

    def get_rank(self) -> int:
        """CrypTen asks only to know who applies public constants."""
        return 0 if self._leads else 1

    def get_world_size(self) -> int:
        return 2

    def all_reduce(self, tensors: list[Any], op: Any = None, *, batched: bool) -> list[Any]:
        group = XOR if op == torch.distributed.ReduceOp.BXOR else SUM
        return list(
            map(torch.from_numpy, self._reveal(group, [tensor.numpy() for tensor in tensors]))
        )


class _Provider(crypten.mpc.provider.provider.TupleProvider):  # type: ignore[name-defined]
    def __init__(self, triples: Triples) -> None:
        super().__init__()
        self._triples = triples

    def generate_additive_triple(self, size0: Any, size1: Any, op: str, device: Any) -> list[Any]:
        product = matmul if op == "matmul" else np.multiply
        return list(map(_arithmetic, self._triples(SUM, product, tuple(size0), tuple(size1))))

    def generate_binary_triple(self, size0: Any, size1: Any, device: Any) -> list[Any]:
        return list(map(_binary, self._triples(XOR, np.bitwise_and, tuple(size0), tuple(size1))))


class Beaver:
    """Beaver's protocol for the product of two secrets x and y. Addends go in, and come out.

    1. Get shares of random a and b, and of c = a·b, from `triples`.
    2. Open x - a and y - b with `reveal`, in one round. The masks hide x and y.
    3. x·y = c + (x - a)·b + a·(y - b) + (x - a)·(y - b). Only a party that `leads` adds the last
       term.
    """

    def __init__(self, leads: bool, triples: Triples, reveal: Reveal) -> None:
        self._communicator = _Communicator(leads, reveal)
        self._provider = _Provider(triples)

    def multiply(self, left: Ring, right: Ring) -> Ring:
        """An addend of the element-wise product."""
        return self._run(_beaver.mul, _arithmetic(left), _arithmetic(right))

    def matmul(self, left: Ring, right: Ring) -> Ring:
        """An addend of the matrix product."""
        return self._run(_beaver.matmul, _arithmetic(left), _arithmetic(right))

    def conjoin(self, left: Ring, right: Ring) -> Ring:
        """An addend of the bitwise AND."""
        return self._run(_beaver.AND, _binary(left), _binary(right))

    def _run(self, protocol: Callable[[Any, Any], Any], left: Any, right: Any) -> Ring:
        token = _calling.set(self)
        try:
            with torch.inference_mode():
                return protocol(left, right).share.numpy()
        finally:
            _calling.reset(token)
