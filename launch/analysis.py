from launch.experiments.analysis import CounterExample as CounterExample  # noqa: F401, RUF100  # moved
from launch.experiments.analysis import SafeRegion as SafeRegion  # noqa: F401, RUF100  # moved
from launch.experiments.analysis import iia_counter_example as iia_counter_example  # noqa: F401, RUF100  # moved
