"""Recording operations, and going back through them.

CrypTen's own pass stops in silence at a node that it has used before, adds into gradients that
share memory, and recurses once for each operation.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self

import torch
from crypten import CrypTensor
from crypten.gradients import AutogradFunction

from mpc.tensors.primitives import Primitives

Backward = Callable[[Any], Any]
"""From the gradient of a result to that of each secret operand, or None if it is not wanted."""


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

    def backward(self, gradient: Any = None, *, grad_input: Any = None) -> None:
        """Add to the `grad` of each leaf. `grad_input` is CrypTen's name for `gradient`."""
        if not self.requires_grad:
            return
        if (gradient := grad_input if gradient is None else gradient) is None:
            if self.numel() != 1:
                raise RuntimeError("backward needs a gradient, unless the tensor is one number")
            gradient = torch.ones(self.size())
        grads = {id(self): gradient if isinstance(gradient, CrypTensor) else self.new(gradient)}
        with CrypTensor.no_grad():
            for node in _results_first(self):
                if (grad := grads.pop(id(node), None)) is not None:
                    for child, part in _passed_on(node, grad):
                        grads[id(child)] = grads[id(child)] + part if id(child) in grads else part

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


def _results_first(top: Any) -> list[Any]:
    """The nodes that want a gradient, each before its operands."""
    order, seen, path = [], {id(top)}, [(top, iter(top.children))]
    while path:
        node, children = path[-1]
        child = next((c for c in children if c.requires_grad and id(c) not in seen), None)
        if child is not None:
            seen.add(id(child))
            path.append((child, iter(child.children)))
            continue
        if node.grad_fn and not node.children:
            raise RuntimeError("backward has been through this graph: add the losses up first")
        if node.grad_fn and node.ctx.versions != _versions(node.ctx):
            raise RuntimeError("a tensor that the gradient needs has been changed in place")
        order.append(path.pop()[0])
    return order[::-1]


def _passed_on(node: Any, grad: Any) -> list[tuple[Any, Any]]:
    """The operands with their gradients. A leaf keeps its own."""
    if grad.size() != node.size():
        raise RuntimeError(f"a gradient of {grad.size()} is for no tensor of {node.size()}")
    if not node.grad_fn:
        node.grad = grad.clone() if node.grad is None else node.grad.add_(grad)
        return []
    children = list(filter(node.ctx.is_differentiable, node.children))
    parts = node.grad_fn.backward(node.ctx, grad)
    if node.ctx.versions:  # as in torch, a step that holds no tensor can be taken again
        node.children = []
        node.ctx.reset()
    pairs = zip(children, parts if isinstance(parts, list | tuple) else [parts], strict=False)
    return [(child, part) for child, part in pairs if child.requires_grad and part is not None]
