from mpc.circuits.selection import top_of_prefixes as top_of_prefixes  # noqa: F401, RUF100  # moved
