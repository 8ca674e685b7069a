from protocol.solving.certificates import conflicting_rows as in_the_way  # noqa: F401  # moved
