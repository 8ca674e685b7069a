"""The folder that the requester ends with: its files, and the check that nobody altered them."""

from launch.production.numbering import checked_prefix

__all__ = ["checked_prefix"]
