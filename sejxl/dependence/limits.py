"""Input sizes above which a dependence study is rejected. docs/limits.md lists them."""

VARIABLES = 500
ARCS = 200_000
EXCEEDANCE_PARENTS = 15
BOOTSTRAP_NUMBERS = 500_000_000
GROUPS = 20
