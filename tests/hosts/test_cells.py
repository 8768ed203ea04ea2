import pytest

from sejxl.hosts import cells
from tests.hosts.cases import ANSWERS


@pytest.fixture
def calls(monkeypatch):
    recorded, call = [], cells.call
    monkeypatch.setattr(
        cells, "call", lambda *arguments: recorded.append(arguments) or call(*arguments)
    )
    cells.clear_caches()
    return recorded


def calculate_scores(first_quantile=1.0, top=0):
    rows = [list(row) for row in ANSWERS]
    rows[1][2] = first_quantile
    return cells.calculate_formula(
        "SEJ_SCORES", [{"rows": rows, "sheet": "S", "top": top}, None, None, None]
    )


def test_only_changed_content_is_calculated_again(calls):
    assert calculate_scores() == calculate_scores() != calculate_scores(0.5)
    assert len(calls) == 2


def test_formulas_share_the_grid_of_a_range_until_it_changes(calls):
    calculate_scores()
    cells.calculate_formula("SEJ_WEIGHTS", [{"rows": ANSWERS, "sheet": "S", "top": 0}, *[None] * 4])
    calculate_scores(0.5)
    first, second, edited = (grid for _, grid, *_ in calls)
    assert first is second is not edited


def test_a_moved_table_gets_its_new_addresses(calls):
    assert "S!C2" in calculate_scores("x")
    assert "S!C12" in calculate_scores("x", top=10)


def test_true_is_not_taken_for_one(calls):
    assert calculate_scores(1.0) != calculate_scores(True)


@pytest.mark.parametrize(("limit", "value"), [("MAX_CACHED_RESULTS", 2), ("MAX_CACHED_CELLS", 40)])
def test_the_least_recently_used_result_is_evicted(calls, monkeypatch, limit, value):
    monkeypatch.setattr(cells, limit, value)
    for quantile in (0.1, 0.2, 0.1, 0.3, 0.1):
        calculate_scores(quantile)
    assert len(calls) == 3
    calculate_scores(0.2)
    assert len(calls) == 4


def test_an_internal_error_is_reported_and_not_cached(calls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cells, "call", lambda *_: 1 / 0)
        assert calculate_scores().startswith("#SEJ sejxl failed")
    assert calculate_scores()[0][0] == "expert"


@pytest.mark.parametrize(("name", "count"), [("SEJ_GONE", 1), ("SEJ_SCORES", 3)])
def test_wrappers_from_another_version_are_not_trusted(name, count):
    assert "another version" in cells.calculate_formula(name, [ANSWERS] * count)
