"""Arguments that several cell functions share."""

from sejxl.study.declaration import Argument

ANSWERS = Argument(
    "answers",
    "The Answers table with its header: expert, item and a column for each quantile.",
    required=True,
    table="Answers",
)
ITEMS = Argument(
    "items",
    "The Items table with its header: item, realisation and, if needed, scale, min and max.",
    table="Items",
)
METHOD = Argument(
    "method",
    "equal, global, global_opt (the default), item, item_opt, user, quantile_mean, quantile_loss "
    "or erf.",
    setting="method",
)
EXPERTS = Argument(
    "experts", "The Experts table with its header: expert, include and weight.", table="Experts"
)
