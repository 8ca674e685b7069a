"""The steps that a torch model takes, in one mode and for one size of input.

A trace runs on made-up weights and inputs, so it is the same in every party, and tells nothing of
the real ones.
"""

import contextlib
import copy
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import onnx
import torch

from mpc.tensors.steps import DROPOUTS, OWN_DOMAIN, Steps

_OPSET = 17
_READINGS = {
    "__bool__",
    "__int__",
    "__float__",
    "__index__",
    "__array__",
    "item",
    "tolist",
    "numpy",
}
_STATISTICS = "running_mean", "running_var", "num_batches_tracked"


def tensors_of(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Its parameters and buffers. One that is tied comes under each of its names."""
    parameters = dict(model.named_parameters(remove_duplicate=False))
    return parameters | dict(model.named_buffers(remove_duplicate=False))


def trace(model: torch.nn.Module, training: bool, inputs: Sequence[tuple[Any, Any]]) -> Steps:
    """For inputs of these sizes and types. Raises `NotImplementedError` if it cannot be right."""
    model = copy.deepcopy(model)
    if model.training != training:  # otherwise a layer keeps a mode of its own
        model.train(training)
    for module in model.modules():
        module._non_persistent_buffers_set.clear()  # or they would be traced as constants
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        for tensor in tensors_of(model).values():
            tensor.data = _made_up(tensor.shape, tensor.dtype)
        arguments = [_made_up(size, kind) for size, kind in inputs]
        weights = {name: tensor.detach().clone() for name, tensor in tensors_of(model).items()}
        expected = _watched(model, [argument.clone() for argument in arguments])
        steps = _exported(model, tuple(argument.clone() for argument in arguments))
    _require_same(steps, arguments, weights, expected)
    return steps


def _made_up(size: Sequence[int], kind: torch.dtype) -> torch.Tensor:
    """Small enough that a deep model stays finite, and positive if it may be a variance."""
    if not kind.is_floating_point:
        return torch.zeros(size, dtype=kind)
    if len(size) < 2:
        return torch.rand(size, dtype=kind) / 2 + 0.5
    return torch.randn(size, dtype=kind) / torch.Size(size[1:]).numel() ** 0.5


class _Watch(torch.overrides.TorchFunctionMode):
    """It refuses what a trace would miss, and drops nothing out."""

    def __init__(self, training: bool) -> None:
        super().__init__()
        self._training = training

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.__name__
        if name in _READINGS or func == torch.Tensor.data.__get__:
            raise NotImplementedError(
                f"a model that reads a tensor's value ({name.replace('__get__', 'data')}) cannot "
                "be converted: the value would be secret"
            )
        if self._training and not torch.is_grad_enabled():
            raise NotImplementedError("no_grad within a model is not supported: use detach()")
        if self._training and name == "embedding" and kwargs.get("padding_idx") is not None:
            raise NotImplementedError("training an embedding with a padding_idx is not supported")
        return args[0] if "dropout" in name else func(*args, **kwargs or {})


def _watched(model: torch.nn.Module, arguments: list[torch.Tensor]) -> list[torch.Tensor]:
    before = {name: (tensor, tensor._version) for name, tensor in tensors_of(model).items()}
    with _Watch(model.training):
        result = model(*arguments)
    for name, tensor in tensors_of(model).items():
        was, version = before.get(name, (None, 0))
        if (tensor is not was or tensor._version != version) and not name.endswith(_STATISTICS):
            raise NotImplementedError(f"a model that changes its own {name} is not supported")
    results = list(result) if isinstance(result, tuple | list) else [result]
    if not all(map(torch.is_tensor, results)):
        raise NotImplementedError("a converted model must return a tensor, or a tuple of them")
    return results


def _exported(model: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> Steps:
    names, file = [f"input:{number}" for number in range(len(arguments))], io.BytesIO()
    with warnings.catch_warnings(action="ignore"), _own_operators():
        try:
            torch.onnx.export(
                model,
                arguments,
                file,
                dynamo=False,
                opset_version=_OPSET,
                training=torch.onnx.TrainingMode.PRESERVE,
                export_params=False,
                do_constant_folding=False,
                keep_initializers_as_inputs=True,  # or weights that are equal would be merged
                autograd_inlining=False,  # or a function would lose its own gradient
                input_names=names,
            )
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[0].partition("[Caused by")[0]
            raise NotImplementedError(f"torch cannot export this model: {cause}") from None
    return Steps.of(onnx.load_model_from_string(file.getvalue()).graph, names)


@contextlib.contextmanager
def _own_operators() -> Iterator[None]:
    """The export would drop the one, and refuse the other."""

    def exporting(name: str) -> Any:
        return lambda g, x, *rest: g.op(f"{OWN_DOMAIN}::{name}", x, *rest).setType(x.type())

    own = {"detach": "Detach", "feature_dropout": "ChannelDropout"}
    with contextlib.ExitStack() as undo:
        for torchs, name in own.items():
            torch.onnx.register_custom_op_symbolic(f"aten::{torchs}", exporting(name), _OPSET)
            undo.callback(torch.onnx.unregister_custom_op_symbolic, f"aten::{torchs}", _OPSET)
        yield


def _require_same(steps: Steps, arguments: Any, weights: Any, expected: list[Any]) -> None:
    """The export gets some things wrong in silence, such as a change made through a view."""
    kept = [replace(s, inputs=s.inputs[:1]) if s.operator in DROPOUTS else s for s in steps.steps]
    for made, right in zip(
        replace(steps, steps=kept).run(arguments, weights), expected, strict=True
    ):
        made, right = (x.detach().double().nan_to_num(0, 0, 0) for x in (made, right))
        if made.shape != right.shape or (made - right).norm() > 1e-3 * right.norm() + 1e-5:
            raise NotImplementedError(
                "torch's export of this model computes something else. A usual cause is a change "
                "in place to a view, or a pool's divisor_override"
            )
