import json

import pytest

from sejxl.core.errors import InputError
from sejxl.ranking.numerics import paper
from tests.ranking.calls import build_grid_marks, build_marks, build_ranking


@pytest.fixture
def cases(reference_data):
    return json.loads((reference_data / "ranking" / "ranking_cases.json").read_text())


def assert_reaches(case, optimum):
    fit = paper.fit_model(build_marks(case["marks"]), *case["range"]).fit
    for actual, name in (fit.score, "r"), (fit.bias, "b"), (fit.sd**2, "v"):
        expected = [value for _, value in sorted(optimum[name].items())]
        assert actual == pytest.approx(expected, abs=1e-9, rel=0), (case["name"], name)


def test_the_exact_optima_of_the_reference_cases(cases):
    assert len(cases["cases"]) == 6
    for case in cases["cases"]:
        assert_reaches(case, case)


def test_between_two_mirrored_minima_it_stays_where_the_papers_start_leads(cases):
    assert_reaches(cases["non_unique"], cases["non_unique"]["saddle"])


def test_it_needs_the_scale():
    with pytest.raises(InputError, match="set lowest_mark and highest_mark"):
        _ = build_ranking(build_grid_marks([[1, 2]]), model="paper").estimate
