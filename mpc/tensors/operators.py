"""What the operators of ONNX do to tensors, secret or plain.

Each takes its inputs in order and its attributes by name, as ONNX gives them. So an attribute that
is not in a signature is refused, where CrypTen's own translation would ignore it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch.nn import functional

OPERATORS: dict[str, Callable[..., Any]] = {}
_is_plain = torch.is_tensor


def _operator(name: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return partial(OPERATORS.setdefault, name)


def _call(name: str, x: Any, *arguments: Any, **options: Any) -> Any:
    """A method of a secret, which torch has only as a function."""
    if _is_plain(x):
        return getattr(functional, name)(x, *arguments, **options)
    return getattr(x, name)(*arguments, **options)


def _alike(*operands: Any) -> list[Any]:
    """All as secrets, if any is one."""
    secret = next((each for each in operands if not _is_plain(each)), None)
    return [secret.new(x) if secret is not None and _is_plain(x) else x for x in operands]


def _public(setting: Any) -> Any:
    if _is_plain(setting):
        return setting.tolist()
    if not isinstance(setting, int | float | list):
        raise NotImplementedError("a secret cannot be an index, a size or a setting")
    return setting


def _along(x: Any, axis: int, index: Any) -> Any:
    return x[(slice(None),) * (axis % x.dim()) + (index,)]


# Arithmetic


def _commuting(work: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: work(b, a) if _is_plain(a) else work(a, b)


def _binary(name: str) -> Callable[[Any, Any], Any]:
    return lambda a, b: getattr(_alike(a, b)[0], name)(b)


def _unary(name: str) -> Callable[[Any], Any]:
    return lambda x: getattr(x, name)()


_add, _mul, _matmul = _commuting(operator.add), _commuting(operator.mul), _binary("matmul")


@_operator("Div")
def _div(a: Any, b: Any) -> Any:
    if _is_plain(a) and _is_plain(b) and not a.is_floating_point():
        return a.div(b, rounding_mode="trunc")
    return _binary("div")(a, b)


@_operator("Gemm")
def _gemm(
    a: Any, b: Any, c: Any = None, *, alpha: float = 1, beta: float = 1, transA: int = 0,
    transB: int = 0,
) -> Any:  # fmt: skip
    product = _matmul(a.t() if transA else a, b.t() if transB else b)
    product = product if alpha == 1 else product * alpha
    return product if c is None else _add(product, c if beta == 1 else c * beta)


@_operator("Clip")
def _clip(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else _add(_add(x, -min).relu(), min)
    return x if max is None else _add(-_add(-x, max).relu(), max)


@_operator("Where")
def _where(condition: Any, a: Any, b: Any) -> Any:
    if all(map(_is_plain, (condition, a, b))):
        return torch.where(condition, a, b)
    chosen = condition.long() if _is_plain(condition) else condition
    return _add(_mul(chosen, a), _mul(1 - chosen, b))


@_operator("Cast")
def _cast(x: Any, *, to: int) -> Any:
    kind = onnx.helper.tensor_dtype_to_np_dtype(to)
    if _is_plain(x):
        return x.to(torch.from_numpy(np.empty(0, kind)).dtype)
    if kind.kind == "b":
        return x.ne(0)
    if kind.kind != "f":
        raise NotImplementedError("a secret cannot be cast to an integer")
    return x


def _reduced(
    name: str, x: Any, axes: Any = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Any:
    dims = [] if axes is None else _public(axes)
    dims = dims or ([] if noop_with_empty_axes else range(x.dim()))
    for dim in sorted((dim % x.dim() for dim in dims), reverse=True):
        x = getattr(x, name)(dim, keepdim=bool(keepdims))
        x = x[0] if isinstance(x, tuple) else x
    return x


# Shapes


@_operator("Reshape")
def _reshape(x: Any, shape: Any, *, allowzero: int = 0) -> Any:
    sizes = enumerate(_public(shape))
    return x.reshape([size if size or allowzero else x.size(dim) for dim, size in sizes])


@_operator("Squeeze")
def _squeeze(x: Any, axes: Any = None) -> Any:
    dims = range(x.dim()) if axes is None else [axis % x.dim() for axis in _public(axes)]
    return x.reshape([size for dim, size in enumerate(x.size()) if size != 1 or dim not in dims])


@_operator("Unsqueeze")
def _unsqueeze(x: Any, axes: Any) -> Any:
    for dim in sorted(axis % (x.dim() + len(axes)) for axis in _public(axes)):
        x = x.unsqueeze(dim)
    return x


@_operator("Slice")
def _slice(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    axes = range(len(starts)) if axes is None else _public(axes)
    steps = [1] * len(starts) if steps is None else _public(steps)
    for axis, *bounds in zip(axes, _public(starts), _public(ends), steps, strict=True):
        x = _along(x, axis, torch.tensor(range(x.size(axis))[slice(*bounds)], dtype=torch.long))
    return x


@_operator("Concat")
def _concat(*parts: Any, axis: int) -> Any:
    return torch.cat(_alike(*parts), axis % parts[0].dim())


@_operator("Pad")
def _pad(x: Any, pads: Any, value: Any = None, *, mode: bytes = b"constant") -> Any:
    pads = _public(pads)
    for dim, widths in enumerate(zip(pads[: x.dim()], pads[x.dim() :], strict=True)):
        if min(widths) < 0:
            x = _along(x, dim, slice(max(-widths[0], 0), x.size(dim) + min(widths[1], 0)))
        before, after = (max(width, 0) for width in widths)
        if (before or after) and mode == b"constant":
            sides = (0, 0) * (x.dim() - dim - 1) + (before, after)
            x = _call("pad", x, sides, value=0 if value is None else _public(value))
        elif before or after:
            how: Any = mode.decode()
            places = np.pad(np.arange(x.size(dim)), (before, after), how)
            x = _along(x, dim, torch.from_numpy(places))
    return x


# Layers


def _padding(
    x: Any, kernel: Sequence[int], strides: Any, pads: Any, dilations: Any, auto_pad: bytes
) -> tuple[list[int], list[int]]:
    """Before and after each dimension of an image."""
    if (dims := len(kernel)) > 2:
        raise NotImplementedError(f"a window of {dims} dimensions is not supported")
    if not auto_pad.startswith(b"SAME"):
        pads = pads or [0] * 2 * dims
        return pads[:dims], pads[dims:]
    settings = zip(
        x.size()[2:], kernel, strides or [1] * dims, dilations or [1] * dims, strict=True
    )
    totals = [max((k - 1) * gap - (size - 1) % step, 0) for size, k, step, gap in settings]
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return (less, more) if auto_pad == b"SAME_UPPER" else (more, less)


@_operator("Conv")
def _conv(
    x: Any, weight: Any, bias: Any = None, *, kernel_shape: Any = None, strides: Any = None,
    pads: Any = None, dilations: Any = None, group: int = 1, auto_pad: bytes = b"",
) -> Any:  # fmt: skip
    before, after = _padding(x, weight.size()[2:], strides, pads, dilations, auto_pad)
    x, ones = _pad(_alike(x, weight)[0], [0, 0, *before, 0, 0, *after]), [1] * len(before)
    settings = {"stride": tuple(strides or ones), "dilation": tuple(dilations or ones)}
    if len(ones) == 1:  # CrypTen's gradient takes only numbers there
        settings = {name: value[0] for name, value in settings.items()}
    made = _call(f"conv{len(ones)}d", x, weight, groups=group, **settings)
    return made if bias is None else _add(made, bias.reshape(-1, *ones))


def _pooled(
    name: str, x: Any, *, kernel_shape: Any, strides: Any = None, pads: Any = None,
    dilations: Any = None, ceil_mode: int = 0, count_include_pad: int = 0, auto_pad: bytes = b"",
    storage_order: int = 0,
) -> Any:  # fmt: skip
    before, after = _padding(x, kernel_shape, strides, pads, dilations, auto_pad)
    if before != after:
        raise NotImplementedError("a pool with more padding on one side is not supported")
    lacking = 2 - len(kernel_shape)
    settings = {
        "kernel_size": (*[1] * lacking, *kernel_shape),
        "stride": (1, 1, *(strides or ()))[-2:],
        "padding": (0, *before)[-2:],
        "ceil_mode": bool(ceil_mode),
    }
    if set(dilations or [1]) != {1}:
        settings["dilation"] = (1, *dilations)[-2:]
    images = x.unsqueeze(2) if lacking else x
    made = _call(name, images, **settings)
    if name == "avg_pool2d" and any(before) and not count_include_pad:
        made = made * _call(name, torch.ones(1, *images.size()[2:]), **settings).reciprocal()
    return made.squeeze(2) if lacking else made


@_operator("BatchNormalization")
def _batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *, epsilon: float = 1e-5,
    momentum: float = 0.9, training_mode: int = 0,
) -> Any:  # fmt: skip
    x, weight, bias, mean, variance = _alike(x, weight, bias, mean, variance)
    settings = {"training": bool(training_mode), "eps": epsilon, "momentum": 1 - momentum}
    if _is_plain(x):
        return functional.batch_norm(x, mean, variance, weight, bias, **settings)
    return x.batchnorm(weight, bias, running_mean=mean, running_var=variance, **settings)


@_operator("LayerNormalization")
def _layer_norm(
    x: Any, weight: Any, bias: Any = None, *, axis: int = -1, epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Any:  # fmt: skip
    dims = list(range(axis % x.dim(), x.dim()))
    centred = x - _reduced("mean", x, dims)
    variance = _reduced("mean", centred.square(), dims) + epsilon
    made = _mul(centred * (variance.rsqrt() if _is_plain(x) else variance.inv_sqrt()), weight)
    return made if bias is None else _add(made, bias)


def _dropped(name: str, x: Any, ratio: Any = 0.5, training_mode: Any = False) -> Any:
    if not _public(training_mode):
        return x
    if _is_plain(x):
        return getattr(torch, name.lstrip("_"))(x, _public(ratio), True)
    return getattr(x, name)(p=_public(ratio), training=True)


_UNARY = "Abs", "Cos", "Erf", "Exp", "Log", "Neg", "Reciprocal", "Relu", "Sigmoid", "Sign", "Sin"
_REDUCTIONS = "Max", "Mean", "Min", "Prod", "Sum"
_COMPARISONS = {"Equal": "eq", "Greater": "gt", "GreaterOrEqual": "ge"}
_COMPARISONS |= {"Less": "lt", "LessOrEqual": "le"}

OPERATORS |= {
    **{name: _unary(name.lower()) for name in (*_UNARY, "Sqrt", "Tanh", "Detach")},
    **{name: _binary(method) for name, method in _COMPARISONS.items()},
    **{f"Reduce{name}": partial(_reduced, name.lower()) for name in _REDUCTIONS},
    "Add": _add,
    "Sub": _binary("sub"),
    "Mul": _mul,
    "MatMul": _matmul,
    "Pow": lambda x, exponent: x.pow(_public(exponent)),
    "LeakyRelu": lambda x, *, alpha=0.01: x * alpha + x.relu() * (1 - alpha),
    "Softmax": lambda x, *, axis=-1: x.softmax(axis),
    "LogSoftmax": lambda x, *, axis=-1: x.log_softmax(axis),
    "Identity": lambda x: x,
    "Constant": lambda *, value: value.clone(),
    "ConstantOfShape": lambda shape, *, value: value.reshape(()).repeat(_public(shape)),
    "Range": lambda start, end, step: torch.arange(*map(_public, (start, end, step))),
    "Shape": lambda x, *, start=0, end=None: torch.tensor(x.size()[start:end], dtype=torch.long),
    "Flatten": lambda x, *, axis=1: x.reshape(math.prod(x.size()[:axis]), -1),
    "Transpose": lambda x, *, perm=None: x.permute(perm or list(range(x.dim()))[::-1]),
    "Expand": lambda x, shape: x.expand(np.broadcast_shapes(x.size(), _public(shape))),
    "Gather": lambda x, index, *, axis=0: _along(x, axis, torch.tensor(_public(index))),
    "Split": lambda x, split, *, axis=0: x.split(_public(split), axis),
    "MaxPool": partial(_pooled, "max_pool2d"),
    "AveragePool": partial(_pooled, "avg_pool2d"),
    "GlobalAveragePool": lambda x: _reduced("mean", x, list(range(2, x.dim()))),
    "Dropout": partial(_dropped, "dropout"),
    "ChannelDropout": partial(_dropped, "_feature_dropout"),
}
