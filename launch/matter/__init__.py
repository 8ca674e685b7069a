"""A matter's roles, as parts for the runner: in a rehearsal, and with people on separate hosts."""
