"""The Critical Points Protocol as the paper has it: in the clear, exact and slow."""

from plaintext_ref import kernels
from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.critical_points import critical_points, leak

__all__ = ["critical_points", "critical_points_protocol", "kernels", "leak"]
