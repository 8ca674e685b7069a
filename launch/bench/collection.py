from launch.experiments.benchmarks.real_matter import write_mailbox as write_mailbox  # noqa: F401  # moved
