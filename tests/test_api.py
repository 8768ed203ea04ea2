"""The Python API is complete, typed and documented."""

import tomllib
from inspect import isfunction, signature
from typing import get_args, get_type_hints

import pandas as pd
import pytest

import sejxl
from sejxl import api
from sejxl.study.declaration import split_docstring
from sejxl.study.dispatch import get_functions
from sejxl.study.registry import get_rules
from tests.conftest import ROOT
from tests.samples import ANSWERS, ITEMS, write_study

PUBLIC_FUNCTIONS = [name for name in api.__all__ if isfunction(getattr(api, name))]


def test_every_cell_function_is_exported():
    for function in get_functions().values():
        assert getattr(sejxl, function.python.__name__) is function.python


@pytest.mark.parametrize("name", PUBLIC_FUNCTIONS)
def test_docstring_describes_parameters_and_result(name):
    function = getattr(sejxl, name)
    _, sections = split_docstring(function)
    assert "Returns" in sections
    assert [x for x in signature(function).parameters if x not in sections["Parameters"]] == []


def test_typed_settings_match_the_declared_ones():
    hints, rules = get_type_hints(api.Settings), get_rules()
    assert hints.keys() - {"mapping"} == rules.keys()
    for name, rule in rules.items():
        literals = {
            x for part in get_args(hints[name]) for x in get_args(part) if isinstance(x, str)
        }
        assert literals == set(rule.choices), name


def test_a_path_or_a_frame_stands_for_a_study(tmp_path):
    path = write_study(tmp_path / "study.xlsx")
    expected = sejxl.weights(sejxl.read(path), method="global")
    answers, items = (pd.DataFrame(rows[1:], columns=rows[0]) for rows in (ANSWERS, ITEMS))
    for source in (path, str(path), answers.merge(items), {"answers": answers, "items": items}):
        pd.testing.assert_frame_equal(sejxl.weights(source, method="global"), expected)


def test_another_type_of_study_is_a_type_error():
    with pytest.raises(TypeError, match="not list"):
        sejxl.weights(ANSWERS)


def test_invalid_input_is_a_value_error():
    with pytest.raises(ValueError, match="method must be"):
        sejxl.from_tables({"answers": ANSWERS}, method="best")


@pytest.mark.parametrize(
    ("kind", "function"),
    [("elicitation", "scores"), ("dependence", "dcalibration"), ("review", "rank")],
)
def test_frames_rebuild_the_study(kind, function):
    study, calculate = sejxl.read(ROOT / "templates" / f"{kind}.xlsx"), getattr(sejxl, function)
    rebuilt = sejxl.from_tables(study.to_frames(), **study.changed_settings)
    pd.testing.assert_frame_equal(calculate(rebuilt), calculate(study))


def test_every_package_is_in_the_wheel():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "packages"
    ]
    packages = {
        ".".join(x.parent.relative_to(ROOT).parts) for x in ROOT.glob("sejxl/**/__init__.py")
    }
    assert packages - set(declared) == set()
