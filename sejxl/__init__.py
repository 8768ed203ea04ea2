"""Structured expert judgement in Excel, LibreOffice and Python."""

from importlib import import_module
from typing import TYPE_CHECKING

from sejxl.core.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from sejxl.api import *  # noqa: F403
else:
    # numpy and pandas load on first use, so that the command line starts at once.
    def __getattr__(name: str) -> object:
        from importlib.util import find_spec

        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        api = import_module("sejxl.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'sejxl' has no attribute {name!r}")
        globals()[name] = getattr(api, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return ["__version__", *import_module("sejxl.api").__all__]
