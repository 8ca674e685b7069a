"""CrypTen's approximations, for arguments of any size.

They hold near 1, and give wild results further out: sigmoid past 512, and roots, logarithms and
reciprocals past a few hundred. Here the argument is first brought to where they hold, on shares.
Their settings in `cfg.functions` apply, but for Newton's steps towards a reciprocal, and the series
for erf and tanh.
"""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from crypten import CrypTensor
from crypten.common.functions import approximations
from crypten.config import cfg

from mpc.tensors.autograd import Backward, needs_grad, recorded, summed_to
from mpc.tensors.context import precision
from mpc.tensors.fixed import plain
from mpc.tensors.primitives import Primitives, one_step
from mpc.tensors.spans import LIMIT, ROOM, Span

_ERF_IS_1 = 4
_NOT_CHEBYSHEV = {"functions.sigmoid_tanh_method": "reciprocal"}
"""The other method is wild beyond 1."""
_NEAR_ONE = {
    "functions.reciprocal_all_pos": True,
    "functions.reciprocal_initial": 8 / 17,
    "functions.reciprocal_nr_iters": 7,
}
"""On [1/4, 4), Newton's method then comes within 2^-23."""
_FINE_PLACES = 22
"""They leave room for products up to 2^18."""
_FINEST_PLACES = 28
"""For products below 2^6."""


