"""The built add-in as a file, and its installation into a stubbed Windows profile."""

import re
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pyopenvba
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyopenvba.apps.excel import ExcelApplication
from pyopenvba.interpreter._parse import parse_module

from sejxl.core.kinds import KIND_MODULES
from sejxl.hosts import excel, wrappers
from sejxl.hosts.ribbon import _COMMANDS
from sejxl.study.dispatch import get_functions
from tests.hosts.cases import ANSWERS
from tests.hosts.simulated_excel import SimulatedExcel, add_member, to_lists

# From the VBA language specification (MS-VBAL 3.3.5.2): words that cannot name a variable.
RESERVED = """
    abs addressof and any array as attribute boolean byref byte byval call case cbool cbyte ccur
    cdate cdbl cdec cint circle clng close const csng cstr currency cvar cverr date debug
    decimal declare dim do doevents double each else elseif empty end endif enum eqv erase event
    exit false fix for friend function get global gosub goto if imp implements in input inputb
    int integer is lbound len lenb let like local lock long loop lset me mod new next not
    nothing null on open option optional or paramarray preserve print private pset public put
    raiseevent redim rem resume return rset scale seek select set sgn shared single spc static
    stop string sub tab then to true type typeof ubound unlock until variant wend while with
    withevents write xor
"""


@pytest.fixture(scope="module")
def code(addin):
    """The VBA by module, as an independent reader extracts it."""
    with warnings.catch_warnings(action="ignore"):
        from oletools.olevba import VBA_Parser
    reader = VBA_Parser(str(addin))
    matches = {Path(name).stem: text for _, _, name, text in reader.extract_macros()}
    reader.close()
    return matches


def test_the_file_is_well_formed(addin):
    report = pyopenvba.check_file(addin)
    assert report.ok, report.issues


def test_olevba_finds_every_function_and_only_those_are_public(code):
    public = "".join(text for text in code.values() if "Option Private Module" not in text)
    assert {*re.findall(r"(?m)^Public \w+ (\w+)", public)} == {
        *get_functions(),
        "SEJ_FIT",
        "SEJ_SELFTEST",
    }


def test_none_of_xlwings_configuration_is_left(code):
    assert {name for name in code if not name.startswith("Sejxl")} == {"ThisWorkbook", "Sheet2"}
    assert not re.search(r"GetConfig|\.conf|prepare_sys_path|Environ", "".join(code.values()))


def test_the_vba_keeps_within_the_languages_rules(code):
    for name, text in code.items():
        parse_module(text.replace("WithEvents ", ""), name=name)  # which this parser lacks
        assert text.isascii()
        assert max(map(len, text.splitlines())) < 1024
        assert not re.search(r"(?:.* _\r\n){25}", text)
    variables = {*re.findall(r"(\w+)(?:\(\))? As |Optional (\w+)[,)]", "".join(code.values()))}
    assert {"".join(groups).lower() for groups in variables} & {*RESERVED.split()} == set()


def test_the_dll_is_called_as_xlwings_own_vba_calls_it(code):
    xlwings_source = Path(
        str(excel.distribution("xlwings").locate_file("xlwings/xlwings.bas"))
    ).read_text()
    pattern = r'PtrSafe Function XLPyDLLActivateAuto Lib "(.+?)" \((.+)\) As Long'

    def parse_declarations(text):
        matches = re.findall(pattern, text)
        return {
            (dll, *re.findall(r"(By\w+) \w+ As (\w+)", parameters)) for dll, parameters in matches
        }

    assert parse_declarations(code["SejxlPython"]) == parse_declarations(xlwings_source) != set()


def test_every_button_has_its_procedure(addin, code):
    ribbon = ElementTree.fromstring(zipfile.ZipFile(addin).read("customUI/customUI.xml"))
    ids = [node.get("id") for node in ribbon.iter() if node.get("id")]
    assert len(ids) == len(set(ids))
    actions = {node.get("onAction") for node in ribbon.iter()} - {None}
    assert actions == {*re.findall(r"Public Sub (\w+)\(control As", code["SejxlRibbon"])}
    tags = [node.get("tag").split() for node in ribbon.iterfind(".//*[@onAction]")]
    assert {tag[0] for tag in tags} == {*_COMMANDS, "repair"}
    assert {tag[1] for tag in tags if tag[0] == "new"} == {*KIND_MODULES}


def test_every_function_is_described_for_the_wizard(addin):
    simulated, described = SimulatedExcel(addin), {}

    def record_options(Macro, Description, Category, ArgumentDescriptions):
        described[Macro] = (Description, Category, to_lists(ArgumentDescriptions))

    add_member(simulated.application, "MacroOptions", record_options)
    simulated.run("SejDescribeFunctions")
    for name, function in get_functions().items():
        helps = [argument.help.replace("`", "") for argument in function.arguments]
        summary = function.help.replace("`", "")
        assert described[name] == (summary, f"SEJ {function.category}", helps)


@given(st.text(st.characters(max_codepoint=0xFFFF, exclude_categories=["Cs"])))
def test_any_text_stays_text_in_source_code(text):
    simulated = ExcelApplication()
    simulated.add_module(wrappers.format_function("GetText", wrappers.format_literal(text)))
    assert simulated.run("GetText") == text


@pytest.mark.slow
def test_a_path_with_spaces_accents_and_quotes(tmp_path, monkeypatch):
    python = r"C:\Users\Zoë O'Neil & Søn (QA)\Łódź\python.exe"
    monkeypatch.setattr(sys, "executable", python)
    excel.install_addin(tmp_path / "Zoë's files")
    simulated = SimulatedExcel(tmp_path / "Zoë's files" / "sejxl.xlam")
    assert simulated.call_function("SEJ_SCORES", ANSWERS)[0][0] == "expert"
    assert simulated.dll["commandline"].get().startswith(f'"{python}" -E -P -c ')


@pytest.mark.slow
def test_building_does_not_import_xlwings():
    script = (
        "import sys, sejxl.hosts.doctor as d;"
        "d.excel.build_vba_modules(); sys.exit('xlwings' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
