"""Secret tensors of fractions, with torch's shapes and views.

A number is an integer in units of 2^-places, and must stay below 2^62 units. A product has the
places of both factors until it is rounded, so at 16 places it must be below 2^30. Within those
limits nothing can fail. Beyond them a run in the clear raises `OutOfRange` at once, and a run on
shares does before it next opens anything, unless the result is right all the same.

Each tensor has a public `Span`. Only a result whose span is too wide is checked on shares.

The result of a comparison has no places. It gains them when it meets a fraction.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add, or_, sub
from typing import Any

import numpy as np
import torch

from mpc.circuits.compare import BATCH
from mpc.circuits.selection import is_negative
from mpc.party import OutOfRange
from mpc.ring import Ring, Shape, spans
from mpc.shared import Shared
from mpc.tensors import residues
from mpc.tensors.context import context, digest, precision
from mpc.tensors.guard import ROUGHLY
from mpc.tensors.spans import LIMIT, ROOM, Span
from mpc.tensors.storage import Addends, Storage, applied, as_addends, find_wraps

MAX_PLACES = 30
MAX_SIZE = 1 << 24
"""Of an input."""

_HALF = 31
"""A long multiplication splits a word here."""
_SPAN = 14
"""Of its 30 bits, a factor that is 2^14 times smaller than another keeps 16."""
_MOST_DROPPED = 56
"""Rounding away more places would take much of the range."""
_BLUR = 40
"""The check before a product is rounded costs a third, and loses a millionth of the range."""
_ONE = torch.ones((), dtype=torch.int64)
_SIGNED = {torch.add: add, torch.sub: sub}

_Redo = Callable[..., Shared]
"""From some moduli, and each operand's residues with a first axis for them, to the result's."""


class Fixed:
    """What CrypTen calls a tensor's `_tensor`. An operand is another, or anything plain."""

    __slots__ = "_storage", "_view", "addends"

    def __init__(self, addends: Addends, places: int, history: bytes, span: Span) -> None:
        self.addends, self._view = addends, b""
        self._storage = Storage(addends, places, history, span)

    @classmethod
    def of(cls, secret: Shared, places: int, history: bytes, span: Span) -> "Fixed":
        """It takes over the secret's memory."""
        return cls(as_addends(secret), places, history, span)

    @classmethod
    def admitted(cls, secret: Shared, places: int, history: bytes) -> "Fixed":
        """As `of`, for words from outside, which may be any. They must be in range."""
        made = cls.of(secret, places, history, Span.within(ROUGHLY))
        _require_fit(torch.clone, [made], places)
        with context().checking(history) as guard:
            guard.require_in_range(secret)
        return made

    @classmethod
    def constant(cls, public: Any, places: int) -> "Fixed":
        """A value that all parties know. A fraction gets places, even if none are asked for."""
        values = plain(public)
        places = places or (0 if _is_whole(values) else precision())
        units = torch.from_numpy(_encoded(values, places))
        addends = tuple(units if leads else torch.zeros_like(units) for leads in context().leads)
        return cls(addends, places, digest(units, places), Span.of(units.numpy()))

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
                flaw = f"an input must be finite, and below {LIMIT >> places:,} in size"
        here.agree(history := here.new_history(owner, shape, places))
        made = cls.admitted(here.party.input(owner, units), places, history)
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
        history = here.new_history(shape, places)
        total = here.party.random((math.prod(shape),)).map(lambda words: words & (2**places - 1))
        wholes = np.arange(1, here.party.count) << places
        if total.size and wholes.size:
            with here.step(history):
                is_short = is_negative(here.party, total[:, None] - wholes, places + 4)
            total -= (1 - is_short).sum(1) * 2**places
        return cls.of(total.reshape(*shape), places, history, Span(0, 2**places))

    @property
    def places(self) -> int:
        return self._storage.places

    @property
    def span(self) -> Span:
        return self._storage.span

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
        here.clear_to_leave(digest("open", self.history, dst))
        units = here.party.open(self.shared.reshape(-1), here.on_opening(), dst)
        if here.party.is_active:  # nobody acts on it if another party caught a cheat
            here.agree(digest("opened"))
        return None if units is None else torch.tensor(units).reshape(self.size())

    def get_plain_text(self, dst: int | None = None) -> torch.Tensor | None:
        """As `reveal`, for its value. That has torch's default type, or is whole with no places."""
        if (units := self.reveal(dst)) is None or not self.places:
            return units
        return (units.double() / 2**self.places).to(torch.get_default_dtype())

    # What takes no message, unless its result must be checked

    def map(self, linear: Callable[[torch.Tensor], torch.Tensor], *described: object) -> "Fixed":
        """Apply a linear function, which `described` tells from any other. It may give a view.

        Its coefficients are all 0 or 1, or all 0 or -1.
        """
        addends = tuple(map(linear, self.addends))
        if addends[0].untyped_storage().data_ptr() == self.addends[0].untyped_storage().data_ptr():
            made = Fixed(addends, self.places, b"", self.span)
            made._storage, made._view = self._storage, digest(self._view, described)
            return made
        _require_fit(linear, [self], self.places)
        gain = _gain(linear, [self])
        made = Fixed(addends, self.places, digest(self.history, described), self.span * gain)
        return made._checked([self], gain.size, _redone_linear(linear))

    def picked(self, pick: Callable[[torch.Tensor], torch.Tensor], *described: object) -> "Fixed":
        """As `map`, for copies of entries that go into a product. Its check pays for each once."""
        here, made = context(), self.map(pick, *described)
        if not (here.sees_values or made._storage is self._storage):
            with here.step(made.history):
                find_wraps([(held := self._apart())._storage])
            made._storage.keep_wraps(applied(pick, held._storage.wraps_at(held.addends)))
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
        spans = [operand.span for operand in operands]
        if linear in _SIGNED:
            span, terms = _SIGNED[linear](*spans), 2
        else:
            gain = _gain(linear, operands)
            span, terms = reduce(or_, spans) * gain, gain.size
        made = Fixed(addends, places, digest([each.history for each in operands], described), span)
        return made._checked(operands, terms, _redone_linear(linear))

    def clone(self) -> "Fixed":
        addends = tuple(a.clone(memory_format=torch.contiguous_format) for a in self.addends)
        return Fixed(addends, self.places, digest(self.history), self.span)

    def known(self, span: Span) -> "Fixed":
        """A copy, of which the caller has shown that it lies in this span."""
        made = self.clone()
        made._storage.span &= span
        return made

    def required(self, span: Span, rule: str) -> "Fixed":
        """As `known`, but it is checked. The ends are below 2^61 in size, or are `ROOM`."""
        here, units = context(), self.addends[0]
        if here.sees_values and ((units < span.low) | (units > span.high)).any():
            raise OutOfRange(rule)
        if self.span.low < span.low:
            self._require_at_least(span.low)
        if self.span.high > span.high:
            self._require_at_least(-span.high, sign=-1)
        return self.known(span)

    def write(self, index: Any, other: Any) -> None:
        """`self[index] = other`. If that needs more places, every view gains them."""
        storage, other = self._storage, _as_fixed(other, self.places)
        if is_whole := index is Ellipsis and not self._view:
            storage.flaw = ""
        history = digest(self.history, index, other.history)
        if other._storage is storage:
            other = other.clone()
        if other.places > storage.places:
            before = Fixed(storage.addends, storage.places, storage.history, storage.span)
            wider = before.widened(other.places)
            for own, new in zip(storage.addends, wider.addends, strict=True):
                own.copy_(new)
            storage.places, storage.span = wider.places, wider.span
        other = other.widened(storage.places)
        storage.wraps, storage.span = (), storage.span | other.span
        for own, new in zip(self.addends, other.addends, strict=True):
            own[index] = new
        storage.history, storage.span = history, other.span if is_whole else storage.span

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
        terms = self.size(-1) if product is torch.matmul and self.size() else 1
        span = self.span * Span.of(units) * Span(terms, terms)

        def redo(moduli: Sequence[int], stack: Shared) -> Shared:
            factors = (torch.from_numpy(residues.centred(units, modulus)) for modulus in moduli)
            each = (partial(product, other=factor) for factor in factors)
            return Shared.stack([applied(times, stack[at]) for at, times in enumerate(each)])

        made = Fixed(tuple(map(multiplied, self.addends)), places, history, span)
        return made._checked([self], terms, redo)

    # What takes messages

    def is_negative(self) -> "Fixed":
        """1 or 0, exactly."""
        here, flat = context(), self.shared.reshape(-1)
        with here.step(history := here.new_history("<", self.history)):
            signs = is_negative(here.party, flat) if flat.size else flat
        return Fixed.of(signs.reshape(*self.size()), 0, history, Span(0, 1))

    def exactly_times(self, other: "Fixed") -> "Fixed":
        """The element-wise product, with the places of both."""
        return self._product(other, torch.mul)

    def times(self, other: Any, long: bool = False) -> "Fixed":
        """The element-wise product.

        A public fraction keeps about as many significant bits as the secret has places, however
        small it is. If `long`, it keeps up to 30 and takes a secret of any size, at more cost.
        """
        if isinstance(other, Fixed):
            with context().step("*", self.history, other.history):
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

    def matmul(
        self, other: Any, linear: Callable[..., torch.Tensor] | None = None, *described: object
    ) -> "Fixed":
        """The matrix product. Anything `linear` is applied as by `map`, before the rounding."""

        def then(exact: Fixed) -> Fixed:
            return exact.map(linear, *described) if linear else exact

        if isinstance(other, Fixed):
            with context().step("@", self.history, other.history, described):
                exact = self._product(other, torch.matmul)
                return then(exact).rounded(max(self.places, other.places))
        values = plain(other)
        places = 0 if _is_whole(values) else self.places or precision()
        exact = self._by(_encoded(values, places), torch.matmul, self.places + places)
        return then(exact).rounded(max(self.places, places))

    def rounded(self, places: int, blur: int = _BLUR) -> "Fixed":
        """To fewer places, up or down at random, without bias."""
        if places == self.places:
            return self
        with context().step(history := context().new_history(self.history, places, blur)):
            dropped = self.places - places
            span = self._roundable(dropped, blur)
            return Fixed.of(_truncated(self.shared, dropped), places, history, span >> dropped)

    def _roundable(self, dropped: int, blur: int) -> Span:
        """Its span, once it is sure to be within the range of `Party.truncate`."""
        most = LIMIT - 2**dropped
        for sign, end in (1, -self.span.low), (-1, self.span.high):
            if end > most:
                self._require_at_least(-most, sign, blur)
        return self.span & Span.within(most)

    def _require_at_least(self, low: int, sign: int = 1, blur: int = 0) -> None:
        with context().checking(self.history) as guard:
            guard.require(self.shared * sign, -low, 63, blur)

    def _product(self, other: "Fixed", product: Callable[..., torch.Tensor]) -> "Fixed":
        here, places = context(), self.places + other.places
        history = here.new_history(product.__name__, self.history, other.history)
        _require_fit(product, [self, other], places)
        left, right, terms = self.shared, other.shared, 1
        if not (left.size and right.size):
            addends = tuple(map(product, self.addends, other.addends))
            return Fixed(addends, places, history, Span(0, 0))
        if product is torch.matmul:
            _require_matrices(left.shape, right.shape)
            terms = left.shape[-1]
        else:
            torch.broadcast_tensors(self.addends[0], other.addends[0])  # for torch's own error
        span = self.span * other.span * Span(terms, terms)
        if other is self and product is torch.mul:
            span &= Span(0, span.high)
        with here.step(history):
            made = Fixed.of(_multiplied(product, left, right), places, history, span)
            return made._checked([self, other], terms, _redone_product(product))

    def _times_fraction(self, fractions: np.ndarray, long: bool) -> "Fixed":
        """For public factors up to ½ in size."""
        shift = min(-math.ceil(math.log2(np.abs(fractions).max())), _MOST_DROPPED - self.places)
        scaled = fractions * 2.0**shift
        with context().step(history := context().new_history(self.history, fractions, long)):
            if _is_whole(scaled) or not long:
                bits = 0 if _is_whole(scaled) else self.places
                exact = self._by(_encoded(scaled, bits), torch.mul, self.places + shift + bits)
                return exact.rounded(self.places, 0 if long else _BLUR)
            secret, digits = self.shared, _encoded(scaled, _HALF - 1)
            span = self._roundable(_HALF, 0) * Span.of(digits) >> _HALF >> shift - 1
            high = _truncated(secret, _HALF)
            low = _truncated((secret - high * 2**_HALF) * digits, _HALF)
            return Fixed.of(_truncated(high * digits + low, shift - 1), self.places, history, span)

    def _checked(self, operands: Sequence["Fixed"], terms: int, redo: _Redo) -> "Fixed":
        """This new result, which is checked if its span is too wide.

        Each entry adds up at most `terms` entries of the operands, or products of two.
        """
        here, span, most = context(), self.span, ROUGHLY
        if span.size <= ROOM:
            return self
        if span.size < 2**64 - ROUGHLY:  # if it wraps, it cannot come back into range
            with here.checking(self.history) as guard:
                guard.require_in_range(self.shared)
        else:
            most = residues.CHECKED
            if self.addends[0].numel() and not here.sees_values:
                with here.step("check", self.history):
                    self._require_unwrapped(operands, terms, redo)
        self._storage.span &= Span.within(most)
        return self

    def _require_unwrapped(self, operands: Sequence["Fixed"], terms: int, redo: _Redo) -> None:
        moduli = residues.moduli_for(context().party, self.span.size, terms)
        large = {each: each._apart() for each in operands if each.span.size > moduli[0] // 2}
        find_wraps(each._storage for each in large.values())

        def small(operand: Fixed, modulus: int) -> Shared:
            if not (held := large.get(operand)):
                return operand.shared
            return residues.residue(held.shared, held._storage.wraps_at(held.addends), modulus)

        largest = max(each.addends[0].numel() for each in (self, *operands))
        for at in spans(len(moduli), BATCH // largest):
            stacks = (Shared.stack([small(each, m) for m in moduli[at]]) for each in operands)
            gaps = redo(moduli[at], *stacks).reshape(-1, *self.size()) - self.shared
            with context().checking(self.history) as guard:
                for row, modulus in enumerate(moduli[at]):
                    residues.require_multiple(guard, gaps[row], modulus)

    def _apart(self) -> "Fixed":
        """A copy if it is a small part of its storage, so that a check pays only for that part."""
        is_small = 2 * self.addends[0].numel() < self._storage.addends[0].numel()
        return self.clone() if is_small and not self._storage.wraps else self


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
    if not (np.abs(values, dtype=float) < LIMIT >> places).all():
        raise OutOfRange(f"a plain value must be finite, and below {LIMIT >> places:,} in size")
    if values.dtype.kind == "f":
        return np.asarray(np.rint(values * 2.0**places), np.int64, order="C")
    return np.asarray(values.astype(np.int64) << places, order="C")


def _truncated(secret: Shared, places: int) -> Shared:
    if not (places and secret.size):
        return secret
    if context().sees_values and np.abs(secret.share).max() > LIMIT - 2**places:
        raise OutOfRange("overflow: a product is too near the limit to be rounded")
    return context().party.truncate(secret.reshape(-1), places).reshape(*secret.shape)


def _gain(linear: Callable[..., torch.Tensor], operands: Sequence[Fixed]) -> Span:
    """How many entries go into one of the result. Their coefficients must have one sign."""
    return Span.of(linear(*(_ONE.expand(each.size()) for each in operands)).numpy())


def _multiplied(product: Callable[..., torch.Tensor], left: Shared, right: Shared) -> Shared:
    if product is torch.matmul:
        return context().party.matmul(left, right)
    units = context().party.multiply(left.map(np.atleast_1d), right.map(np.atleast_1d))
    return units.reshape(*np.broadcast_shapes(left.shape, right.shape))


def _redone_linear(linear: Callable[..., torch.Tensor]) -> _Redo:
    return lambda moduli, *stacks: Shared.stack(
        [applied(linear, *(stack[at] for stack in stacks)) for at in range(len(moduli))]
    )


def _redone_product(product: Callable[..., torch.Tensor]) -> _Redo:
    """All the moduli share its rounds. The result may have further axes of length 1."""

    def redo(moduli: Sequence[int], left: Shared, right: Shared) -> Shared:
        if product is torch.matmul and len(right.shape) == 2:
            right = right[..., None]
        axes = max(len(left.shape), len(right.shape))
        padded = (each[:, *[None] * (axes - len(each.shape))] for each in (left, right))
        return _multiplied(product, *padded)

    return redo


def _require_matrices(left: Shape, right: Shape) -> None:
    """An engine that broadcasts would accept an inner size of 1 against any other."""
    if not (left and right) or left[-1] != right[-min(len(right), 2)]:
        raise RuntimeError(f"tensors of shapes {left} and {right} cannot be multiplied as matrices")


def _require_fit(work: Callable[..., Any], operands: Sequence[Fixed], places: int) -> None:
    """In the clear: do the work again in floats, which do not wrap."""
    if context().sees_values:
        units = work(*(operand.addends[0].double() for operand in operands))
        if units.numel() and (largest := units.abs().max().item()) >= LIMIT:
            raise OutOfRange(
                f"overflow: a result of size {largest / 2**places:.3g} does not fit; at {places} "
                f"binary places it must be below {LIMIT >> places:,}"
            )
