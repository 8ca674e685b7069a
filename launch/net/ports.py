from launch.net.simulated import free_ports as free_ports  # noqa: F401, RUF100  # moved
