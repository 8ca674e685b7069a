from launch.session.rehearsal import Rehearsal as Simulation  # noqa: F401  # moved
