"""CrypTen's own translation of ONNX graphs, with the export that today's torch needs."""

import copy
import importlib.util
import io
import sys
import warnings
from types import ModuleType, SimpleNamespace
from typing import Any

import crypten
import onnx
import torch

_DROPPED = "torch.onnx._internal.registration"


def _stock_converter() -> ModuleType:
    """It imports a name from a module that torch has dropped, and never uses it."""
    path = f"{crypten.nn.__path__[0]}/onnx_converter.py"
    spec: Any = importlib.util.spec_from_file_location("crypten.nn.onnx_converter", path)
    sys.modules.setdefault(_DROPPED, SimpleNamespace(registry=None))  # type: ignore[arg-type]
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


_stock = _stock_converter()
from_onnx, from_tensorflow = _stock.from_onnx, _stock.from_tensorflow


def from_pytorch(pytorch_model: torch.nn.Module, dummy_input: Any) -> Any:
    """The same model, of CrypTen's modules. Its graph does not depend on its weights."""
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            pytorch_model,
            dummy_input,
            exported,
            dynamo=False,
            opset_version=_stock._OPSET_VERSION,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # or weights that are equal would be merged
            input_names=["input"],
            output_names=["output"],
        )
    graph = (described := onnx.load_from_string(exported.getvalue())).graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [given for given in graph.input if given.name not in weights]
    del graph.input[:]
    graph.input.extend(inputs)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of read-only arrays
        model = _stock._to_crypten(described)
    model.pytorch_model = copy.deepcopy(pytorch_model)
    return model.train(pytorch_model.training)
