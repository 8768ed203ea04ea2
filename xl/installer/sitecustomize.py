"""Keeps the installer's Python apart from the user's other Pythons."""

import os
import sys

# Without -I, sys.path has the packages that the user installed for another Python of this version.
sys.path[:] = [path for path in sys.path if path.startswith(sys.prefix)]
# matplotlib's font cache then goes with the installation.
os.environ["MPLCONFIGDIR"] = f"{sys.prefix}/matplotlib"
