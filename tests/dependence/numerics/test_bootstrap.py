import numpy as np
import pytest

from sejxl.core.errors import LimitError
from sejxl.dependence.numerics.bootstrap import MAX_SAMPLE_SIZE, SIGNIFICANCE_LEVEL, Bootstrap
from sejxl.dependence.numerics.matrix import compute_spearman_matrix, to_pearson
from sejxl.dependence.numerics.pooling import compute_divergence, to_distance
from tests.dependence.samples import load_reference, make_equicorrelated


@pytest.mark.slow
def test_reference_quantiles_and_expert_g(reference_data):
    paper = load_reference(reference_data, "paper_matrices")
    model, expert = (np.array(paper["matrices"][name]["rank_matrix"]) for name in ("M1", "G_M1RRC"))
    bootstrap = Bootstrap(model, 6000, 0)
    expected = paper["bootstrap"]
    for size, quantile in zip(expected["n"], expected["q95_target_vs_sample"], strict=True):
        result = bootstrap.run_test(compute_divergence(model, expert[None]), size)
        assert to_distance(result.critical) == pytest.approx(quantile, abs=0.002)
        assert result.largest_sizes[0] == pytest.approx(210, abs=10)


@pytest.mark.slow
def test_true_samples_larger_than_those_simulated_fail_one_time_in_twenty():
    model = make_equicorrelated(4, 0.5)
    rng = np.random.default_rng(1)
    samples = rng.multivariate_normal(np.zeros(4), to_pearson(model), (1000, 3000))
    values = compute_divergence(
        model, np.array([compute_spearman_matrix(sample) for sample in samples])
    )
    p_values = Bootstrap(model, 2000, 0).run_test(values, 3000).p_values
    assert (p_values < SIGNIFICANCE_LEVEL).mean() == pytest.approx(0.05, abs=0.02)
    assert p_values.mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("size", [5, 30, 700])
def test_the_largest_size_agrees_with_the_p_value(size):
    values = np.array([0, *np.geomspace(1e-4, 30, 200)])
    result = Bootstrap(make_equicorrelated(4, 0.3), 500, 0).run_test(values, size)
    assert ((result.p_values >= SIGNIFICANCE_LEVEL) == (result.largest_sizes >= size)).all()
    assert result.largest_sizes[0] == MAX_SAMPLE_SIZE
    assert (np.diff(result.largest_sizes) <= 0).all()


def test_too_much_work_is_refused():
    with pytest.raises(LimitError, match="resamples"):
        Bootstrap(np.eye(400), 2000, 0)
