"""The cross entropies. CrypTen's take the logarithm of a rounded probability, and so saturate.

With `skip_forward` the value is 0, and only the gradient is worked out.
"""

import math
from typing import Any, Self

import numpy as np
from crypten import CrypTensor

from mpc.tensors.autograd import Backward, recorded, wants_grad
from mpc.tensors.context import precision
from mpc.tensors.primitives import Primitives, step_on

_SERIES = 1 / np.arange(1, 13).reshape(3, 4).T
"""Of -log(1 - p), which it gives within 2^-15 up to ½. A column has four powers in a row."""


class Losses(Primitives):
    """A target has the shape of the prediction, and may be plain."""

    @recorded
    def binary_cross_entropy_with_logits(
        self, target: Any, skip_forward: bool = False
    ) -> tuple[Self, Backward]:
        target, count = _like(self, target), self.numel()
        with step_on("logistic loss", self):
            is_positive = self >= 0
            tail = _lower_tail(self, sign := 2 * is_positive - 1)

        def backward(grad: Any) -> tuple[Any, Any]:
            of_target = self * -grad / count if wants_grad(target) else None
            with step_on("its gradient", tail, target, grad):
                return (is_positive - sign * tail - target) * grad / count, of_target

        if skip_forward:
            return self.new(0), backward
        with step_on("its value", tail, target):
            return (self * (is_positive - target) + _surprise(tail)).mean(), backward

    @recorded
    def binary_cross_entropy(
        self, target: Any, skip_forward: bool = False
    ) -> tuple[Self, Backward]:
        """A probability of 0 counts as the least that the precision holds."""
        target, count = _like(self, target), self.numel()
        least = 2.0 ** -(self._tensor.places or precision())
        chances = type(self).stack([self, self.neg() + 1]).clamp(least)
        weights = type(self).stack([target, 1 - target])

        def backward(grad: Any) -> tuple[Any, Any]:
            def spread(sides: Any) -> Any:
                return (sides[1] - sides[0]) * grad / count

            return spread(weights / chances), spread(chances.log()) if wants_grad(target) else None

        return self.new(0) if skip_forward else (weights * chances.log()).sum() / -count, backward

    @recorded
    def cross_entropy(self, target: Any, skip_forward: bool = False) -> tuple[Self, Backward]:
        """The target gives each class a probability. CrypTen's misreads a batch of one."""
        target, dim = _like(self, target), int(self.dim() > 1)
        count = self.numel() // self.size(dim)
        logits = (self - self.max(dim, keepdim=True)[0])._known(-math.inf, 0)
        total = (odds := logits.exp()).sum(dim, True)

        def backward(grad: Any) -> tuple[Any, Any]:
            of_target = (total.log() - logits) * grad / count if wants_grad(target) else None
            with step_on("its gradient", odds, target, grad):
                return (odds * (target.sum(dim, True) / total) - target) * grad / count, of_target

        if skip_forward:
            return self.new(0), backward
        with step_on("its value", odds, target):
            return ((total.log() - logits) * target).sum() / count, backward


def cross_entropy_loss(module: Any, x: Any, y: Any) -> Any:
    """The module's `forward`. CrypTen's squeezes a batch of one image, and so loses the classes."""
    x = x if x.dim() > 1 and x.size(1) > 1 else x.squeeze()
    y = y.view(x.size()) if y.squeeze().size() == x.squeeze().size() else y
    return x.cross_entropy(y, skip_forward=module.skip_forward)


def _like(prediction: Any, target: Any) -> Any:
    target = target if isinstance(target, CrypTensor) else prediction.new(target)
    if target.size() != prediction.size():
        raise ValueError(f"a target of {target.size()} is for no prediction of {prediction.size()}")
    return target


def _lower_tail(x: Any, sign: Any) -> Any:
    """sigmoid(-|x|), which is never negative."""
    odds = (x * -sign)._known(-math.inf, 0).exp()
    inverse = (2 - odds) * (8 / 17)  # the line that is nearest to 1 / (1 + odds), relatively
    for _ in range(2):
        inverse = inverse * (2 - inverse * (1 + odds))
    return odds * inverse


def _surprise(p: Any) -> Any:
    """-log(1 - p), by Horner's rule in p⁴. It takes 8 roundings, and `polynomial` would take 27."""
    square = p.square()
    cube, fourth = (type(p).stack([p, square]) * square).unbind()
    low, middle, high = (type(p).stack([p, square, cube, fourth], dim=-1) @ _SERIES).unbind(-1)
    return low + fourth * (middle + fourth * high)
