"""What CrypTen asks of a `CrypTensor`, done by a `Fixed`. Nothing here records a gradient."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, Self

import numpy as np
import torch
from crypten import CrypTensor, communicator
from crypten.config import cfg
from crypten.encoder import FixedPointEncoder
from crypten.mpc import ptype as Ptype

from mpc.tensors.context import context, precision
from mpc.tensors.fixed import MAX_PLACES, Fixed, plain
from mpc.tensors.spans import ROOM, Span

_CPU = torch.device("cpu")


def linear(name: str, torchs: str = "") -> Callable[..., Any]:
    """The method that applies one of torch's to each addend."""

    def method(self: "Primitives", *arguments: Any, **options: Any) -> Any:
        return self.holding(self._tensor.method(torchs or name, *arguments, **options))

    method.__name__ = name
    return method


def operand(value: Any) -> Any:
    """What a `Fixed` takes in place of a CrypTensor. Anything else is plain, and stays."""
    return value._tensor if isinstance(value, Primitives) else value


def step_on(name: str, *secrets: Any) -> AbstractContextManager[None]:
    """For work that depends only on these and CrypTen's settings. The parties agree just once."""
    histories = [secret._tensor.history for secret in secrets]
    return context().step(name, histories, precision(), str(cfg.config.functions))


