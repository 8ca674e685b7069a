from launch.matter.folder import end_matter as end_matter  # noqa: F401  # moved
