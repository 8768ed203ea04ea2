import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sejxl
from sejxl.classical import limits
from sejxl.study.dispatch import get_functions
from tests.samples import ANSWERS, ITEMS, compute_cell_results, edit_cells, list_problems

BOUNDED = [[*ITEMS[0], "min", "max", "type"], *([*row, 0, None, None] for row in ITEMS[1:])]


def test_the_clean_study_has_no_problems():
    ((level, _, text),) = sejxl.call("SEJ_CHECK", ANSWERS, BOUNDED)[1:]
    assert level == "ok"
    assert "3 experts, 3 seeds, 1 target" in text


@pytest.mark.parametrize(
    ("changes", "location", "cause"),
    [
        ({(1, 3): 700}, "row 2, column 4 (expert A, item Rainfall)", "must increase"),
        ({(1, 3): 800}, "row 2, column 4", "ties = spread"),
        ({(2, 2): 0}, "row 3, column 3", "above 0"),
        ({(1, 2): -5}, "row 2, column 3", "below the item's min of 0"),
        ({(1, 4): "#REF!"}, "row 2, column 5", "#REF!"),
        ({(1, 4): "1,900"}, "row 2, column 5", "ambiguous"),
        ({(2, 2): datetime.datetime(2024, 5, 2)}, "row 3, column 3", "date"),
        ({(5, 0): "A"}, "row 6, column 3", "twice; the other is in Answers, row 2"),
        ({(5, 1): "Rainfal"}, "row 6, column 2", 'Did you mean "Rainfall"?'),
        ({(5, 1): None}, "row 6, column 2", "no item"),
        ({(5, 0): "#N/A"}, "row 6, column 1", "#N/A"),
        ({(5, 0): None, (5, 1): None}, "row 6, column 1", "neither an expert nor an item"),
        (
            {(1, column): -999.5 for column in (2, 3, 4)},
            "row 2, column 3",
            "code for a missing value",
        ),
        ({(0, 0): "who"}, "row 2, column 2", '--map "who=expert"'),
        ({(0, 3): "5%"}, "row 1, column 4", "second column"),
        ({(0, 2): "low", (0, 3): "mid", (0, 4): "high"}, "row 1", '"low=5%" --map "mid=50%"'),
    ],
)
def test_bad_answers(changes, location, cause):
    message = list_problems(edit_cells(ANSWERS, changes), BOUNDED)[0]
    assert message.startswith(f"Answers, {location}")
    assert cause in message
    assert sejxl.call("SEJ_WEIGHTS", edit_cells(ANSWERS, changes), BOUNDED).startswith(
        "#SEJ Answers"
    )


@pytest.mark.parametrize(
    ("changes", "location", "cause"),
    [
        ({(4, 5): "seed"}, "row 5, column 2", "no realisation"),
        ({(1, 1): "#DIV/0!"}, "row 2, column 2 (item Rainfall)", "#DIV/0!"),
        ({(1, 1): -1}, "row 2, column 2", "below min"),
        ({(2, 1): 0}, "row 3, column 2", "above 0"),
        ({(1, 2): "normal"}, "row 2, column 3", "uni or log"),
        ({(2, 0): "rainfall"}, "row 3, column 1", "also in Items, row 2"),
    ],
)
def test_bad_items(changes, location, cause):
    message = list_problems(ANSWERS, edit_cells(BOUNDED, changes))[0]
    assert message.startswith(f"Items, {location}")
    assert cause in message


def test_every_problem_comes_at_once():
    answers = edit_cells(ANSWERS, {(1, 3): "x", (6, 3): 100, (10, 2): -1})
    problems = list_problems(
        answers,
        edit_cells(ITEMS, {(1, 2): "huge"}),
        [["overshot", 0.2], ["method", "best"]],
        [["expert", "include"], ["A", "perhaps"]],
    )
    assert len(problems) == 7


def test_realisations_that_disagree():
    answers = [[*ANSWERS[0], "realisation"], [*ANSWERS[1], 1000], *ANSWERS[2:]]
    assert "1000 here, but 1320 in Items, row 2" in list_problems(answers, ITEMS)[0]


def test_a_partial_answer_is_unanswered():
    partial = edit_cells(ANSWERS, {(4, 3): None})
    assert "lacks 50%" in list_problems(partial, ITEMS, level="warning")[0]
    assert compute_cell_results(partial, ITEMS) == compute_cell_results(
        ANSWERS[:4] + ANSWERS[5:], ITEMS
    )


