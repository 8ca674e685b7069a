"""The `disclose` command, the Python API, and the processes and network beneath them."""

from mpc import old_paths as old_paths
