"""CrypTen's shared tensors and Beaver protocols, on an engine's own triples and openings.

This is the only module that touches CrypTen's internals. It never calls `crypten.init`, so
there is no Gloo group, and none of CrypTen's Mersenne Twisters exists to draw a mask from.
Tensors are built from shares at scale 1, so CrypTen never encodes or truncates.
"""

import importlib
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import torch

from mpc.ring import SUM, XOR, Group, Product, Ring, Shape, Triple

Triples = Callable[[Group, Product, Shape, Shape], Triple]
Reveal = Callable[[Group, list[Ring]], list[Ring]]

_CONVERTER = "crypten.nn.onnx_converter"


def import_crypten() -> ModuleType:
    """CrypTen as released, but its ONNX converter loads only when it is called.

    The converter needs a module that torch has dropped, and loading ONNX would add half the
    time of importing torch. Nothing here converts models.
    """
    stand_in = ModuleType(_CONVERTER)
    names = "from_onnx", "from_pytorch", "from_tensorflow"
    vars(stand_in).update({name: partial(_convert, name) for name in names}, TF_AND_TF2ONNX=False)
    sys.modules.setdefault(_CONVERTER, stand_in)
    return importlib.import_module("crypten")


def _convert(name: str, *arguments: Any, **options: Any) -> Any:
    if not hasattr(sys.modules.get(_CONVERTER), "__file__"):
        sys.modules.pop(_CONVERTER, None)
    return getattr(importlib.import_module(_CONVERTER), name)(*arguments, **options)


crypten = import_crypten()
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
