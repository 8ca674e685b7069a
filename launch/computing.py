"""A computation of your own on shares, with every role in a process of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from launch.engine import Engine
from launch.frames import frame
from launch.local.computing_parts import FunctionPart, InputPart, OutputPart
from launch.local.rehearsal import assign_parts
from launch.result import Cost
from launch.source_code import Portable
from mpc.circuits.ranges import OutOfRange, require
from mpc.party import Opening
from mpc.ring import Ring, as_ring
from mpc.shared import Shared
from protocol.errors import BadInput, DisclosureError
from protocol.progress import silent
from protocol.rados.terms import RECEIVER

MAX_INPUTS, MAX_WORDS = 32, 1 << 24


class Mismatch(DisclosureError):
    """The result on shares is not that of the plaintext function."""


@dataclass(frozen=True, repr=False)
class Computation:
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
        """The openings."""
        return frame([vars(one) for one in self.openings])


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
        function: written with `def`. It is first run here in the clear, to show any error early.
        inputs: arrays of integers. Each comes from an owner in a process of her own.
        reference: the same in the clear, from the inputs.
        tolerance: how far an entry may be from the reference's, as truncation rounds at random.
        modular: sums and products are meant modulo 2^64, so the trial run lets them wrap.

    Raises:
        BadInput: in the trial run, a value left the ring or the range of an operation.
        Mismatch: the result is further than the tolerance.
        Other errors are as for `launch.api.run`.
    """
    try:
        given = [np.atleast_1d(one) for one in inputs]
        arrays = [as_ring(one) for one in given]
        for one in () if modular else given:
            require(one, -(2**63), 2**63 - 1, "an input must lie in [-2^63, 2^63)")
    except (TypeError, ValueError) as error:
        raise BadInput(str(error)) from None
    if not 1 <= len(arrays) <= MAX_INPUTS or max(one.size for one in arrays) > MAX_WORDS:
        raise BadInput(f"give 1 to {MAX_INPUTS} inputs, each of up to {MAX_WORDS:,} integers")
    portable = Portable.of(function)
    try:
        _try_in_the_clear(function, arrays, modular)
    except OutOfRange as error:  # its traceback shows the line of the function
        raise BadInput(f"on shares this would go wrong: {error}") from error
    owners = {f"owner {at + 1}": one for at, one in enumerate(arrays)}
    clients = {owner: InputPart(one) for owner, one in owners.items()}
    theirs = FunctionPart(portable, {owner: one.shape for owner, one in owners.items()})
    simulation = assign_parts({**clients, RECEIVER: OutputPart()}, theirs, engine, deadline)
    cost = simulation.run(lambda role, ids: [], silent)
    value, gap = simulation.result(RECEIVER, np.ndarray), None
    if reference:
        if (expected := np.asarray(reference(*arrays))).shape != value.shape:
            raise Mismatch(
                f"the result has shape {value.shape}, and the reference {expected.shape}"
            )
        exact = np.ravel(value.astype(object) - expected.astype(object))
        gap = float(np.abs(exact.astype(float)).max(initial=0))
        if not gap <= tolerance:
            raise Mismatch(f"the result differs from the reference by up to {gap:g}")
    return Computation(value, cost, simulation.result(simulation.parties[0], list[Opening]), gap)


def _try_in_the_clear(function: Callable[..., Shared], inputs: list[Ring], modular: bool) -> None:
    from mpc.engines.trial import TrialParty

    party = TrialParty(modular)
    tried = function(party, *map(party.constant, inputs))
    if not isinstance(tried, Shared) or tried.size > MAX_WORDS:
        raise BadInput(
            f"the function must return one Shared, of up to {MAX_WORDS:,} integers. "
            "party.to_integers makes one of bits, and Shared.concatenate joins several"
        )
    party.value(tried, "the result")