class _Size:
    """The secret power of 16 that brings each x > 0 into [1/4, 4)."""

    def __init__(self, x: Any) -> None:
        self._places = places = max(x._tensor.places, precision())
        self._most = places // 4  # a smaller factor would have no digits
        self._powers = np.arange(-places // 4, min(2 * self._most, (58 - places) // 4) + 1)
        limit = 4 * 16 ** int(self._powers[-1])
        rule = f"a divisor, or the argument of a root or a logarithm, must be below {limit:,}"
        self._x = x = _at_most(x, (limit << x._tensor.places) - 1, rule)
        self._reached = x.unsqueeze(-1) >= 4 * 16.0 ** self._powers[:-1]
        self._factors = (
            self.of(lambda power: 16.0 ** -np.minimum(power, self._most)),
            self.of(lambda power: 16.0 ** -np.maximum(power - self._most, 0)),
        )

    def of(self, function: Callable[[np.ndarray], np.ndarray]) -> Any:
        """A function of the power, rounded to the precision. It takes no message."""
        units = np.rint(function(self._powers) * 2.0**self._places).astype(np.int64)
        chosen = (self._reached * np.diff(units)).sum(-1) + units[0]
        return chosen.holding(chosen._tensor.known(Span.of(units)).read_at(self._places))

    def divide(self, x: Any) -> Any:
        """x / 16^power."""
        return x * self._factors[0] * self._factors[1]

    def near_one(self) -> Any:
        """What is left of x itself. Each of two roundings may add a unit."""
        return self.divide(self._x)._known(0, 4 + 2.0 ** (1 - self._places))


def _finer(x: Any, halved: bool = False, places: int = _FINE_PLACES) -> Any:
    """x, or half of it, with at least so many places. It takes no message."""
    places = max(x._tensor.places + halved, places)
    return x.holding(x._tensor.widened(places - halved).read_at(places))


def _coarser(x: Any, like: Any) -> Any:
    return x.holding(x._tensor.rounded(min(like._tensor.places or precision(), x._tensor.places)))


def _at_least(x: Any, units: int, rule: str) -> Any:
    return x.holding(x._tensor.required(Span(units, ROOM), rule))


def _at_most(x: Any, units: int, rule: str) -> Any:
    return x.holding(x._tensor.required(Span(-ROOM, units), rule))


def _past_exp(steps: int, places: int) -> float:
    """An x at which `exp`, in so many steps, is half as large again as a product may be."""
    base = (1.5 * LIMIT / 4**places) ** (1 / (2 * steps))
    return 2 * steps * (math.sqrt(2 * base - 1) - 1)


@one_step
def _inverse(near_one: Any) -> Any:
    with cfg.temp_override(_NEAR_ONE):
        return approximations.reciprocal(near_one)


def _divider(x: Any) -> Callable[[Any], Any]:
    """What divides any numerator by this secret."""
    sign = x.sign()
    size = _Size(_at_least(x * sign, 1, "a secret that divides must not be 0"))
    inverse = sign * _inverse(size.near_one())
    return lambda numerator: size.divide(numerator) * inverse


def _root(x: Any, name: str) -> tuple[_Size, Any, Any]:
    """The size of x, what is left of x without it, and the inverse of that one's root."""
    size = _Size(_at_least(x, 0, f"{name} takes no negative number"))
    near_one = size.near_one()
    guess = one_step(approximations.inv_sqrt)(near_one)
    # That is a thousandth short, so Newton takes one more step.
    return size, near_one, guess * (3 - near_one * guess.square()) / 2


class Ranges(Primitives):
    """CrypTen's autograd supplies the gradients of those that are not `recorded`."""

    @one_step
    def exp(self) -> Self:
        """CrypTen works out (1 + x/n)^n, which is wild below -2n, and is exp(x - x²/2n) or so.

        That multiplies each rounding by up to n. So it is done with more places, for half of x.
        """
        steps = 2**cfg.functions.exp_iterations
        places, scale = self._tensor.places or precision(), 2**self._tensor.places
        top = min(self._tensor.span.high, int(_past_exp(steps, places) * scale))
        x = ((self + steps).relu() - steps)._known(-steps, math.inf)
        x = _at_most(x, top := max(top, 0), "overflow: the result of exp does not fit")
        most = top / scale + (top / scale) ** 2 / (4 * steps) + 2.0 ** (1 - places)
        half = _finer((x + x.square() / (4 * steps))._known(-steps, most), halved=True)
        return _coarser(approximations.exp(half), self).square()

    @recorded
    def log(self, input_in_01: bool = False) -> tuple[Self, Backward]:
        """CrypTen inverts its own exp, and so falls short by y²/2n. Its hint would add to that."""
        size = _Size(_at_least(self, 0, "log takes no negative number"))
        short = one_step(approximations.log)(_finer(size.near_one()))
        near_0 = short + short.square() / 2 ** (cfg.functions.log_exp_iterations + 1)
        result = _coarser(near_0, self) + size.of(lambda power: power * math.log(16))
        return result, lambda grad: grad / self

    @one_step
    def sigmoid(self) -> Self:
        with cfg.temp_override(_NOT_CHEBYSHEV):
            return approximations.sigmoid(self)

    def tanh(self) -> Self:
        with cfg.temp_override(_NOT_CHEBYSHEV):
            return approximations.tanh(self)

    def log_softmax(self, dim: int, **_: Any) -> Self:
        if not self.dim():
            return self.mul(0)
        logits = self - self.max(dim, keepdim=True)[0]
        return logits - logits.exp().sum(dim, keepdim=True).log()

    def reciprocal(self, input_in_01: bool = False) -> Self:
        if input_in_01 or cfg.functions.reciprocal_initial is not None:  # the range is known
            guess = approximations.reciprocal(self, input_in_01)
            return guess * (2 - self * guess)  # without this step, sigmoid(0) would be 0.498
        return _divider(self)(self.new(1))

    @recorded
    def div(self, other: Any) -> tuple[Self, Backward]:
        """A reciprocal of its own would have too few digits, so the numerator is scaled too."""
        if not isinstance(other, CrypTensor):
            if not (divisors := plain(other)).all():
                raise ZeroDivisionError("a secret is divided by 0")
            quotient = self.holding(self._tensor.times(1 / divisors, long=True))
            return quotient, lambda grad: summed_to(grad / other, self.size())
        result = (divide := _divider(other))(self)

        def backward(grad: Any) -> tuple[Any, Any]:
            share = divide(grad)
            return summed_to(share, self.size()), summed_to(-share * result, other.size())

        return result, backward

    @recorded
    def sqrt(self) -> tuple[Self, Backward]:
        size, near_one, inverse = _root(self, "sqrt")
        root = near_one * inverse * size.of(lambda power: 4.0**power)
        return root, lambda grad: grad * inverse * size.of(lambda power: 4.0**-power) / 2

    @recorded
    def inv_sqrt(self) -> tuple[Self, Backward]:
        positive = _at_least(self, 1, "inv_sqrt takes only positive numbers")
        size, _, inverse = _root(positive, "inv_sqrt")
        result = inverse * size.of(lambda power: 4.0**-power)
        return result, lambda grad: grad * result * result * result / -2

    def cossin(self) -> tuple[Self, Self]:
        return (self.cos(), self.sin()) if needs_grad(self) else self._eix()

    def _eix(self) -> tuple[Self, Self]:
        """Whole turns are taken off. Rounding is up or down, so less than one is left."""
        turns = self.div(math.tau)._tensor
        angle = self - self.holding(turns.rounded(0)) / (1 / math.tau)
        cos, sin = one_step(approximations._eix)(_finer(angle, places=_FINEST_PLACES))
        scale = (3 - cos.square() - sin.square()) / 2  # CrypTen's point lies outside the circle
        return _coarser(cos * scale, self), _coarser(sin * scale, self)

    def erf(self) -> Self:
        """As a tanh. CrypTen's series is wild past 2."""
        x = self.hardtanh(-_ERF_IS_1, _ERF_IS_1)
        return (x * (2 / math.sqrt(math.pi) + 0.1009 * x.square())).tanh()
