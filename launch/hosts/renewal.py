from launch.matter.renewal import renewed as renewed  # noqa: F401  # moved
