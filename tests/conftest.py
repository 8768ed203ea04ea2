import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.hosts.libreoffice_session"]

ROOT = Path(__file__).parents[1]

# A background shell ignores SIGINT, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


REFERENCE_DATA = Path(os.environ.get("SEJXL_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
NO_DATA = "no reference data: set SEJXL_REFERENCE_DATA to its directory"


@pytest.fixture(scope="session")
def reference_data():
    if not REFERENCE_DATA.is_dir():
        pytest.skip(NO_DATA)
    return REFERENCE_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything is meant to be installed, a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("SEJXL_NO_SKIPS"):
        reason = str(report.longrepr)
        if NO_DATA not in reason or REFERENCE_DATA.is_dir():
            report.outcome, report.longrepr = "failed", f"skipped under SEJXL_NO_SKIPS: {reason}"
    return report