def test_spreading_ties_lists_each_change():
    tied, spread = edit_cells(ANSWERS, {(1, 3): 800}), [["ties", "spread"]]
    (warning,) = list_problems(tied, ITEMS, spread, level="warning")
    assert "(expert A, item Rainfall)" in warning
    assert "800, 800 and 1900 became" in warning
    assert len(compute_cell_results(tied, ITEMS, spread)[0]) == 4


@pytest.mark.parametrize("off", ["no", "N", False, 0, "FALSE"])
def test_switching_off_equals_deleting_even_with_a_bad_answer(off):
    experts = [["Expert", "Include"], ["A", None], ["b", "yes"], ["C", off]]
    problems = compute_cell_results(edit_cells(ANSWERS, {(9, 3): "?!"}), ITEMS, None, experts)
    assert [row[1:] for row in problems[0]] == [
        row[1:] for row in compute_cell_results(ANSWERS[:9], ITEMS)[0]
    ]
    assert problems[1] == compute_cell_results(ANSWERS[:9], ITEMS)[1]


def test_switching_off_a_misspelt_expert_is_an_error():
    assert (
        "called Cc" in list_problems(ANSWERS, ITEMS, None, [["expert", "include"], ["Cc", "no"]])[0]
    )


@pytest.mark.parametrize(
    ("answers", "items", "location", "cause"),
    [
        ({(5, 2): 1.1e6, (5, 3): 1.4e6, (5, 4): 1.6e6}, {}, "expert B", "Check its unit"),
        ({(5, 2): 1.1, (5, 3): 1.4, (5, 4): 1.6}, {}, "expert B", "Check its unit"),
        (
            {(row, column): ANSWERS[row][column] * 100 for row in (3, 7) for column in (2, 3, 4)},
            {(3, 1): 32},
            "expert C",
            "fraction",
        ),
        ({}, {(1, 1): 5000}, "Items, row 2", "outside every expert's range"),
        ({(8, 2): 1, (8, 3): 2, (8, 4): 5}, {(4, 2): "uni"}, "Damage", "scale log"),
    ],
)
def test_plausibility_warnings(answers, items, location, cause):
    problems = list_problems(
        edit_cells(ANSWERS, answers), edit_cells(ITEMS, items), level="warning"
    )
    assert any(location in warning and cause in warning for warning in problems), problems


def test_only_the_odd_one_out_is_blamed():
    answers = edit_cells(ANSWERS, {(5, 2): 1.1e6, (5, 3): 1.4e6, (5, 4): 1.6e6})
    problems = list_problems(answers, ITEMS, level="warning")
    assert ["expert B" in warning for warning in problems if "unit" in warning] == [True]


def test_too_many_experts_are_refused():
    answers = [ANSWERS[0], *([f"E{n}", "S", 1, 2, 3] for n in range(limits.EXPERTS + 1))]
    assert "2,001 experts is more than the limit of 2,000" in sejxl.call("SEJ_SCORES", answers)


WORDS = [*ANSWERS[0], "realisation", "scale", "log", "A", "B", "Wind", "#N/A", "1,234", "5%", "-"]
CELLS = st.one_of(
    st.sampled_from([*WORDS, None, True, datetime.date(2020, 1, 1), "Wind - 5%", "Wind - 95%"]),
    st.floats(),
    st.integers(-5, 5),
    st.text(max_size=4),
)
GRIDS = st.lists(st.lists(CELLS, max_size=6), max_size=6)
ON_ANSWERS = [
    name for name, each in get_functions().items() if each.arguments[0].table == "Answers"
]


def assert_plain(result):
    rows = result if isinstance(result, list) else [[result]]
    assert len(set(map(len, rows))) == 1
    assert all(type(x) in (str, int, float) and x == x for row in rows for x in row)


@pytest.mark.slow
@settings(max_examples=200)
@given(st.sampled_from(sorted(get_functions())), st.data())
def test_arbitrary_grids_give_a_result_or_a_message(name, data):
    arguments = data.draw(st.lists(GRIDS | CELLS, max_size=len(get_functions()[name].arguments)))
    assert_plain(sejxl.call(name, *arguments))


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.sampled_from(ON_ANSWERS),
    st.dictionaries(st.tuples(st.integers(0, 12), st.integers(0, 4)), CELLS, max_size=3),
    st.dictionaries(st.tuples(st.integers(0, 4), st.integers(0, 5)), CELLS, max_size=2),
)
def test_damaged_studies_give_a_result_or_a_message(name, answers, items):
    assert_plain(sejxl.call(name, edit_cells(ANSWERS, answers), edit_cells(BOUNDED, items)))
