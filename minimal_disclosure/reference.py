"""The Critical Points Protocol in the clear, exact and slow: the paper's, and with wrong labels."""

from plaintext_ref import kernels
from plaintext_ref.algorithm1 import critical_points_protocol
from plaintext_ref.critical_points import critical_points, leak
from plaintext_ref.label_errors import protocol_with_errors

__all__ = ["critical_points", "critical_points_protocol", "kernels", "leak", "protocol_with_errors"]
