from launch.session.host import Host as Attendant  # noqa: F401  # moved
