import pytest

from sejxl.hosts.repair import has_addin_call, strip_addin_paths


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (r"='C:\Users\O''Neil é\sejxl.xlam'!SEJ_WEIGHTS(A:E)", "=SEJ_WEIGHTS(A:E)"),
        ("=sejxl.xlam!SEJ_FIT([1]!sej_reh(SEJ.Answers),2,3)", "=SEJ_FIT(sej_reh(SEJ.Answers),2,3)"),
        ("=1+_xludf.SEJ_CDF('My data'!A1:B2,Data!C1)", "=1+SEJ_CDF('My data'!A1:B2,Data!C1)"),
        ("='https://files.example/x/sejxl.xlam'!SEJ_SCORES()", "=SEJ_SCORES()"),
    ],
)
def test_paths_are_removed(formula, expected):
    assert strip_addin_paths(formula) == expected


@pytest.mark.parametrize(
    "formula",
    [
        '=SEJ_CDF(A:E,,"x!SEJ_CDF(|\\",1)',
        "=SEJ_SCORES('The \"best\" one'!A:E,Table1[[#All],[item]])",
        "=Other!SEJ_OWN(1)",
        "=Sheet1!SEJ_total+SEJ_REH()",
    ],
)
def test_text_and_references_are_preserved(formula):
    assert strip_addin_paths(formula) == formula


@pytest.mark.parametrize(
    "formula",
    [
        "=SEJ_SCORES(program|topic!item)",
        "=SEJ_SCORES('a\"b'!A1,program|topic!item,'c\"d'!A1)",
        r"=SEJ_SCORES('\\server\share\[other.xlsx]Data'!A1:E9)",
        "=SEJ_SCORES([other.xlsx]Data!A1:E9)",
        '=SEJ_FIT(webservice ("x"),1,1)',
    ],
)
def test_a_formula_with_an_external_reference_is_not_entered(formula):
    assert strip_addin_paths(formula) == ""


@pytest.mark.parametrize(
    "formula",
    ["='SEJ_2024'!A1", "=SUM(sej_data[x])", '="SEJ_REH("', "=MY_SEJ_REH(1)", "='SEJ_REH(2)'!A1"],
)
def test_look_alikes_are_not_calls(formula):
    assert not has_addin_call(formula)
    assert has_addin_call(f"{formula}+sej_reh(A:E)")
