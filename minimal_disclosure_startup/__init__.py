"""Importing this lets `import crypten` succeed. `startup.pth` does so when Python starts.

CrypTen's ONNX converter needs a module that torch has dropped, and loading ONNX would add half the
time of importing torch. So a stand-in takes its place, and loads ours when a model is converted.
This is a package apart, and imports nothing, so that it slows no program and hides no module.
"""

import sys


def _converting(name: str) -> object:
    def convert(*arguments: object, **options: object) -> object:
        import pkgutil

        return pkgutil.resolve_name(f"mpc.tensors.converter:{name}")(*arguments, **options)

    return convert


_stand_in = type(sys)("crypten.nn.onnx_converter")
vars(_stand_in).update(
    {name: _converting(name) for name in ("from_onnx", "from_pytorch", "from_tensorflow")},
    TF_AND_TF2ONNX=False,
)
sys.modules.setdefault(_stand_in.__name__, _stand_in)
