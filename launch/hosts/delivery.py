from launch.matter.delivery import OUT as OUT  # noqa: F401  # moved
