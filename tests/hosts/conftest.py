import os
from dataclasses import replace
from pathlib import Path

import pytest

from sejxl.hosts import excel
from sejxl.study.registry import get_kind
from sejxl.workflow.templates import build_template_workbook

collect_ignore = [] if "SEJXL_INSTALLED_ADDIN" in os.environ else ["test_windows.py"]


@pytest.fixture(scope="session")
def addin(tmp_path_factory):
    if installed_path := os.environ.get("SEJXL_INSTALLED_ADDIN"):
        return Path(installed_path)
    excel.build_addin(path := tmp_path_factory.mktemp("addin") / "sejxl.xlam")
    return path


@pytest.fixture(scope="session")
def inputs_only(tmp_path_factory):
    """The example's tables and names, without the result blocks that slow the model of Excel."""
    path = tmp_path_factory.mktemp("template") / "inputs.xlsx"
    path.write_bytes(
        build_template_workbook(replace(get_kind("elicitation").build_template(True), results=[]))
    )
    return path


@pytest.fixture(scope="session")
def elicitation(tmp_path_factory):
    """The example template. Tests must not change the file."""
    path = tmp_path_factory.mktemp("template") / "elicitation.xlsx"
    path.write_bytes(build_template_workbook(get_kind("elicitation").build_template(True)))
    return path
