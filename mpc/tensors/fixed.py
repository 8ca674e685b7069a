"""Secret tensors of fractions, with torch's shapes and views.

A number is an integer in units of 2^-places, and must stay below 2^62 units. A product has the
places of both factors until it is rounded, so at 16 places it must be below 2^30. Within those
limits nothing can fail, and a run in the clear raises `OutOfRange` beyond them.

The result of a comparison has no places. It gains them when it meets a fraction.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from mpc.circuits.selection import is_negative
from mpc.party import OutOfRange
from mpc.ring import Ring, Shape
from mpc.shared import Shared
from mpc.tensors.context import context, digest, precision

MAX_PLACES = 30
MAX_SIZE = 1 << 24
"""Of an input."""

_LIMIT = 2**62
_HALF = 31
"""A long multiplication splits a word here."""
_SPAN = 14
"""Of its 30 bits, a factor that is 2^14 times smaller than another keeps 16."""
_MOST_DROPPED = 56
"""Rounding away more places would take much of the range."""

Addends = tuple[torch.Tensor, ...]


@dataclass(slots=True)
class _Storage:
    """What a tensor has in common with its views."""

    addends: Addends
    places: int
    history: bytes
    flaw: str = ""
    """Why this party's own input could not be encoded."""


class Fixed:
    """What CrypTen calls a tensor's `_tensor`. An operand is another, or anything plain."""

    __slots__ = "_storage", "_view", "addends"

    def __init__(self, addends: Addends, places: int, history: bytes) -> None:
        self.addends, self._storage, self._view = addends, _Storage(addends, places, history), b""

    @classmethod
    def of(cls, secret: Shared, places: int, history: bytes) -> "Fixed":
        """It takes over the secret's memory. With one layout, a view is one of every addend."""
        return cls(tuple(torch.from_numpy(a).contiguous() for a in secret.addends), places, history)

    @classmethod
    def constant(cls, public: Any, places: int) -> "Fixed":
        """A value that all parties know. A fraction gets places, even if none are asked for."""
        values = plain(public)
        places = places or (0 if _is_whole(values) else precision())
        units = torch.from_numpy(_encoded(values, places))
        addends = tuple(units if leads else torch.zeros_like(units) for leads in context().leads)
        return cls(addends, places, digest(units, places))

    @classmethod
    def input(cls, owner: int, private: Any, shape: Shape, places: int) -> "Fixed":
        """The owner's value. The other parties' `private` is not looked at.

        A value that does not fit raises when it is used, and not here: programs share
        `torch.empty`, and fill it afterwards.
        """
        if math.prod(shape) > MAX_SIZE:
            raise ValueError(f"an input has at most {MAX_SIZE:,} numbers, unlike one of {shape}")
        here, units, flaw = context(), np.zeros(shape, np.int64), ""
        if here.party.rank == (owner := here.rank_of(owner)):
            try:
                units = _encoded(plain(private), places)
            except OutOfRange:
                flaw = f"an input must be finite, and below {_LIMIT >> places:,} in size"
        here.agree(history := here.new_history(owner, shape, places))
        made = cls.of(here.party.input(owner, units), places, history)
        made._storage.flaw = flaw
        return made

    @classmethod
    def uniform(cls, shape: Shape) -> "Fixed":
        """Uniform in [0, 1), and unknown to the colluders.

        The low bits of a random secret's addends are uniform modulo 1. Comparisons find the whole
        part of their sum.
        """
        here, places = context(), precision()
        if not 0 < places <= MAX_PLACES:
            raise ValueError(f"a draw needs a precision of 1 to {MAX_PLACES} bits, not {places}")
        here.before_sending(history := here.new_history(shape, places))
        total = here.party.random((math.prod(shape),)).map(lambda words: words & (2**places - 1))
        wholes = np.arange(1, here.party.count) << places
        if total.size and wholes.size:
            is_short = is_negative(here.party, total[:, None] - wholes, places + 4)
            total -= (1 - is_short).sum(1) * 2**places
        return cls.of(total.reshape(*shape), places, history)

    @property
    def places(self) -> int:
        return self._storage.places

    @property
    def history(self) -> bytes:
        """A digest of all that was done to make it, and of the plain values that went in."""
        if self._storage.flaw:
            raise OutOfRange(self._storage.flaw)
        return self._storage.history + self._view

    @property
    def shared(self) -> Shared:
        """Its units, in the same memory."""
        return Shared(tuple(addend.numpy() for addend in self.addends), context().leads)

    def size(self, *dim: int, **named: int) -> Any:
        return self.addends[0].size(*dim, **named)

    def reveal(self, dst: int | None = None) -> torch.Tensor | None:
        """Open its units to the party of rank `dst`, or to all."""
        here = context()
        dst = None if dst is None else here.rank_of(dst)
        here.agree(digest("open", self.history, dst))
        units = here.party.open(self.shared.reshape(-1), here.on_opening(), dst)
        here.before_sending(digest("opened"))  # nobody acts on it if another party caught a cheat
        return None if units is None else torch.tensor(units).reshape(self.size())

    def get_plain_text(self, dst: int | None = None) -> torch.Tensor | None:
        """As `reveal`, for its value. That has torch's default type, or is whole with no places."""
        if (units := self.reveal(dst)) is None or not self.places:
            return units
        return (units.double() / 2**self.places).to(torch.get_default_dtype())

    # What takes no message

    def map(self, linear: Callable[[torch.Tensor], torch.Tensor], *described: object) -> "Fixed":
        """Apply a linear function, which `described` tells from any other. It may give a view."""
        addends = tuple(map(linear, self.addends))
        made = Fixed(addends, self.places, b"")
        if addends[0].untyped_storage().data_ptr() == self.addends[0].untyped_storage().data_ptr():
            made._storage, made._view = self._storage, digest(self._view, described)
        else:
            made._storage.history = digest(self.history, described)
            _require_fit(linear, [self], self.places)
        return made

    def method(self, name: str, *arguments: Any, **options: Any) -> "Fixed":
        """Apply one of torch's methods that is linear."""
        described = digest(name, arguments, options)
        return self.map(lambda addend: getattr(addend, name)(*arguments, **options), described)

    def joined(self, linear: Callable[..., Any], others: Sequence[Any], *described: Any) -> "Fixed":
        """Apply a function that is linear in this and the others together, and gives no view."""
        places = max(each.places for each in (self, *others) if isinstance(each, Fixed))
        operands = [self, *(_as_fixed(other, places) for other in others)]
        places = max(operand.places for operand in operands)
        operands = [operand.widened(places) for operand in operands]
        addends = tuple(map(linear, *(operand.addends for operand in operands)))
        _require_fit(linear, operands, places)
        return Fixed(addends, places, digest([each.history for each in operands], described))

    def clone(self) -> "Fixed":
        addends = tuple(a.clone(memory_format=torch.contiguous_format) for a in self.addends)
        return Fixed(addends, self.places, digest(self.history))

    def write(self, index: Any, other: Any) -> None:
        """`self[index] = other`. If that needs more places, every view gains them."""
        storage, other = self._storage, _as_fixed(other, self.places)
        if index is Ellipsis and not self._view:
            storage.flaw = ""
        history = digest(self.history, index, other.history)
        if other._storage is storage:
            other = other.clone()
        if (gained := other.places - storage.places) > 0:
            _require_fit(
                lambda units: units * 2**gained, [Fixed(storage.addends, 0, b"")], other.places
            )
            for addend in storage.addends:
                addend.mul_(2**gained)
            storage.places = other.places
        for own, new in zip(self.addends, other.widened(storage.places).addends, strict=True):
            own[index] = new
        storage.history = history

    def __imul__(self, whole: int) -> "Fixed":
        """CrypTen's sine does this."""
        return self.times(whole)

    def read_at(self, places: int) -> "Fixed":
        """The same units, as a number of so many places."""
        return self._by(np.asarray(1), torch.mul, places)

    def widened(self, places: int) -> "Fixed":
        """The same number, with more places."""
        if places == self.places:
            return self
        return self._by(np.asarray(2 ** (places - self.places)), torch.mul, places)

    def _by(self, units: Ring, product: Callable[..., torch.Tensor], places: int) -> "Fixed":
        """The exact product with public integers, read at so many places."""
        factor = torch.from_numpy(units)

        def multiplied(addend: torch.Tensor) -> torch.Tensor:
            return product(addend, factor.to(addend.dtype))

        _require_fit(multiplied, [self], places)
        history = digest(self.history, product.__name__, units, places)
        return Fixed(tuple(map(multiplied, self.addends)), places, history)

    # What takes messages

    def is_negative(self) -> "Fixed":
        """1 or 0, exactly."""
        here, flat = context(), self.shared.reshape(-1)
        here.before_sending(history := here.new_history("<", self.history))
        signs = is_negative(here.party, flat) if flat.size else flat
        return Fixed.of(signs.reshape(*self.size()), 0, history)

    def exactly_times(self, other: "Fixed") -> "Fixed":
        """The element-wise product, with the places of both."""
        return self._product(other, torch.mul)

    def times(self, other: Any, long: bool = False) -> "Fixed":
        """The element-wise product.

        A public fraction keeps about as many significant bits as the secret has places, however
        small it is. If `long`, it keeps up to 30 and takes a secret of any size, at more cost.
        """
        if isinstance(other, Fixed):
            return self.exactly_times(other).rounded(max(self.places, other.places))
        values = plain(other)
        wholes = _encoded(values, 0)
        if _is_whole(values):
            return self._by(wholes, torch.mul, self.places)
        if not self.places and _is_whole(values * 2.0 ** (places := precision())):
            return self._by(_encoded(values, places), torch.mul, places)
        wide = self.widened(self.places or precision())
        sizes, fractions = np.abs(values), values - wholes
        largest = np.abs(fractions).max()
        # The fractions share an exponent, so those that are far smaller than the largest go apart.
        is_apart = (sizes > 2.0**-_MOST_DROPPED) & (sizes < largest * 2.0**-_SPAN)
        long = long or bool(((sizes > 0) & (sizes < largest / 16)).any())
        part = wide._times_fraction(np.where(is_apart, 0, fractions), long)
        if (rest := np.where(is_apart, values, wholes)).any():
            return part.joined(torch.add, [wide.times(rest, long)], "+")
        return part

    def matmul(self, other: Any, then: Callable[["Fixed"], "Fixed"] = lambda made: made) -> "Fixed":
        """The matrix product. `then` is linear, and is applied before the rounding."""
        if isinstance(other, Fixed):
            return then(self._product(other, torch.matmul)).rounded(max(self.places, other.places))
        values = plain(other)
        places = 0 if _is_whole(values) else self.places or precision()
        exact = self._by(_encoded(values, places), torch.matmul, self.places + places)
        context().before_sending(exact.history)
        return then(exact).rounded(max(self.places, places))

    def rounded(self, places: int) -> "Fixed":
        """To fewer places, up or down at random, without bias. The parties must be in step."""
        if places == self.places:
            return self
        units = _truncated(self.shared, self.places - places)
        return Fixed.of(units, places, context().new_history(self.history, places))

    def _product(self, other: "Fixed", product: Callable[..., torch.Tensor]) -> "Fixed":
        here, places = context(), self.places + other.places
        history = here.new_history(product.__name__, self.history, other.history)
        here.before_sending(history)
        _require_fit(product, [self, other], places)
        left, right = self.shared, other.shared
        if not (left.size and right.size):
            return Fixed(tuple(map(product, self.addends, other.addends)), places, history)
        if product is torch.matmul:
            _require_matrices(left.shape, right.shape)
            return Fixed.of(here.party.matmul(left, right), places, history)
        shape = torch.broadcast_tensors(self.addends[0], other.addends[0])[0].shape
        units = here.party.multiply(left.map(np.atleast_1d), right.map(np.atleast_1d))
        return Fixed.of(units.reshape(*shape), places, history)

    def _times_fraction(self, fractions: np.ndarray, long: bool) -> "Fixed":
        """For public factors up to ½ in size."""
        history = context().new_history("fraction", self.history, fractions, long)
        context().before_sending(history)
        shift = min(-math.ceil(math.log2(np.abs(fractions).max())), _MOST_DROPPED - self.places)
        scaled = fractions * 2.0**shift
        if _is_whole(scaled) or not long:
            bits = 0 if _is_whole(scaled) else self.places
            exact = self._by(_encoded(scaled, bits), torch.mul, self.places + shift + bits)
            return exact.rounded(self.places)
        secret, digits = self.shared, _encoded(scaled, _HALF - 1)
        high = _truncated(secret, _HALF)
        low = _truncated((secret - high * 2**_HALF) * digits, _HALF)
        return Fixed.of(_truncated(high * digits + low, shift - 1), self.places, history)


