"""The columns of the dependence tables, and the words that their cells can hold."""

from sejxl.tables.headers import ColumnSpec

EXPERT = ColumnSpec(
    "id", ("expert id", "experts", "expert code", "assessor", "respondent", "participant")
)
OWNER_COLUMNS = {"expert": EXPERT, "model": ColumnSpec("id", ("model type",))}
ARC_COLUMNS = {
    "child": ColumnSpec("id", ("child node", "child variable")),
    "parent": ColumnSpec("id", ("parent node", "parent variable")),
    "method": ColumnSpec("id", ("elicitation method", "question type"), ("type",)),
    "answer": ColumnSpec("value", ("value", "estimate", "assessment", "response")),
    "group": ColumnSpec("text"),
    **OWNER_COLUMNS,
}
MATRIX_COLUMNS = {"variable": ColumnSpec("id"), **OWNER_COLUMNS}

MODELS = {
    "seed": ("seed model", "calibration", "reference"),
    "target": ("target model", "interest"),
}
METHODS = {
    "conditional": ("conditional rank", "conditional rank correlation", "conditional correlation"),
    "rank": ("rank correlation", "unconditional", "spearman"),
    "cpe": ("exceedance", "probability", "conditional probability of exceedance"),
    "rrc": ("ratio", "ratio of rank correlations"),
}
# As a parent, these declare a variable without arcs.
NO_PARENT = {"none", "-", "–", "n/a"}
