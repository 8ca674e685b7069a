from launch.cli.roles import check as check  # noqa: F401  # moved
