"""The canonical columns of an elicitation's tables, and the headers and words that match them."""

from collections.abc import Mapping, Sequence

from sejxl.tables.headers import ColumnSpec

_EXPERT = ("expert id", "experts", "expert code", "assessor", "sme", "respondent", "participant")
_ITEM = (
    *("item id", "items", "question id", "q id", "label question", "question label"),
    *("variable", "variable id", "quantity"),
)
REALISATION = (
    *("realisations", "realised value", "true value", "truth", "actual", "observed"),
    *("actual value", "observed value", "outcome", "true answer", "correct answer"),
)
LIMITS = ("lower_limit", "upper_limit")
FOUR_STEP = ("lowest", "best", "highest", "confidence")

# The parts of an answer other than quantiles.
ANSWER_FIELDS = {
    "lower_limit": ("l", "lower plausible limit", "lower plausible bound", "plausible minimum"),
    "upper_limit": ("u", "upper plausible limit", "upper plausible bound", "plausible maximum"),
    "lowest": (
        *("low", "lower", "min", "minimum", "lower bound", "low estimate", "lower estimate"),
        *("lowest estimate", "lowest value", "lowest plausible", "lowest plausible value"),
    ),
    "highest": (
        *("high", "upper", "max", "maximum", "upper bound", "high estimate", "upper estimate"),
        *("highest estimate", "highest value", "highest plausible", "highest plausible value"),
    ),
    "best": (
        *("best estimate", "best guess", "your best estimate", "your best guess", "best value"),
        *("central estimate", "central guess", "most likely", "most likely value"),
    ),
    "confidence": ("conf", "confidence level", "level of confidence"),
}

_INCLUSION = {
    "include": ColumnSpec("value", ("included", "use", "active", "eligible", "eligibility")),
    "exclude": ColumnSpec(
        "value",
        ("excluded", "ineligible", "withdrawn", "withdrew", "omit", "dropped", "dropped out"),
    ),
    "status": ColumnSpec("text"),
}
_NAME_PARTS = {
    "first_name": ColumnSpec("text", ("given name", "forename", "recipient first name")),
    "last_name": ColumnSpec("text", ("surname", "family name", "recipient last name")),
}
_GROUP = ColumnSpec("text", ("groups", "expert group"))
_ITEM_FACTS = {
    "question": ColumnSpec("text", ("question text", "description", "text")),
    "unit": ColumnSpec("text", ("units",)),
    "type": ColumnSpec("text", ("item type", "kind")),
    "realisation": ColumnSpec("value", REALISATION),
    "scale": ColumnSpec("value", ("background measure",)),
    "background": ColumnSpec("text", ("background text", "background information")),
}

ANSWER_COLUMNS = {
    "expert": ColumnSpec("id", _EXPERT, ("expert name", "name", "full name")),
    "item": ColumnSpec("id", _ITEM),
    "round": ColumnSpec("id", ("elicitation round",)),
    "level": ColumnSpec("id", ("quantile", "percentile", "quantile level"), ("probability",)),
    "value": ColumnSpec("value", ("answer", "estimate", "assessment", "response")),
    **{name: ColumnSpec("value") for name in ANSWER_FIELDS},
    **_ITEM_FACTS,
    **_INCLUSION,
    **_NAME_PARTS,
    "group": _GROUP,
}
# In a row per expert, a survey tool's own columns can identify the expert.
SURVEY_COLUMNS = {
    "expert": ColumnSpec(
        "id", _EXPERT, (*ANSWER_COLUMNS["expert"].fallbacks, "respondent id", "response id", "id")
    ),
    **{x: ANSWER_COLUMNS[x] for x in ("round", "group", *_INCLUSION, *_NAME_PARTS)},
}
ITEM_ROW_COLUMNS = {x: ANSWER_COLUMNS[x] for x in ("item", "round", *_ITEM_FACTS, *_INCLUSION)}
RESPONDENT_WORDS = {"name", "email", "mail", "expert", "respondent", "username"}

ITEM_COLUMNS = {
    "item": ColumnSpec("id", _ITEM, ("id", "seed id", "name", "seed")),
    **_ITEM_FACTS,
    "realisation": ColumnSpec("value", REALISATION, ("value",)),
    "min": ColumnSpec("value", ("minimum",)),
    "max": ColumnSpec("value", ("maximum",)),
    **_INCLUSION,
    "label": ColumnSpec("text", ("short label",)),
    "section": ColumnSpec("text"),
    "branch_of": ColumnSpec("text"),
    "total": ColumnSpec("value"),
}
EXPERT_COLUMNS = {
    "expert": ColumnSpec("id", _EXPERT, ("id", "code")),
    "name": ColumnSpec("text", ("expert name", "full name")),
    **_INCLUSION,
    "weight": ColumnSpec("value", ("user weight", "weights")),
    "group": _GROUP,
    **_NAME_PARTS,
}

SCALES = {"uni": ("uniform", "linear", "lin", "u"), "log": ("logarithmic", "log uniform", "ln")}
TYPES = {
    "seed": ("calibration", "seed question", "calibration question", "seed variable"),
    "target": ("interest", "of interest", "target question", "variable of interest"),
}
CHOICES: dict[str, Mapping[str, Sequence[str]]] = {"scale": SCALES, "type": TYPES}
SWITCH_WORDS = {
    *("include", "included", "exclude", "excluded", "ignore", "ignored", "omit", "omitted", "use"),
    *("used", "drop", "dropped", "skip", "keep", "remove", "removed", "withdrawn", "eligible"),
}
# In the expert column, these may stand for no expert.
PLACEHOLDER_NAMES = {
    "example",
    "sample",
    "demo",
    "template",
    "consensus",
    "pooled",
    "decisionmaker",
}
EXCLUDED_STATUSES = {
    *("excluded", "exclude", "withdrawn", "withdrew", "ineligible", "inactive", "dropped"),
    *("droppedout", "removed", "deleted", "declined", "disqualified", "notincluded", "off", "no"),
}
INCLUDED_STATUSES = {
    *("", "included", "include", "active", "eligible", "ok", "on", "yes", "complete", "completed"),
    *("done", "replied", "returned", "submitted", "invited", "confirmed", "final", "ipaddress"),
}
