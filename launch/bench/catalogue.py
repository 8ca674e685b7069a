"""Every benchmark, by name. Each takes whether to use tiny sizes."""

from collections.abc import Callable, Iterable

from launch.bench import (
    audit,
    certified,
    collection,
    comparisons,
    oblivious,
    rados,
    recall,
    resuming,
    review,
)
from launch.bench import classifying as discovery
from launch.bench import comparisons as two_parties
from launch.bench.figure import Figure

BENCHMARKS: dict[str, Callable[[bool], Iterable[Figure]]] = {
    "comparisons": comparisons.against_other_engines,
    "solver": certified.solver_against_highs,
    "committee": certified.committee_against_solver,
    "rounds": certified.rounds_of_a_matter,
    "startup": certified.demo_against_import,
    "classify": discovery.classify_against_stock_crypten,
    "discovery": discovery.million_documents,
    "audit": audit.audit_against_reading,
    "audit-recall": audit.hidden_documents_found,
    "recall": recall.recall_against_reading,
    "recall-shown": recall.shown_to_prove_recall,
    "collection": collection.mailbox_to_production,
    "review": review.large_batch,
    "resume": resuming.resuming_against_getting_there,
    "oblivious": oblivious.solver_against_mpyc,
    "two-parties": two_parties.against_cheetah,
    "crafting": rados.crafting_against_product,
    "radoboost": rados.radoboost_against_adaboost,
    "secure-boosting": rados.secure_boosting,
    "examples": rados.eleven_million_examples,
}
