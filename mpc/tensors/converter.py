"""Models of torch and of ONNX, as CrypTen's graphs.

The weights are CrypTen's modules, under the names that it gives them. The computation is `Steps`:
CrypTen's own translation misreads padding, pools and slices, and cannot train a batch norm.
"""

import copy
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import crypten
import onnx
import torch

from mpc.tensors.context import context, refusal
from mpc.tensors.outlines import LOADER
from mpc.tensors.steps import DROPOUTS, Step, Steps, tensor_of
from mpc.tensors.tracing import tensors_of, trace

_OLDEST_OPSET = 13
"""Before it, a softmax and a batch norm meant something else."""
_WITH_SETTINGS = "Clip", "Dropout", "Pad", "Pow"
"""Every input of these but the first is public."""

from_tensorflow = refusal("from_tensorflow")


def from_pytorch(pytorch_model: torch.nn.Module, dummy_input: Any) -> "TorchGraph":
    """A copy of the model. Only the sizes and types of `dummy_input` are looked at."""
    dummies = dummy_input if isinstance(dummy_input, tuple | list) else [dummy_input]
    if not isinstance(pytorch_model, torch.nn.Module) or not all(map(torch.is_tensor, dummies)):
        raise TypeError("from_pytorch takes a torch module, and plain tensors like its inputs")
    return TorchGraph(copy.deepcopy(pytorch_model), dummies)


def from_onnx(onnx_string_or_file: Any) -> "OnnxGraph":
    """From bytes, a path or an open file. Raises `ValueError` if that holds no model."""
    if isinstance(data := onnx_string_or_file, str | os.PathLike):
        data = Path(data).read_bytes()
    elif hasattr(data, "seek"):
        data.seek(0)
        data = data.read()
    try:
        onnx.checker.check_model(data)
    except (ValueError, onnx.checker.ValidationError) as error:
        raise ValueError(f"not an ONNX model that is whole in one file: {error}") from None
    model = onnx.load_model_from_string(data)
    opset = max(each.version for each in model.opset_import if each.domain in ("", "ai.onnx"))
    for node in model.graph.node:
        is_training = node.op_type == "BatchNormalization" and len(node.output) > 3
        if is_training or (opset < _OLDEST_OPSET and node.op_type.endswith("Softmax")):
            raise NotImplementedError(f"{node.op_type} of opset {opset} is not supported: use 17")
    return OnnxGraph(model.graph)


class _Graph(crypten.nn.Graph):
    def _hold(self, name: str, tensor: torch.Tensor, trainable: bool) -> None:
        self.add_module(name, crypten.nn.Parameter(tensor.detach().clone(), trainable), [])

    def _run(self, steps: Steps, arguments: Any, weights: dict[str, Any]) -> Any:
        results = steps.run(arguments, weights)
        return results[0] if len(results) == 1 else tuple(results)

    def _require_count(self, arguments: Any) -> None:
        if len(arguments) != len(self.input_names):
            raise TypeError(f"the model takes {len(self.input_names)} inputs, not {len(arguments)}")


class TorchGraph(_Graph):
    """It is traced anew for each mode and size of input, as a trace holds for no other."""

    def __init__(self, model: torch.nn.Module, dummies: Any) -> None:
        super().__init__([f"input:{number}" for number in range(len(dummies))], "output")
        self.pytorch_model, self._kinds = model, [dummy.dtype for dummy in dummies]
        self._traces: dict[Any, Steps] = {}
        self._held_as: dict[str, str] = {}
        first: dict[int, str] = {}
        for name, tensor in tensors_of(model).items():
            if not name.endswith("num_batches_tracked"):
                self._held_as[name] = first.setdefault(id(tensor), name)
                if self._held_as[name] == name:
                    self._hold(name, tensor, tensor.requires_grad)
        self._steps(False, dummies)  # to refuse early; a batch of one might not train
        self.train(model.training)

    def forward(self, *arguments: Any) -> Any:
        self._require_count(arguments)
        weights = {name: self._modules[held].data for name, held in self._held_as.items()}
        return self._run(self._steps(self.training, arguments), arguments, weights)

    def encrypt(self, mode: bool = True, src: int | None = None) -> Self:
        """By default, with the weights of the party that loaded the model, or else of rank 0."""
        if mode and not self.encrypted:
            layers = [vars(layer) for layer in self.pytorch_model.modules()]
            for loader in sorted({layer[LOADER] for layer in layers if LOADER in layer}):
                if context().rank_of(src := loader if src is None else src) != loader:
                    raise ValueError(f"rank {loader} loaded this model, so rank {src} has zeros")
            for layer in layers:
                layer.pop(LOADER, None)
        return super().encrypt(mode, src or 0)

    def to_pytorch(self) -> torch.nn.Module:
        """A torch model in the same mode, with these weights and buffers."""
        if self.encrypted:
            raise ValueError("decrypt the model before to_pytorch()")
        model = copy.deepcopy(self.pytorch_model)
        for name, tensor in tensors_of(model).items():
            if name in self._held_as:
                tensor.detach().copy_(self._modules[self._held_as[name]].data.detach())
        return model if model.training == self.training else model.train(self.training)

    def _steps(self, training: bool, arguments: Any) -> Steps:
        inputs = tuple(zip((argument.size() for argument in arguments), self._kinds, strict=True))
        if (key := (training, inputs)) not in self._traces:
            self._traces[key] = trace(self.pytorch_model, training, inputs)
        return self._traces[key]


class OnnxGraph(_Graph):
    """Dropout and batch norm train only if they were exported so, and until `eval()`."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        stored = {tensor.name: tensor_of(tensor) for tensor in graph.initializer}
        super().__init__([each.name for each in graph.input if each.name not in stored], "output")
        self._steps = Steps.of(graph, self.input_names)
        self._constants: dict[str, torch.Tensor] = {}
        steps = self._steps.steps
        settings = {n for s in steps if s.operator in _WITH_SETTINGS for n in s.inputs[1:]}
        statistics = {n for s in steps if s.operator == "BatchNormalization" for n in s.inputs[3:]}
        for name, tensor in stored.items():
            if name in settings or not tensor.is_floating_point():
                self._constants[name] = tensor
            else:
                self._hold(name, tensor, name not in statistics)

    def forward(self, *arguments: Any) -> Any:
        self._require_count(arguments)
        steps = self._steps
        if not self.training:
            steps = replace(steps, steps=list(map(_evaluating, steps.steps)))
        weights = {name: module.data for name, module in self._modules.items()}
        return self._run(steps, arguments, self._constants | weights)


def _evaluating(step: Step) -> Step:
    if step.operator == "BatchNormalization":
        return replace(step, attributes=step.attributes | {"training_mode": 0})
    return replace(step, inputs=step.inputs[:1]) if step.operator in DROPOUTS else step
