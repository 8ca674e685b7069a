"""Computations of your own on secret shares: in CrypTen, or from our circuits."""

from launch.computing import Computation, Mismatch, compute
from launch.scripts.rehearsal import ScriptRun, run_crypten
from mpc.bridge import computing_on, current_party, to_crypten, to_shared
from mpc.circuits import fixed_point
from mpc.circuits.selection import absolute, arg_min, is_negative, one_hot, select
from mpc.party import Party
from mpc.shared import Shared, SharedBits

__all__ = [
    "Computation",
    "Mismatch",
    "Party",
    "ScriptRun",
    "Shared",
    "SharedBits",
    "absolute",
    "arg_min",
    "compute",
    "computing_on",
    "current_party",
    "fixed_point",
    "is_negative",
    "one_hot",
    "run_crypten",
    "select",
    "to_crypten",
    "to_shared",
]
