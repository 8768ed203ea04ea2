"""The `libreoffice` fixture: one headless LibreOffice with the add-in, for the test session."""

import pytest

from benchmarks.libreoffice import LibreOffice
from sejxl.hosts.libreoffice import find_program


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "libreoffice" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def libreoffice():
    if find_program() is None:
        pytest.skip("LibreOffice is not installed")
    with LibreOffice() as office:
        yield office
