"""The operations whose gradient CrypTen drops or gets wrong, or whose value it gets wrong.

Each is either built from operations that have a gradient, or `recorded` with its own. CrypTen's
autograd does the rest.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from crypten import CrypTensor
from crypten.common.functions import power
from crypten.gradients import AutogradBatchNorm

from mpc.tensors import windows
from mpc.tensors.autograd import Backward, needs_grad, recorded, summed_to, wants_grad
from mpc.tensors.context import precision
from mpc.tensors.fixed import MAX_PLACES, plain
from mpc.tensors.primitives import Primitives, linear, operand


def _choice(name: str) -> Callable[..., Any]:
    """A method of torch's that only picks entries. Each one's gradient goes back to its place."""
    pick = linear(name)

    def forward(self: Any, *arguments: Any, **options: Any) -> tuple[Any, Backward]:
        size, picked = self.size(), pick(self, *arguments, **options)
        if self.requires_grad:  # the program may change an index before the gradient is due
            arguments, options = copy.deepcopy((arguments, options))

        def backward(grad: Any) -> Any:
            places = getattr(torch.arange(size.numel()).view(size), name)(*arguments, **options)
            zeros = grad.new(torch.zeros(size.numel()))
            return zeros.index_add(0, places.flatten(), grad.flatten()).view(size)

        return picked, backward

    forward.__name__ = name
    return recorded(forward)


class Gradients(Primitives):
    """Where a method here and CrypTen's autograd have the same name, the method is used."""

    __getitem__, narrow, select = _choice("__getitem__"), _choice("narrow"), _choice("select")
    expand, repeat, unfold = _choice("expand"), _choice("repeat"), _choice("unfold")
    permute, squeeze, flip = _choice("permute"), _choice("squeeze"), _choice("flip")
    gather, index_select, diagonal = _choice("gather"), _choice("index_select"), _choice("diagonal")

    @recorded
    def shallow_copy(self) -> tuple[Self, Backward]:
        """CrypTen's leaves the graph, and so does its global pooling."""
        return self.data, lambda grad: grad

    @recorded
    def add(self, other: Any) -> tuple[Self, Backward]:
        sizes = _sizes(self, other)
        total = self._joined(torch.add, [other], "+")
        return total, lambda grad: [summed_to(grad, size) for size in sizes]

    @recorded
    def sub(self, other: Any) -> tuple[Self, Backward]:
        sizes = _sizes(self, other)
        rest = self._joined(torch.sub, [other], "-")
        return rest, lambda grad: list(map(summed_to, (grad, -grad), sizes))

    @recorded
    def mul(self, other: Any) -> tuple[Self, Backward]:
        def backward(grad: Any) -> list[Any]:
            pairs = (self, other), (other, self)
            return [summed_to(grad * b, a.size()) if wants_grad(a) else None for a, b in pairs]

        return self.holding(self._tensor.times(operand(other))), backward

    @recorded
    def abs(self) -> tuple[Self, Backward]:
        """Its slope at 0 is 0. CrypTen's 1 would move a weight that an L1 penalty holds there."""
        is_negative = self.lt(0)
        return self * (1 - 2 * is_negative), lambda grad: grad * ((self > 0) - is_negative)

    @recorded
    def pad(
        self, pad: Sequence[int], mode: str = "constant", value: Any = 0
    ) -> tuple[Self, Backward]:
        if mode != "constant":
            raise NotImplementedError(f"padding in the mode {mode!r} is not supported on shares")

        def padded(values: torch.Tensor, filler: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.pad(values - filler, pad) + filler

        def backward(grad: Any) -> tuple[Any, Any]:
            inner = grad.pad([-width for width in pad])
            return inner, grad.sum() - inner.sum()

        return self._joined(padded, [value], "pad", pad), backward

    def trace(self) -> Self:
        if self.dim() != 2:
            raise RuntimeError(f"trace takes a matrix, not a tensor of {self.size()}")
        return self.diagonal().sum()

    def index_fill(self, dim: int, index: torch.Tensor, value: Any) -> Self:
        filled = torch.zeros(self.size()).index_fill(dim, index, 1)
        value = value if isinstance(value, CrypTensor) else self.new(value)
        return self.where(1 - filled, value)

    def __setitem__(self, index: Any, value: Any) -> None:
        if needs_grad(self, value):
            raise RuntimeError("assigning to entries has no gradient: use crypten.no_grad()")
        self._tensor.write(index, operand(value))

    def take(self, index: torch.Tensor, dimension: int | None = None) -> Self:
        if dimension is None or not self.dim():
            return self.flatten()[index.long()]
        return self[(slice(None),) * (dimension % self.dim()) + (index.long(),)]

    def split(self, split_size: int | Sequence[int], dim: int = 0) -> tuple[Self, ...]:
        pieces = torch.empty(self.size(dim), device="meta").split(split_size)
        return tuple(self.narrow(dim, piece.storage_offset(), len(piece)) for piece in pieces)

    def unbind(self, dim: int = 0) -> tuple[Self, ...]:
        return tuple(self.select(dim, at) for at in range(self.size(dim)))

    @recorded
    def index_add(self, dim: int, index: torch.Tensor, source: Any) -> tuple[Self, Backward]:
        total = self._placed("index_add", dim, index, source)
        return total, lambda grad: (grad, grad.index_select(dim, index))

    @recorded
    def scatter_add(self, dim: int, index: torch.Tensor, src: Any) -> tuple[Self, Backward]:
        total = self._placed("scatter_add", dim, index, src)
        return total, lambda grad: (grad, grad.gather(dim, index))

    @recorded
    def sum(self, dim: Any = None, keepdim: bool = False) -> tuple[Self, Backward]:
        kept, size = self._tensor.method("sum", dim, True), self.size()
        total = kept if keepdim else kept.method("sum", dim)
        return self.holding(total), lambda grad: grad.reshape(kept.size()).expand(size)

    @recorded
    def mean(self, dim: Any = None, keepdim: bool = False) -> tuple[Self, Backward]:
        """Each entry's gradient is rounded apart. A single 1/n could round to 0 for them all."""
        kept, size = self.sum(dim, True), self.size()
        count, kept_size = self.numel() // max(kept.numel(), 1), kept.size()

        def backward(grad: Any) -> Any:
            places = grad._tensor.places or precision()
            fine = grad.holding(grad._tensor.widened(max(places, MAX_PLACES))) / count
            return grad.holding(fine.reshape(kept_size).expand(size)._tensor.rounded(places))

        return (kept if keepdim else kept.sum(dim)) / count, backward

    def var(
        self, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
    ) -> Self:
        """As in torch. CrypTen reads `unbiased` the other way round, and ignores `dim=`."""
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        spread = (self - self.mean(dim, keepdim=True)).square().mean(dim, keepdim)
        count, lost = self.numel() // spread.numel(), unbiased if correction is None else correction
        return spread / (max(count - lost, 1) / count)

    def prod(self, dim: int | None = None, keepdim: bool = False) -> Self:
        if dim is None:
            return self.flatten().prod(0)
        factors = self.clone() if self.size(dim) else self.sum(dim, True) + 1
        while (count := factors.size(dim)) > 1:
            left, right, rest = factors.split([count // 2, count // 2, count % 2], dim)
            factors = type(self).cat([left * right, rest], dim=dim)
        return factors if keepdim else factors.squeeze(dim)

    @recorded
    def matmul(self, other: Any) -> tuple[Self, Backward]:
        """It works out only the gradients that are wanted."""
        product = self.holding(self._tensor.matmul(operand(other)))
        if not isinstance(other, CrypTensor):
            other = torch.from_numpy(plain(other))

        def backward(grad: Any) -> tuple[Any, Any]:
            left = self if self.dim() > 1 else self.unsqueeze(0)
            right = other if other.dim() > 1 else other.unsqueeze(1)
            grad = grad if other.dim() > 1 else grad.unsqueeze(-1)
            grad = grad if self.dim() > 1 else grad.unsqueeze(-2)
            of_left = of_right = None
            if self.requires_grad:
                of_left = summed_to(grad @ right.transpose(-2, -1), left.size()).view(self.size())
            if wants_grad(other):
                of_right = summed_to(left.transpose(-2, -1) @ grad, right.size()).view(other.size())
            return of_left, of_right

        return product, backward

    def pow(self, p: Any) -> Self:
        """By squaring. CrypTen's gives x^6 for x^5."""
        if isinstance(p, CrypTensor) or p != int(p):
            raise TypeError("pow takes a whole exponent. Use pos_pow if the base is positive")
        if (p := int(p)) < 0:
            return self.reciprocal().pow(-p)
        if p < 2:
            return self.clone() if p else self.mul(0) + 1
        even = self.square().pow(p // 2)
        return even * self if p % 2 else even

    def pos_pow(self, p: Any) -> Self:
        if isinstance(p, int | float) and p == int(p):
            return self.pow(p)
        return (self.log() * p).exp()

    # CrypTen's gradients of these are wrong along a dimension, and the second time.
    norm, polynomial = power.norm, power.polynomial

    def cosine_similarity(self, other: Any, dim: int = 1, eps: Any = None) -> Self:
        other = other if isinstance(other, CrypTensor) else self.new(other)
        if not self.dim() or self.size(dim) == other.size(dim) == 1:
            return (self.sign() * other.sign()).sum(dim)
        return (_direction(self, dim) * _direction(other, dim)).sum(dim)

    def avg_pool2d(
        self, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: bool = False
    ) -> Self:
        """Padding counts as zeros, but what `ceil_mode` adds beyond it does not count."""
        size, settings = self.size()[-2:], (kernel_size, stride or kernel_size)
        places = windows.windows(size, *settings, padding, 1, ceil_mode)
        padded = windows.windows(size, 1, 1, padding).shape[:2]
        counts = windows.windows(padded, *settings, 0, 1, ceil_mode).count_nonzero((-2, -1))
        totals = self.flatten(-2).pad((1, 0))[..., places].sum((-2, -1))
        return totals / counts[: len(places), : places.size(1)]

    def max_pool2d(
        self,
        kernel_size: Any,
        padding: Any = 0,
        stride: Any = None,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """Padding repeats an entry of its window. CrypTen pads each share with a low number."""
        settings = kernel_size, stride or kernel_size, padding, dilation, ceil_mode
        kernels = windows.windows(self.size()[-2:], *settings)
        places = kernels.flatten(-2)
        real = places.sign().argmax(-1, keepdim=True)
        repeated = places.where(places > 0, places.gather(-1, real))
        largest, chosen = self.flatten(-2)[..., repeated - 1].max(-1)
        if not return_indices:
            return largest
        moved = torch.arange(places.size(-1)).where(places > 0, real).expand(chosen.size())
        chosen = (chosen * 0).scatter_add(-1, moved, chosen)
        return largest, chosen.view(*largest.size(), *kernels.shape[-2:])

    def conv1d(self, kernel: Any, **settings: Any) -> Self:
        return self._conv(1, kernel, **settings)

    def conv2d(self, kernel: Any, **settings: Any) -> Self:
        return self._conv(2, kernel, **settings)

    @recorded
    def _conv(self, dims: int, kernel: Any, **settings: Any) -> tuple[Self, Backward]:
        """CrypTen's gradient refuses most groups, and rounds once for each example."""

        def backward(grad: Any) -> list[Any]:
            signal, slopes, grads = self._tensor, grad._tensor, [None, None]
            if self.requires_grad:
                size = self.size()[2:]
                back = windows.convolve_back(dims, slopes, operand(kernel), output=size, **settings)
                grads[0] = grad.holding(back)
            if wants_grad(kernel):
                total = windows.kernel_gradient(signal, slopes, kernel.size(), **settings)
                grads[1] = grad.holding(total)
            return grads

        made = windows.convolve(dims, self._tensor, operand(kernel), **settings)
        return self.holding(made), backward

    def conv_transpose1d(self, kernel: Any, bias: Any = None, **settings: Any) -> Self:
        return self._conv_transpose(1, kernel, bias, settings)

    def conv_transpose2d(self, kernel: Any, bias: Any = None, **settings: Any) -> Self:
        return self._conv_transpose(2, kernel, bias, settings)

    def _conv_transpose(self, dims: int, kernel: Any, bias: Any, settings: dict[str, Any]) -> Self:
        if needs_grad(self, kernel):
            raise NotImplementedError(f"conv_transpose{dims}d has no gradient: use detach()")
        made = self.holding(windows.convolve_back(dims, self._tensor, operand(kernel), **settings))
        return made if bias is None else made + bias.view(-1, *[1] * dims)


def _direction(x: Any, dim: int) -> Any:
    """x with a length of 1. It is scaled first, or the squares of a short one would vanish."""
    least = 2.0 ** -precision()
    x = x / (x.data.abs().max(dim, keepdim=True)[0] + least)
    return x * (x.square().sum(dim, True) + least).inv_sqrt()


def _sizes(*operands: Any) -> list[torch.Size]:
    return [each.size() for each in operands if isinstance(each, CrypTensor)]


class BatchNorm(AutogradBatchNorm):
    """CrypTen's counts on its own `var`, and so keeps a biased running variance."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Any,
        weight: Any,
        bias: Any,
        running_mean: Any = None,
        running_var: Any = None,
        training: bool = False,
        eps: float = 1e-5,
        momentum: float = 0.1,
        inv_var: Any = None,
    ) -> Any:
        mean, variance = running_mean, running_var
        if training:
            dims, count = [0, *range(2, x.dim())], x.numel() // x.size(1)
            mean, variance = x.mean(dims), x.var(dims, unbiased=False)
            if running_mean is not None:
                unbiased = variance * (count / max(count - 1, 1))
                running_mean.set(running_mean + (mean - running_mean) * momentum)
                running_var.set(running_var + (unbiased - running_var) * momentum)
        # A module's cached `inv_var` goes stale when its state is loaded or encrypted.
        result = AutogradBatchNorm.forward(ctx, x, weight, bias, mean, variance, False, eps)
        if saved := getattr(ctx, "context", None):
            saved[-1] = training
        return result

    @staticmethod
    def backward(ctx: Any, grad: Any) -> tuple[Any, ...]:
        """CrypTen's divides before it multiplies, which leaves no digits for a large batch."""
        normalised, weight, inverse, training = ctx.saved_tensors
        dims, count = [0, *range(2, grad.dim())], grad.numel() // grad.size(1)
        of_weight, of_bias = (grad * normalised).sum(dims, True), grad.sum(dims, True)
        if training:
            grad = grad - of_bias / count - normalised * (of_weight / count)
        return grad * weight * inverse, of_weight.flatten(), of_bias.flatten(), None, None
