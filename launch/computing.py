"""A computation of your own on shares, with every role in a process of its own."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Cost, Engine
from launch.frames import frame
from launch.session.flow import MAX_WORDS, Flow, Output, Sitting
from launch.session.pickling import pickled, unpickled
from mpc.party import Opening, OutOfRange, require
from mpc.peers import Contradiction
from mpc.ring import Ring, Shape, as_ring
from mpc.shared import Shared
from protocol.errors import BadInput, DisclosureError

_MAX_INPUTS = 32


class Mismatch(DisclosureError):
    """The result on shares is not that of the plaintext function."""


@dataclass(frozen=True, repr=False)
class Computation:
    """What `compute` returns."""

    value: Ring
    cost: Cost
    openings: list[Opening]
    """All that was revealed, and to whom."""
    error: float | None
    """The largest difference from the reference, if one was given."""

    def __repr__(self) -> str:
        spent = f"{self.cost.rounds:,} rounds, {self.cost.bytes:,} bytes"
        return f"<Computation: shape {self.value.shape}, {spent}, {len(self.openings):,} openings>"

    def to_frame(self) -> Any:
        """The openings, as a pandas DataFrame."""
        return frame([vars(opening) for opening in self.openings])


@dataclass(frozen=True)
class _OwnFunction(Flow):
    pickled_function: bytes
    shapes: list[Shape]
    """Of each owner's input."""

    @property
    def owners(self) -> Sequence[str]:
        return [f"owner {number}" for number in range(1, len(self.shapes) + 1)]

    def for_clients(self) -> Flow:
        return Flow()

    def compute(self, sitting: Sitting) -> Output:
        function = unpickled(self.pickled_function)
        secrets = list(map(sitting.input_of, self.owners, self.shapes))
        try:
            return Output(function(sitting.party, *secrets))
        except (DisclosureError, Contradiction):
            raise
        except Exception:
            raise BadInput(f"the function failed in a party:\n{traceback.format_exc(-3)}") from None


def compute(
    function: Callable[..., Shared],
    *inputs: ArrayLike,
    reference: Callable[..., ArrayLike] | None = None,
    tolerance: float = 0,
    modular: bool = False,
    engine: Engine = "mpc",
    deadline: float = 60,
) -> Computation:
    """Each party runs `function(party, *secrets)`, and a receiver gets the secret that it returns.

    Args:
        function: it is first run here in the clear, to show any error early. Whatever it uses
            from outside itself is sent to the parties with it, in the clear.
        inputs: arrays of integers. Each comes from an owner in a process of its own.
        reference: the same in the clear, from the inputs.
        tolerance: how far an entry may be from the reference's, as truncation rounds at random.
        modular: sums and products are meant modulo 2^64, so the trial run lets them wrap.

    Raises:
        BadInput: in the trial run, a value left the ring or the range of an operation.
        Mismatch: the result is further than the tolerance.
        Other errors are as for `launch.api.run`.
    """
    try:
        given = [np.atleast_1d(array) for array in inputs]
        arrays = [as_ring(array) for array in given]
        for array in () if modular else given:
            require(array, -(2**63), 2**63 - 1, "an input must lie in [-2^63, 2^63)")
    except (TypeError, ValueError) as error:
        raise BadInput(str(error)) from None
    if not 1 <= len(arrays) <= _MAX_INPUTS or max(array.size for array in arrays) > MAX_WORDS:
        raise BadInput(f"give 1 to {_MAX_INPUTS} inputs, each of up to {MAX_WORDS:,} integers")
    # Now, since the trial run may leave plain inputs in whatever the function refers to.
    flow = _OwnFunction(pickled(function), [array.shape for array in arrays])
    try:
        _try_in_the_clear(function, arrays, modular)
    except OutOfRange as error:  # its traceback shows the line of the function
        raise BadInput(f"on shares this would go wrong: {error}") from error
    rehearsed = flow.rehearse(arrays, engine, deadline)
    value, gap = rehearsed.result, None
    if reference:
        if (expected := np.asarray(reference(*arrays))).shape != value.shape:
            raise Mismatch(
                f"the result has shape {value.shape}, and the reference {expected.shape}"
            )
        exact = np.ravel(value.astype(object) - expected.astype(object))
        gap = float(np.abs(exact.astype(float)).max(initial=0))
        if not gap <= tolerance:
            raise Mismatch(f"the result differs from the reference by up to {gap:g}")
    return Computation(value, rehearsed.cost, rehearsed.openings, gap)


def _try_in_the_clear(function: Callable[..., Shared], inputs: list[Ring], modular: bool) -> None:
    from mpc.engines.clear import TrialParty

    party = TrialParty(modular)
    tried = function(party, *map(party.constant, inputs))
    if not isinstance(tried, Shared) or tried.size > MAX_WORDS:
        raise BadInput(
            f"the function must return one Shared, of up to {MAX_WORDS:,} integers. "
            "party.to_integers makes one of bits, and Shared.concatenate joins several"
        )
    party.value(tried, "the result")
