from launch.session.roll_call import key_from as key_from  # noqa: F401  # moved
