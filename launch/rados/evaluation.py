from launch.experiments.rado_evaluation import Booster as Learner  # noqa: F401, RUF100  # moved
from launch.experiments.rado_evaluation import evaluate as evaluate  # noqa: F401, RUF100  # moved
