"""Learning one linear classifier from several owners' data, with or without privacy."""

from launch.experiments.rado_attack import attack
from launch.experiments.rado_evaluation import evaluate
from launch.rados.api import craft, train
from launch.rados.recipe import Recipe
from launch.rados.stored import Model, Privacy, RadoSet
from plaintext_ref.rados.estimator import RadoBoostClassifier

__all__ = [
    "Model",
    "Privacy",
    "RadoBoostClassifier",
    "RadoSet",
    "Recipe",
    "attack",
    "craft",
    "evaluate",
    "train",
]
