"""Computations of your own on secret shares, and the circuits to build them from."""

from launch.computing import Computation, Mismatch, compute
from mpc.circuits import fixed_point
from mpc.circuits.selection import absolute, arg_min, is_negative, one_hot, select
from mpc.party import Party
from mpc.shared import Shared, SharedBits

__all__ = [
    "Computation",
    "Mismatch",
    "Party",
    "Shared",
    "SharedBits",
    "absolute",
    "arg_min",
    "compute",
    "fixed_point",
    "is_negative",
    "one_hot",
    "select",
]
