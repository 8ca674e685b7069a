from launch.production.clawbacks import Clawback as Clawback  # noqa: F401  # moved
from launch.production.clawbacks import ClawbackRequest as Request  # noqa: F401  # moved
from launch.production.clawbacks import ClawbackRuling as Ruling  # noqa: F401  # moved
from launch.production.clawbacks import Place as Place  # noqa: F401  # moved
from launch.production.clawbacks import clawed_back as clawed_back  # noqa: F401  # moved
from launch.production.clawbacks import signature as signature  # noqa: F401  # moved
