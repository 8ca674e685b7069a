"""Sending code to a process that this one has started. Nothing else is ever pickled.

A user's own functions and classes are sent as they stand here, since a role's process may be unable
to import them, or would find other values in their module. Whole modules and msgspec structs,
which cannot be sent so, are imported there.
"""

import io
import marshal
import sys
import threading
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import msgspec

from protocol.errors import BadInput

_OUR_PACKAGES = "launch", "minimal_disclosure", "mpc", "plaintext_ref", "protocol"
_registry = threading.Lock()
"""cloudpickle has one list of the modules to send by value, for all threads."""


def pickled(value: object, reduced: Callable[[Any], Any] = lambda value: None) -> bytes:
    """The value, with all that it refers to. Raises BadInput if some of that cannot be sent.

    Args:
        reduced: for an object that is to be sent in another way, what `__reduce__` would give.
    """
    file = io.BytesIO()
    try:
        with _registry:
            _Pickler(file, reduced).dump(value)
    except Exception as error:  # it runs the `__reduce__` of whatever the user's code refers to
        raise BadInput(f"this code cannot be sent to the roles' processes: {error}") from error
    return file.getvalue()


def unpickled(data: bytes) -> Any:
    """What the launcher has `pickled`. Raises BadInput if this process cannot load it."""
    try:
        return cloudpickle.loads(data)
    except Exception as error:  # such as a module that only the launcher can import
        raise BadInput(f"this code cannot be loaded in a role's process: {error!r}") from None


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, reduced: Callable[[Any], Any]) -> None:
        super().__init__(file)
        self._reduced = reduced

    def reducer_override(self, value: Any) -> Any:
        if reduction := self._reduced(value):
            return reduction
        if isinstance(value, CodeType):  # cloudpickle drops its file's name, which errors need
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, type(msgspec.Struct)):  # by value, it would arrive with no fields
            if value.__module__ == "__main__":
                raise TypeError(f"define the struct {value.__name__} in a module, and import it")
            return NotImplemented
        if not (module := _users_module(value)):
            return super().reducer_override(value)
        cloudpickle.register_pickle_by_value(module)
        try:
            return super().reducer_override(value)
        finally:
            cloudpickle.unregister_pickle_by_value(module)


def _users_module(value: Any) -> ModuleType | None:
    """The module of a function or class, unless that is Python's, a library's or ours."""
    if not isinstance(value, FunctionType | type):
        return None
    module, package = sys.modules.get(value.__module__), str(value.__module__).partition(".")[0]
    file = getattr(module, "__file__", None) or ""
    is_library = package in sys.stdlib_module_names or "-packages/" in file
    is_users = file.endswith(".py") and not is_library and package not in _OUR_PACKAGES
    return module if is_users else None
