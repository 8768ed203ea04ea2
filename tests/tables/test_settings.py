import pytest

import sejxl
from sejxl.io.grid import Grid
from sejxl.study.registry import create_study
from tests.samples import ANSWERS, ITEMS, list_problems


def read(rows):
    study = create_study({"Settings": Grid(rows)})
    assert not study.source_problems
    return study.settings


@pytest.mark.parametrize(
    "rows",
    [
        [["cutoff", 0.05], ["method", "item_opt"]],
        [["Name", "Value"], ["Cut-off", "5%"], ["Method", "Item Opt"], ["overshoot", None]],
        [
            ["Our choices"],
            [],
            [None, "alpha", "0,05", "as agreed"],
            [None, "METHOD", "item optimized"],
        ],
    ],
)
def test_ways_of_writing_settings(rows):
    settings = read(rows)
    assert (settings.cutoff, settings.method, settings.overshoot) == (0.05, "item_opt", 0.1)


@pytest.mark.parametrize("written", ["10,000", "10.000", "10 000", 1e4, "1e4"])
def test_whole_numbers(written):
    assert read([["random_seed", written]]).random_seed == 10000


@pytest.mark.parametrize(
    "written", ["10% 50% 90%", "10%,50%,90%", "10, 50, 90", "0.1,0.5,0.9", "0,1; 0,5; 0,9"]
)
def test_levels(written):
    assert read([["levels", written]]).levels == (0.1, 0.5, 0.9)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["overshot", 0.2]], 'Did you mean "overshoot"?'),
        ([["method", "globl"]], 'Did you mean "global"?'),
        ([["cutoff", 5]], "from 0 up to 1, not 5"),
        ([["scrambles", 2.5]], "whole number"),
        ([["cutoff", "#REF!"]], "#REF!"),
        ([["cutoff", 0.1], ["cutoff", 0.2]], "set twice"),
    ],
)
def test_bad_settings(rows, message):
    (fault,) = list_problems(ANSWERS, ITEMS, rows)
    assert fault.startswith("Settings, row")
    assert message in fault


def test_an_argument_comes_before_the_table_and_the_table_before_the_default():
    def weights(method, table):
        return [row[-1] for row in sejxl.call("SEJ_WEIGHTS", ANSWERS, ITEMS, method, table)[1:]]

    equal = [["method", "equal"]]
    assert weights(None, equal) == pytest.approx([1 / 3] * 3)
    assert weights("global", equal) == weights([["global"]], None) != weights(None, equal)
    assert weights([[None]], None) == weights("global_opt", None)


def test_a_setting_that_shapes_the_input_reads_it_again():
    tied = [*ANSWERS[:-1], ["C", "Damage", 5, 5, 9]]
    study = sejxl.from_tables({"answers": tied, "items": ITEMS}, ties="spread")
    with pytest.raises(sejxl.InputError, match="are equal"):
        sejxl.scores(study, ties="stop")
