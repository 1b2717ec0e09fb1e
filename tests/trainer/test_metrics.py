import math

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import det_curve as reference_det

from fobprint_trainer.metrics import det_curve, equal_error_estimate, equal_error_rate, rate
from fobprint_trainer.report.words import percent


@pytest.mark.parametrize(("count", "total"), [(0, 20), (3, 17), (40, 40)])
def test_intervals_are_wilsons(count, total):
    ours = rate(n < count for n in range(total))
    theirs = binomtest(count, total).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=1e-6)


def test_the_det_curve_is_scikit_learns():
    rng = np.random.default_rng(0)
    genuine, strangers = rng.normal(1, 1, 80).round(1), rng.normal(0, 1, 50).round(1)
    ours = {t: (fa, fr) for t, fa, fr in zip(*det_curve(genuine, strangers), strict=True)}
    theirs = reference_det([1] * 80 + [0] * 50, [*genuine, *strangers])
    for false_accepts, false_rejects, threshold in zip(*theirs, strict=True):
        assert ours[threshold] == pytest.approx((false_accepts, false_rejects))


def test_equal_error_of_two_gaussians():
    rng = np.random.default_rng(0)
    found = equal_error_rate(rng.normal(2, 1, 50_000), rng.normal(0, 1, 50_000))
    assert found == pytest.approx(norm.cdf(-1), abs=0.005)


def test_equal_error_at_the_extremes():
    assert equal_error_rate([2, 3], [0, 1]) == 0
    assert equal_error_rate([0, 1], [2, 3]) == 1
    assert equal_error_rate([1, 1], [1, 1, 1]) == 0.5
    assert equal_error_rate([], [1]) is None


def test_presses_that_no_threshold_accepts_hold_the_equal_error_up():
    assert equal_error_rate([-math.inf] + [5] * 9, [-math.inf] * 10) > 0.09


def test_no_errors_seen_is_not_certainty():
    estimate = equal_error_estimate([(n, 5) for n in range(20)], [(n, 0) for n in range(30)])
    assert (estimate.rate, estimate.low) == (0, 0)
    assert estimate.high == pytest.approx(rate([False] * 20).high)


def test_presses_that_fail_together_widen_the_interval():
    genuine, scores = [(n, n / 100) for n in range(200)], [1.0] * 50 + [-1.0] * 150
    apart = equal_error_estimate(genuine, list(enumerate(scores)))
    together = equal_error_estimate(genuine, [(n // 50, s) for n, s in enumerate(scores)])
    assert together.rate == apart.rate
    assert together.high - together.low > 2 * (apart.high - apart.low)


def test_a_rare_error_is_not_rounded_away():
    shown = [percent(share) for share in (0, 1, 0.25, 0.9998, 0.00002)]
    assert shown == ["0%", "100%", "25.0%", "99.98%", "0.002%"]
