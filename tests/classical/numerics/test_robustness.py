import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sejxl.classical.numerics import subsets
from sejxl.classical.numerics.distributions import to_scale
from sejxl.classical.numerics.model import Model
from sejxl.classical.numerics.robustness import compute_robustness
from sejxl.classical.options import ClassicalOptions
from sejxl.core.errors import InputError, LimitError
from tests.classical.panels import (
    ALL_METHODS,
    add_protocol_features,
    generate_panel,
    make_panel_strategy,
    read_delft_panel,
)


def fit_reduced_panel(model, left_out):
    panel, method = model.panel, model.options.method
    items = ~np.isin(panel.items, left_out)
    reduced = Model(panel.select_subset(~np.isin(panel.experts, left_out), items), model.options)
    if reduced.get_method_error(method):
        return [np.nan] * 4
    levels = np.array([panel.levels[0], 0.5, panel.levels[-1]])
    low, before, high = to_scale(model.compute_quantiles(method, levels), panel.log)[items].T
    after = to_scale(reduced.compute_quantiles(method, levels), reduced.panel.log)[:, 1]
    scores = reduced.score_methods((method,))
    shift = np.fmax.reduce(np.abs(after - before) / (high - low))
    return [scores.calibration[0], scores.information[0], scores.information_all[0], shift]


def assert_matches_refit(model, leave_out, up_to):
    result = compute_robustness(model, leave_out, up_to)
    scores = result.scores
    actual = [scores.calibration, scores.information, scores.information_all, result.shift]
    expected = [fit_reduced_panel(model, names) for names in result.left_out]
    assert_allclose(np.transpose(actual), expected, rtol=1e-8, atol=1e-9)
    return result


@pytest.mark.slow
@settings(max_examples=200)
@given(
    st.builds(
        add_protocol_features, make_panel_strategy((2, 5), (2, 5)), st.booleans(), st.just(False)
    ),
    st.sampled_from(["items", "experts"]),
    st.sampled_from(ALL_METHODS),
    st.sampled_from([0, 0.1]),
)
def test_robustness_equals_deleting_and_starting_again(panel, leave_out, method, cutoff):
    model = Model(panel, ClassicalOptions(method=method, cutoff=cutoff))
    if error_message := model.get_method_error(method):
        with pytest.raises(InputError, match=re.escape(error_message)):
            compute_robustness(model, leave_out, 3)
    else:
        assert_matches_refit(model, leave_out, 3)


@pytest.mark.parametrize("leave_out", ["items", "experts"])
@pytest.mark.parametrize("study", ["Erie Carps", "Hemophilia", "San Diego", "puig-oil"])
def test_robustness_equals_refitting_on_real_studies(reference_data, study, leave_out):
    assert_matches_refit(
        Model(read_delft_panel(reference_data, study), ClassicalOptions()), leave_out, 1
    )


@pytest.mark.parametrize("leave_out", ["items", "experts"])
def test_the_rows_are_every_subset_smallest_first_whatever_the_chunks(monkeypatch, leave_out):
    monkeypatch.setattr(subsets, "CHUNK_CELLS", 300)
    result = assert_matches_refit(Model(generate_panel(1, 4, 4), ClassicalOptions()), leave_out, 9)
    assert [len(names) for names in result.left_out] == [0] + [1] * 4 + [2] * 6 + [3] * 4
    assert len(set(result.left_out)) == 15


def test_too_many_subsets_are_refused_with_the_number_and_the_limit():
    with pytest.raises(LimitError, match=r"768,212 ways .* limit of 200,000"):
        compute_robustness(Model(generate_panel(0, 4, 30), ClassicalOptions()), "items", 6)


def test_one_expert_cannot_be_left_out():
    with pytest.raises(InputError, match="at least 2, and this study has 1"):
        compute_robustness(Model(generate_panel(0, 1), ClassicalOptions()), "experts", 1)
