"""Seeded sweeps of your own, which resume, spread over a cluster, and draw their figures."""

from launch.experiments.data import Dataset
from launch.experiments.disclosure import measures
from launch.experiments.experiment import Axis, Experiment, Panel, Plot, Rows, crossed
from launch.experiments.matters import strict
from launch.experiments.plotting import figure_of
from launch.experiments.referee import Referee
from launch.experiments.runner import Settings, run

__all__ = [
    "Axis",
    "Dataset",
    "Experiment",
    "Panel",
    "Plot",
    "Referee",
    "Rows",
    "Settings",
    "crossed",
    "figure_of",
    "measures",
    "run",
    "strict",
]
