"""The text of each arc's question."""

from collections.abc import Sequence

from sejxl.core.formatting import format_list
from sejxl.dependence import limits
from sejxl.dependence.numerics.network import Arc


def format_question(arc: Arc, earlier: Sequence[str]) -> str:
    """`earlier` has the child's preceding parents. The text is empty for an incomplete arc."""
    child, parent, method, _ = arc
    if not (child and parent and method):
        return ""
    if method == "cpe":
        parents = format_list([*earlier, parent], limits.EXCEEDANCE_PARENTS)
        quantifier = "both" if len(earlier) == 1 else "all"
        predicate = f"are {quantifier} above their medians" if earlier else "is above its median"
        return (
            f"Suppose that {parents} {predicate}. "
            f"What is the probability that {child} is above its median?"
        )
    correlation = f"the rank correlation of {child} with {parent}"
    if method == "rank" or not earlier:
        return f"What is {correlation}?"
    if method == "rrc":
        return f"What is {correlation}, as a multiple of that of {child} with {earlier[0]}?"
    return (
        f"With {format_list(earlier, limits.EXCEEDANCE_PARENTS)} held fixed, what is {correlation}?"
    )
