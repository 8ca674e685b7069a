"""A user's CrypTen program, which every party runs: on this machine, or on separate hosts."""