def one_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of secrets alone, as a `step_on` them."""

    @wraps(function)
    def stepped(*secrets: "Primitives") -> Any:
        with step_on(function.__name__, *secrets):
            return function(*secrets)

    return stepped


class Primitives(CrypTensor):
    """A plain operand is public: every party must give the same."""

    _tensor: Fixed
    ptype = Ptype.arithmetic
    """Only a label. The engine itself turns to binary shares where a circuit needs them."""
    device, is_cuda = _CPU, False

    def __init__(
        self,
        tensor: Any,
        ptype: Any = Ptype.arithmetic,
        device: Any = None,
        size: Sequence[int] | None = None,
        broadcast_size: bool = False,
        precision: int | None = None,
        src: int = 0,
        requires_grad: bool | None = None,
    ) -> None:
        """The input of the party `src`. The others give a tensor of the same shape.

        They need not if they give its `size`, or if all set `broadcast_size`.
        """
        if tensor is None and size is None and not broadcast_size:
            raise ValueError("give a tensor; a party that is not its src gives one of its shape")
        if isinstance(tensor, CrypTensor):
            raise TypeError("this tensor is secret already")
        if requires_grad is None:
            requires_grad = getattr(tensor, "requires_grad", False)
        super().__init__(requires_grad)
        _require_cpu(device)
        self.ptype, is_source = ptype, context().rank_of(src) == context().party.rank
        places = places_of(precision)
        if isinstance(tensor, list) and not (tensor or size or broadcast_size):
            self._tensor = Fixed.constant([], places)  # CrypTen makes one for each `cat`
            return
        if is_source or (size is None and not broadcast_size):
            size = plain(tensor).shape
        if broadcast_size:
            size = torch.Size(communicator.get().broadcast_obj(size, src))
        self._tensor = Fixed.input(src, tensor, tuple(size or ()), places)

    @classmethod
    def holding(cls, value: Fixed) -> Self:
        """A tensor of this value, outside any graph of gradients."""
        made = object.__new__(cls)
        CrypTensor.__init__(made)
        made._tensor = value
        return made

    @classmethod
    def new(cls, tensor: Any, **options: Any) -> Self:
        """A public constant, unless it has a `src`.

        CrypTen makes its own constants so, and as party 0's inputs they would be its to choose.
        """
        if options.keys() & {"src", "size", "broadcast_size"}:
            return cls(tensor, **options)
        return cls._constant(tensor, **options)

    @classmethod
    def _constant(
        cls,
        tensor: Any,
        ptype: Any = Ptype.arithmetic,
        device: Any = None,
        precision: int | None = None,
        requires_grad: bool = False,
    ) -> Self:
        _require_cpu(device)
        made = cls.holding(Fixed.constant(tensor, places_of(precision)))
        made.ptype, made.requires_grad = ptype, requires_grad
        return made

    @classmethod
    def from_shares(cls, share: torch.Tensor, precision: int | None = None, **options: Any) -> Self:
        """The secret of which each party gives one addend, in units of the precision."""
        if options.get("ptype", Ptype.arithmetic) != Ptype.arithmetic:
            raise NotImplementedError("from_shares is not supported for binary shares")
        here, words = context(), plain(share).astype(np.int64, casting="safe")
        if communicator.get().get_world_size() < here.party.count:
            raise NotImplementedError("from_shares needs a world_size of all the parties")
        here.agree(history := here.new_history(words.shape, places := places_of(precision)))
        total = here.party.zeros(words.shape)
        for rank in range(here.party.count):
            total += here.party.input(rank, words)
        return cls.holding(Fixed.admitted(total, places, history))

    @classmethod
    def rand(cls, *sizes: Any, device: Any = None) -> Self:
        """Uniform in [0, 1), from the engine's keys. No party knows it."""
        _require_cpu(device)
        return cls.holding(Fixed.uniform(tuple(torch.empty(*sizes, device="meta").shape)))

    def get_plain_text(self, dst: int | None = None) -> torch.Tensor | None:
        """Open it to the party of rank `dst`, or to all. The others get None."""
        return self._tensor.get_plain_text(dst)

    def reveal(self, dst: int | None = None) -> torch.Tensor | None:
        """As `get_plain_text`, in units of its precision."""
        return self._tensor.reveal(dst)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={tuple(self.size())}, plain_text=HIDDEN)"

    @property
    def share(self) -> torch.Tensor:
        """This party's own addend. To change it is to deviate."""
        return self._tensor.addends[0]

    @property
    def encoder(self) -> FixedPointEncoder:
        return FixedPointEncoder(self._tensor.places)

    @property
    def data(self) -> Self:
        """As in torch: the same secret, with no gradient. CrypTen's own gives the raw share."""
        return self.holding(self._tensor)

    @data.setter
    def data(self, value: Any) -> None:
        self._tensor = (value if isinstance(value, CrypTensor) else self.new(value))._tensor

    def to(self, *arguments: Any, **options: Any) -> Self:
        """To the CPU, or to a `ptype`."""
        made = self
        for target in (*arguments, *options.values()):
            if isinstance(target, Ptype):
                made = self.clone()
                made.ptype = target
            else:
                _require_cpu(target)
        return made

    def cpu(self) -> Self:
        return self

    def size(self, *dim: int, **named: int) -> Any:
        return self._tensor.size(*dim, **named)

    def dim(self) -> int:
        return len(self._tensor.size())

    def numel(self) -> int:
        return self._tensor.size().numel()

    nelement, ndim = numel, property(dim)

    def __len__(self) -> int:
        return len(self._tensor.addends[0])

    def clone(self) -> Self:
        return self.holding(self._tensor.clone())

    def copy_(self, other: Any) -> Self:
        self._tensor.write(..., operand(other))
        return self

    def _known(self, low: float, high: float) -> Self:
        """Between these values, for a reason that its span misses. That spares later checks."""
        scale = 2**self._tensor.places
        ends = math.floor(max(low * scale, -ROOM)), math.ceil(min(high * scale, ROOM))
        return self.holding(self._tensor.known(Span(*ends)))

    def _ltz(self) -> Self:
        return self.holding(self._tensor.is_negative())

    neg, cumsum, roll = linear("neg"), linear("cumsum"), linear("roll")
    t, transpose, unsqueeze = linear("t"), linear("transpose"), linear("unsqueeze")
    flatten, reshape = linear("flatten"), linear("reshape")
    view = linear("view", "reshape")  # the layout in memory is the engine's affair

    @staticmethod
    def cat(tensors: list["Primitives"], dim: int = 0) -> Any:
        return tensors[0]._joined(lambda *each: torch.cat(each, dim), tensors[1:], "cat", dim)

    @staticmethod
    def stack(tensors: list["Primitives"], dim: int = 0) -> Any:
        return tensors[0]._joined(lambda *each: torch.stack(each, dim), tensors[1:], "stack", dim)

    def scatter(self, dim: int, index: torch.Tensor, src: Any) -> Self:
        return self._placed("scatter", dim, index, src)

    def _placed(self, name: str, dim: int, index: torch.Tensor, values: Any) -> Self:
        def place(into: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
            return getattr(into, name)(dim, index, new if new.dim() else new.expand(index.shape))

        return self._joined(place, [values], name, dim, index)

    def _joined(self, work: Callable[..., Any], others: Sequence[Any], *described: Any) -> Self:
        return self.holding(self._tensor.joined(work, list(map(operand, others)), *described))


def places_of(given: int | None) -> int:
    """By default as CrypTen is configured. Raises `ValueError` unless it is a precision."""
    if (places := precision() if given is None else given) not in range(MAX_PLACES + 1):
        raise ValueError(f"the precision is 0 to {MAX_PLACES} bits, not {places}")
    return int(places)


def _require_cpu(device: Any) -> None:
    if device is not None and str(device).partition(":")[0] != "cpu":
        raise NotImplementedError(f"shares are integers on the CPU, and cannot be {device}")
