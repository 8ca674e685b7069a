"""The SVM check, and what a discovery opens."""

import numpy as np
import pytest
from staging import documented_openings, honest, judge, stage

from launch.engine import Parties
from protocol.clients.requester import Requester
from protocol.policies.discovery import Discovery
from protocol.solving.max_margin import canonical_svm

VALUES = [(-4, -4), (-4, 4), (4, -4), (4, 4), (-1, 3), (-1, -3), (-6, 0), (5, 0)]
TRUTH = [x > 0 for x, _ in VALUES]
ENGINES = pytest.mark.parametrize("engine", ["mpc", "plaintext", Parties(2)], ids=str)


def with_classifier(alter, engine, check):
    requester = Requester(judge(TRUTH), lambda *rows: alter(canonical_svm(*rows)))
    terms = Discovery(4, check)
    return stage(honest(VALUES, TRUTH), TRUTH, engine, requester, terms=terms, sample=[0, 1, 2, 3])


def assert_refused(matter, reason):
    matter.assert_refused("requester", reason)
    assert matter.disclosed == {0, 1, 2, 3}


def tilted(h):
    return h + np.array([0, h[0] // 2, 0])


@ENGINES
@pytest.mark.parametrize("check", ["canonical", "agreement"])
@pytest.mark.parametrize("alter", [np.negative, np.zeros_like, lambda h: np.array([0, 0, 1])])
def test_one_that_contradicts_a_settled_label(alter, check, engine):
    assert_refused(with_classifier(alter, engine, check), "does not separate")


@ENGINES
@pytest.mark.parametrize("alter", [tilted, lambda h: h + np.array([0, 1, 0])])
def test_a_consistent_but_tilted_one(alter, engine):
    assert_refused(with_classifier(alter, engine, "canonical"), "not the maximum-margin one")


@ENGINES
def test_agreement_alone_lets_the_tilt_collect_more(engine):
    assert with_classifier(tilted, engine, "agreement").disclosed == {0, 1, 2, 3, 4, 7}
    assert with_classifier(np.copy, engine, "agreement").disclosed == {0, 1, 2, 3, 7}


@ENGINES
@pytest.mark.parametrize("check", ["canonical", "agreement"])
def test_coefficients_that_wrap_the_ring(check, engine):
    # Times the constant coordinate this is 2^64, so every score is as it was.
    wrapping = with_classifier(lambda h: h + np.array([0, 0, 2**48]), engine, check)
    assert_refused(wrapping, "out of range")


def openings(check):
    values, truth = [[x] for x in range(30)], [x > 9 for x in range(30)]
    matter = stage(honest(values, [False] * 30), truth, terms=Discovery(25, check))
    assert matter.outcome == "corrected"
    log = matter.trents[0].openings
    keys = sum(one.shape[0] for one in log if (one.what, one.receiver) == ("keys", "requester"))
    assert keys == len(matter.disclosed)
    return [opening.what for opening in log]


def test_the_log_names_what_the_docs_name():
    documented = documented_openings("Every strict matter", "Discovery")
    canonical, agreement = map(openings, ("canonical", "agreement"))
    assert set(canonical) == set(agreement) == documented
    rows = "features and labels of rows for review"
    assert (canonical.count(rows), agreement.count(rows)) == (2, 1)


def test_the_coin_is_tossed_after_the_deposit_has_passed_its_check():
    assert openings("canonical")[:3] == ["coin for a check", "verdicts", "coin for the sample"]


@ENGINES
def test_denying_that_a_verified_sample_is_separable(engine):
    assert_refused(with_classifier(lambda h: None, engine, "canonical"), "that are separable")
