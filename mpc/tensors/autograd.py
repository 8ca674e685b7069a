"""Recording an operation of ours for CrypTen's autograd, and guards on its backward pass."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import torch
from crypten import CrypTensor
from crypten.gradients import AutogradFunction

from mpc.tensors.primitives import Primitives

Backward = Callable[[Any], Any]
"""From the gradient of a result to that of each secret operand, or None if it is not wanted."""
_DEEPEST = 200_000
"""CrypTen's pass recurses for each operation of a graph."""


def recorded(forward: Callable[..., tuple[Any, Backward]]) -> Callable[..., Any]:
    """The method that gives `forward`'s result, and leaves its `Backward` with the autograd."""

    class Function(AutogradFunction):
        @staticmethod
        def forward(ctx: Any, *arguments: Any, **options: Any) -> Any:
            result, backward = forward(*arguments, **options)
            used = (cell.cell_contents for cell in backward.__closure__ or ())
            ctx.save_multiple_for_backward([backward, *used])
            return result

        @staticmethod
        def backward(ctx: Any, grad: Any) -> Any:
            return ctx.saved_tensors[0](grad)

    @wraps(forward)
    def method(self: Any, *arguments: Any, **options: Any) -> Any:
        if not needs_grad(self, *arguments, *options.values()):
            return forward(self, *arguments, **options)[0]
        record = self._get_autograd_forward_function(forward.__name__, Function, False)
        return record(*arguments, **options)

    return method


def needs_grad(*operands: Any) -> bool:
    """Whether the autograd must record an operation on these."""
    return CrypTensor.AUTOGRAD_ENABLED and any(map(wants_grad, operands))


def wants_grad(operand: Any) -> bool:
    return isinstance(operand, CrypTensor) and operand.requires_grad


def summed_to(grad: Any, size: torch.Size) -> Any:
    """The gradient of an operand that was broadcast."""
    return grad if grad.size() == size else grad.holding(grad._tensor.method("sum_to_size", size))


class Autograd(Primitives):
    """The graph is CrypTen's: a result has `children`, a `grad_fn` and its `ctx`."""

    children: list[Any]

    def _get_autograd_forward_function(self, name: str, grad_fn: Any, in_place: bool) -> Any:
        forward = super()._get_autograd_forward_function(name, grad_fn, in_place)

        def record(*arguments: Any, **options: Any) -> Any:
            if name != "batchnorm" and needs_grad(*options.values()):  # its are only statistics
                raise TypeError(f"give {name} its secret operands by position")
            result = forward(*arguments, **options)
            if wants_grad(result):
                result.ctx.versions = _versions(result.ctx)
            return result

        return record

    def backward(self, grad_input: Any = None, top_node: bool = True, gradient: Any = None) -> None:
        """CrypTen's, which calls this for each node. `gradient` is torch's name for `grad_input`.

        It would stop in silence at a node that it has used, and add into gradients that are views.
        """
        if not self.requires_grad:
            return
        if self.grad_fn and not self.children:
            raise RuntimeError("backward has been through this graph: add the losses up first")
        if self.grad_fn and self.ctx.versions != _versions(self.ctx):
            raise RuntimeError("a tensor that the gradient needs has been changed in place")
        if (grad := grad_input if gradient is None else gradient) is not None:
            grad = grad.detach() if isinstance(grad, CrypTensor) else self.new(grad)
            if grad.size() != self.size():
                raise RuntimeError(f"a gradient of {grad.size()} is for no tensor of {self.size()}")
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, _DEEPEST))
        try:
            super().backward(grad, top_node)
        finally:
            sys.setrecursionlimit(usual)

    def _identify_required_grads(self) -> None:
        """Count the gradients that each node will get.

        CrypTen's counts some that never come, as after an error, and the node then waits for ever.
        """
        nodes, seen = [self], {id(self)}
        self.grad_expected = 1
        for node in nodes:
            node.grad_received = 0
            if node.grad_fn:
                node.grad = None
            for child in node.children:
                if child.requires_grad and node.ctx.is_differentiable(child):
                    if id(child) not in seen:
                        seen.add(id(child))
                        nodes.append(child)
                        child.grad_expected = 0
                    child.grad_expected += 1

    def detach(self) -> Self:
        """A copy, as in CrypTen. Its own would stay in the graph."""
        return self.holding(self._tensor.clone())

    def detach_(self) -> Self:
        self.children, self.grad_fn = [], None
        return self.requires_grad_(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    def copy_(self, other: Any) -> Self:
        if needs_grad(other) or (self.grad_fn and needs_grad(self)):
            raise RuntimeError("copy_ has no gradient: use detach(), or crypten.no_grad()")
        return super().copy_(other)


def _versions(ctx: Any) -> list[object]:
    """They change when a saved tensor is written to."""
    return [
        saved._version if torch.is_tensor(saved) else saved._tensor.history
        for saved in ctx.saved_tensors
        if isinstance(saved, torch.Tensor | CrypTensor)
    ]
