from launch.matter.accounts import dealt_with as dealt_with  # noqa: F401  # moved