def plain(public: Any) -> np.ndarray:
    """Real numbers, from a tensor, an array, a list or a number. Raises `TypeError` otherwise."""
    if isinstance(public, torch.Tensor):
        public = public.detach()
        public = (public.double() if public.is_floating_point() else public).numpy()
    if isinstance(public, int | float | list | tuple | np.ndarray | np.generic):
        if (values := np.asarray(public)).dtype.kind == "f":
            return values.astype(float, copy=False)
        if values.dtype.kind in "biu":
            return values
    raise TypeError(f"expected a tensor or a number that is real, not a {type(public).__name__}")


def _as_fixed(operand: Any, places: int) -> Fixed:
    return operand if isinstance(operand, Fixed) else Fixed.constant(operand, places)


def _is_whole(values: np.ndarray) -> bool:
    return values.dtype.kind != "f" or bool((np.rint(values) == values).all())


def _encoded(values: np.ndarray, places: int) -> Ring:
    if not (np.abs(values, dtype=float) < _LIMIT >> places).all():
        raise OutOfRange(f"a plain value must be finite, and below {_LIMIT >> places:,} in size")
    if values.dtype.kind == "f":
        return np.asarray(np.rint(values * 2.0**places), np.int64, order="C")
    return np.asarray(values.astype(np.int64) << places, order="C")


def _truncated(secret: Shared, places: int) -> Shared:
    if not (places and secret.size):
        return secret
    if context().sees_values and np.abs(secret.share).max() > _LIMIT - 2**places:
        raise OutOfRange("overflow: a product is too near the limit to be rounded")
    return context().party.truncate(secret.reshape(-1), places).reshape(*secret.shape)


def _require_matrices(left: Shape, right: Shape) -> None:
    """An engine that broadcasts would accept an inner size of 1 against any other."""
    if not (left and right) or left[-1] != right[-min(len(right), 2)]:
        raise RuntimeError(f"tensors of shapes {left} and {right} cannot be multiplied as matrices")


def _require_fit(work: Callable[..., Any], operands: Sequence[Fixed], places: int) -> None:
    """In the clear: do the work again in floats, which do not wrap."""
    if context().sees_values:
        units = work(*(operand.addends[0].double() for operand in operands))
        if units.numel() and (largest := units.abs().max().item()) >= _LIMIT:
            raise OutOfRange(
                f"overflow: a result of size {largest / 2**places:.3g} does not fit; at {places} "
                f"binary places it must be below {_LIMIT >> places:,}"
            )
