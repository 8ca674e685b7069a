"""The `disclose` command, the Python API, and the processes and network beneath them."""
