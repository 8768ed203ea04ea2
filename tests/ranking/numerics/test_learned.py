import numpy as np
import pytest
from hypothesis import assume, given
from scipy.optimize import minimize
from scipy.special import gammaln

from benchmarks.ranking_validation import (
    SIZES,
    compute_holdout_rmse,
    compute_rank_correlations,
    load_marks,
    simulate_call,
)
from sejxl.ranking.numerics import fixed_point, learned, paper
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.options import RankingOptions
from tests.ranking.calls import small_calls


def fit_reference(marks):
    """The documented iteration as it is written, with a general optimiser for ν and s."""
    p, e, m, n = marks.proposal, marks.reviewer, marks.value, marks.per_reviewer
    total = m.var()
    g = s = total / 3
    lam, nu, mu, b, w = 4, 20, m.mean(), np.zeros(len(n)), np.full(len(n), 1 / s)

    def compute_negative_log_likelihood(logs, q):
        nu, s = np.exp(logs)
        terms = gammaln((nu + n) / 2) - gammaln(nu / 2) + nu / 2 * np.log(nu * s)
        return -(terms - (nu + n) / 2 * np.log(nu * s + q)).sum()

    for _ in range(150):
        t = 1 / (1 / g + np.bincount(p, w[e]))
        r = t * (mu / g + np.bincount(p, w[e] * (m - b[e])))
        b = np.bincount(e, m - r[p]) / (n + lam)
        shift = np.average(b, weights=w)
        r, b = r + shift, b - shift
        mu = r.mean()
        q = lam * b**2 + np.bincount(e, (m - r[p] - b[e]) ** 2 + t[p])
        g = (((r - mu) ** 2).sum() + total / 3) / (len(r) + 1 - t.sum() / g)
        lam = (len(n) + 1 - (lam / (n + lam)).sum()) / (w @ b**2 + 1 / 4)
        bounds = [np.log([4, 400]), (np.log(1e-4 * total), None)]
        best = minimize(
            compute_negative_log_likelihood,
            np.log([nu, s]),
            (q,),
            jac="3-point",
            bounds=bounds,
            tol=1e-14,
        )
        nu, s = np.exp(best.x)
        w = (nu + n) / (nu * s + q)
    return r, b, w**-0.5


@pytest.mark.parametrize("size", SIZES[:2])
@pytest.mark.slow
def test_it_solves_the_documented_equations(size):
    marks = simulate_call(*size, seed=1).marks
    fit = learned.fit_model(marks).fit
    for actual, expected in zip((fit.score, fit.bias, fit.sd), fit_reference(marks), strict=True):
        assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "error", "tolerance"),
    [
        ("snsf_mint", 0.483, 0.01),
        ("aibs", 0.735, 0.03),
        ("nih_r01", 1.547, 0.01),
        ("nflx_public", 0.642, 0.01),
        ("insteval", 1.205, 0.01),
    ],
)
@pytest.mark.slow
def test_held_out_real_marks_are_predicted_as_well_as_by_the_reference(
    reference_data, name, error, tolerance
):
    actual = compute_holdout_rmse(load_marks(reference_data, name), RankingOptions())
    assert actual == pytest.approx(error, rel=tolerance)


@pytest.mark.parametrize(("size", "run_count"), list(zip(SIZES, (100, 20, 5, 5), strict=True)))
@pytest.mark.slow
def test_the_true_order_is_recovered_better_than_by_the_plain_mean(size, run_count):
    by_model, by_mean = compute_rank_correlations(*size, run_count)
    assert by_model > by_mean


@given(small_calls)
@pytest.mark.slow
def test_acceleration_ends_where_the_plain_iteration_does(marks):
    assume(marks.spread)
    fast = learned.fit_model(marks).score, paper.fit_model(marks, 1, 6).score
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fixed_point, "ACCELERATION_RADIUS", 0)
        assert fast[0] == pytest.approx(learned.fit_model(marks).score, abs=1e-6)
        assert fast[1] == pytest.approx(paper.fit_model(marks, 1, 6).score, abs=1e-9)


@pytest.mark.parametrize(("factor", "offset"), [(-1, 7), (1e-8, 0), (1e9, 0), (1, 1e6)])
def test_the_unit_and_direction_of_the_scale_do_not_matter(factor, offset):
    marks = simulate_call(255, 66, 0).marks
    other = Marks.from_indices(marks.proposal, marks.reviewer, factor * marks.value + offset)
    restored = (learned.fit_model(other).fit.score - offset) / factor
    assert restored == pytest.approx(learned.fit_model(marks).fit.score, abs=1e-7)
