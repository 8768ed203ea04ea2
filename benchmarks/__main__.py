"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all of them."""

import sys
from importlib import import_module

NAMES = "classical fitting dependence ranking assignment batch large_call interfaces hosts"

for name in sys.argv[1:] or NAMES.split():
    import_module(f"benchmarks.{name}").main()
