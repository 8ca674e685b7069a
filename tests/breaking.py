"""Breaking one function at a time, to see whether a test notices."""

import dataclasses
import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from functools import wraps
from unittest import mock

import numpy as np
from flint import fmpq


def functions_of(module):
    """Each function, method and property in the module's source, by name, as (owner, attribute)."""
    classes = [value for value in vars(module).values() if inspect.isclass(value)]
    found = {}
    for owner in module, *classes:
        for attribute, value in vars(owner).items():
            function = inspect.unwrap(value.fget if isinstance(value, property) else value)
            if inspect.isfunction(function) and function.__code__.co_filename == module.__file__:
                found[f"{module.__name__}.{function.__qualname__}"] = owner, attribute
    return found


@contextmanager
def wrapped(owner, attribute, wrap):
    """Puts `wrap(function)` in the function's place, also in each module that has imported it."""
    original = vars(owner)[attribute]
    if isinstance(original, property):
        stand_in = property(wrap(original.fget))
    elif isinstance(original, classmethod | staticmethod):
        stand_in = type(original)(wrap(original.__func__))
    else:
        stand_in = wrap(original)
    holders = [owner] if inspect.isclass(owner) else list(sys.modules.values())
    with ExitStack() as stack:
        for holder in holders:
            if getattr(holder, "__dict__", {}).get(attribute) is original:
                stack.enter_context(mock.patch.object(holder, attribute, stand_in))
        yield


def broken(function):
    """The function with its result perturbed. One that returns nothing does nothing."""

    @wraps(function)
    def stand_in(*arguments, **options):
        if function.__annotations__.get("return", ...) is not None:
            return perturbed(function(*arguments, **options))
        return None

    return stand_in


def perturbed(value):
    """A value of the same type that is a little wrong. Zero stays zero, so that loops still end."""
    match value:
        case None:
            return None
        case bool() | np.bool_():
            return not value
        case int() | np.integer():
            return value + (1 if value else 0)
        case float() | Fraction() | fmpq():
            return value * 101 / 100
        case np.ndarray() if value.dtype == bool:
            return ~value
        case np.ndarray():
            return value * 1.01 if value.dtype == float else value + (value != 0)
        case list():
            return value[1::2]
        case frozenset():
            return frozenset(sorted(value)[1::2])
        case tuple():
            parts = [*map(perturbed, value[:1]), *value[1:]]
            return value._make(parts) if hasattr(value, "_make") else tuple(parts)
        case dict():
            return {perturbed(key): entry for key, entry in value.items()}
        case Iterator():
            return map(perturbed, value)
        case _ if dataclasses.is_dataclass(value):
            first = dataclasses.fields(value)[0].name
            return dataclasses.replace(value, **{first: perturbed(getattr(value, first))})
    raise NotImplementedError(f"nothing here perturbs a {type(value).__name__}")
