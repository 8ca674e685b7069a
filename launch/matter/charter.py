from launch.session.charter import Charter as Charter  # noqa: F401  # moved
