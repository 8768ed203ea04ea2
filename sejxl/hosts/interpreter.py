"""The Python that an add-in is tied to."""

import json
import re
import sys
from importlib.metadata import version

from sejxl.core.version import VERSION

# Neither the working directory nor environment variables affect sys.path. The installer's Python
# is isolated, and also ignores the user's packages for another Python of its version.
ISOLATION_FLAGS = ("-I",) if sys.flags.isolated else ("-E", "-P")


def build_python_command(*arguments: str) -> list[str]:
    return [sys.executable, *ISOLATION_FLAGS, *arguments]


def get_installation() -> dict[str, str]:
    return {"python": sys.executable, "sejxl": VERSION, "xlwings": version("xlwings")}


def format_build_stamp() -> str:
    """Return the comment that records the installation in generated source."""
    return f"' Written by sejxl, which replaces any changes: {json.dumps(get_installation())}\n"


def parse_build_stamp(source: str) -> dict[str, str]:
    match = re.search(r"' Written by sejxl[^{\n]*(\{.*\})", source)
    return json.loads(match[1]) if match else {}
