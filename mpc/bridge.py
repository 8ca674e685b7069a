"""Between a `Shared` and a CrypTensor. CrypTen is loaded only when it is used."""

import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mpc.engines.clear import TrialParty
from mpc.party import Party
from mpc.shared import Shared

if TYPE_CHECKING:
    from mpc.tensors.context import Context


@dataclass
class _Scope:
    party: Party
    exits: contextlib.ExitStack
    context: "Context | None" = None


_scope: ContextVar[_Scope] = ContextVar("scope")


@contextlib.contextmanager
def computing_on(party: Party, load: bool = True) -> Iterator[None]:
    """Within it, CrypTen computes on this party. `compute` and a script are within it already.

    Without `load`, a CrypTen that is not yet imported is left alone until a secret is converted.
    """
    with contextlib.ExitStack() as exits:
        exits.callback(_scope.reset, _scope.set(_Scope(party, exits)))
        if load or "crypten" in sys.modules:
            crypten_context()
        yield


def current_party() -> Party:
    """The party that runs this script or function, for the circuits that take one."""
    return _current().party


def to_crypten(secret: Shared, precision: int = 0) -> Any:
    """A CrypTensor of the values secret / 2^precision. It is a copy, and sends nothing."""
    from mpc.tensors.context import digest
    from mpc.tensors.fixed import Fixed
    from mpc.tensors.primitives import places_of
    from mpc.tensors.tensor import SharedTensor

    if not isinstance(secret, Shared):
        raise TypeError(f"to_crypten takes a Shared, not a {type(secret).__name__}")
    here, precision = crypten_context(), places_of(precision)
    if isinstance(party := current_party(), TrialParty):
        secret = here.party.constant(party.value(secret, "a secret that to_crypten takes"))
    history = digest("from shares", secret.shape, precision)
    return SharedTensor.holding(Fixed.admitted(secret.map(np.array), precision, history))


def to_shared(tensor: Any, precision: int = 0) -> Shared:
    """The integers tensor · 2^precision. It is a copy.

    A `Shared` has no checks, so they are concluded here, as before an opening.

    Raises:
        ValueError: the tensor has more binary places, which would have to be rounded away.
        OutOfRange: a value has left its range.
    """
    if not is_cryptensor(tensor):
        raise TypeError(f"to_shared takes a CrypTensor, not a {type(tensor).__name__}")
    if precision < (places := tensor._tensor.places):
        raise ValueError(f"this tensor has {places} binary places: give precision={places}")
    units = tensor._tensor.times(2 ** (precision - places))
    crypten_context().clear_to_leave(units.history)
    party, secret = current_party(), units.shared
    return party.constant(secret.share) if isinstance(party, TrialParty) else secret


def is_cryptensor(value: object) -> bool:
    """Whether it is one of ours."""
    module = sys.modules.get("mpc.tensors.tensor")
    return bool(module and isinstance(value, module.SharedTensor))


def crypten_context() -> "Context":
    """Point CrypTen at the current party, unless that is done."""
    from mpc.tensors.session import running_on

    if not (scope := _current()).context:
        party = (
            scope.party.in_machine_words() if isinstance(scope.party, TrialParty) else scope.party
        )
        scope.context = scope.exits.enter_context(running_on(party))
    return scope.context


def _current() -> _Scope:
    if not (scope := _scope.get(None)):
        raise RuntimeError("this works only in a party: under compute, run_crypten or a script")
    return scope
