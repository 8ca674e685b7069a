"""An ONNX graph as a list of steps, each checked before any is run."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import onnx
import torch

from mpc.tensors.operators import OPERATORS

OWN_DOMAIN = "crypten"
"""Of the operators that ONNX lacks."""
DROPOUTS = "Dropout", "ChannelDropout"


@dataclass(frozen=True)
class Step:
    """An input that is left out has an empty name."""

    operator: str
    inputs: Sequence[str]
    attributes: dict[str, Any]
    outputs: Sequence[str]


@dataclass(frozen=True)
class Steps:
    """A model's computation, on values that have names."""

    inputs: list[str]
    steps: list[Step]
    outputs: list[str]

    @classmethod
    def of(cls, graph: onnx.GraphProto, inputs: list[str]) -> "Steps":
        """Raises `NotImplementedError`, with the name of what is not supported."""
        outputs = [value.name for value in graph.output]
        used = {*outputs, *(name for node in graph.node for name in node.input)} - {""}
        return cls(inputs, [_step(node, used) for node in graph.node], outputs)

    def run(self, arguments: Sequence[Any], weights: dict[str, Any]) -> list[Any]:
        values = {"": None, **weights, **dict(zip(self.inputs, arguments, strict=True))}
        last_use = {name: step for step in self.steps for name in step.inputs}
        for step in self.steps:
            made = OPERATORS[step.operator](*(values[n] for n in step.inputs), **step.attributes)
            values.update(zip(step.outputs, made if type(made) is tuple else [made], strict=False))
            for name in set(step.inputs) - {"", *self.outputs}:
                if last_use[name] is step:
                    del values[name]
        return [values[name] for name in self.outputs]


def tensor_of(stored: onnx.TensorProto) -> torch.Tensor:
    """Raises `ValueError` if it names another file, which ONNX would open."""
    if stored.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError(
            f"{stored.name} lies in another file: save the model without external data"
        )
    return torch.from_numpy(onnx.numpy_helper.to_array(stored).copy())


def _step(node: onnx.NodeProto, used: set[str]) -> Step:
    name = node.op_type
    if name not in OPERATORS or node.domain not in ("", "ai.onnx", OWN_DOMAIN):
        raise NotImplementedError(f"the operator {name} is not supported in a converted model")
    if name != "Split" and used.intersection(node.output[1:]):
        raise NotImplementedError(f"only the first result of the operator {name} is supported")
    given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    try:
        inspect.signature(OPERATORS[name]).bind(*node.input, **given)
    except TypeError as error:
        raise NotImplementedError(f"this form of {name} is not supported: {error}") from None
    tensors = {key: tensor_of(t) for key, t in given.items() if isinstance(t, onnx.TensorProto)}
    return Step(name, list(node.input), given | tensors, list(node.output))
