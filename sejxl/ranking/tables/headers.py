"""The headers and words that the tables of a review may use. This module holds data only."""

from sejxl.tables.headers import ColumnSpec, ColumnSpecs

MARK_WORDS = ("mark", "marks", "score", "scores", "grade", "rating", "points", "vote")
# A header with one of these names the review's own verdict, rather than that of a criterion.
VERDICT_WORDS = {"overall", "total", "final", "review", "average", "mean", "weighted", "your"}
# These measure a review or a reviewer, and are never its mark.
METADATA_WORDS = {
    *("confidence", "expertise", "familiarity", "weight", "time", "pages", "version"),
    *("number", "no", "id", "revexp", "affinity", "bid", "similarity"),
}
# These describe a proposal, so a column of a grid that has one may be no reviewer's.
ATTRIBUTE_WORDS = {
    *("mean", "average", "avg", "total", "sum", "median", "count", "overall", "final", "number"),
    *("decision", "funded", "cost", "costs", "amount", "requested", "budget", "funding", "price"),
    *("year", "years", "date", "duration", "months", "weeks", "days", "time", "age", "pages"),
    *("size", "team", "staff", "partners", "applicants", "authors", "fte", "length", "words"),
    *("confidence", "expertise", "familiarity", "weight", "priority", "category", "track", "type"),
    *("theme", "area", "code", "version", "citations", "publications", "bonus", "percentile"),
    *(
        "reviews",
        "weighted",
        "consensus",
        "previous",
        "resubmission",
        "impact",
        "quality",
        "feasibility",
    ),
    *("excellence", "novelty", "originality", "relevance", "significance", "innovation"),
}
NAME_LIKE_STATISTICS = {"max", "min", "sd", "n"}
RANK_WORDS = {"rank", "ranking", "position"}
COUNTER_HEADERS = {"", "id", "no", "nr", "n", "number", "row", "index", "unnamed0"}
# The order of stages; a name without any of these words has 0.
STAGE_ORDER = {
    **dict.fromkeys(("before", "pre", "preliminary", "initial", "individual", "remote"), -1),
    **{"first": -1, "second": 1, "third": 2},
    **dict.fromkeys(("after", "post", "consensus", "harmonised", "revised"), 3),
    "final": 4,
}
CONFLICT_WORDS = {"coi", "conflict", "conflicts", "conflictofinterest", "conflicted"}
CONFLICT_MARKS = {*CONFLICT_WORDS, "recused", "recusal"}
# By column, the words that suggest it in an unused header or sheet name.
EXCLUSION_WORDS = {
    "withdrawn": {"withdrawn", "withdrawal", "withdrawals", "withdrew"},
    "ineligible": {"ineligible", "disqualified"},
    "eligible": {"eligible", "eligibility"},
    "exclude": {"exclude", "excluded", "exclusions"},
    "conflicts": CONFLICT_WORDS,
}
NEGATION_WORDS = {"no", "not", "non", "free", "without", "confirm", "absence", "checked"}
ABSTENTIONS = {"abstain", "abstains", "abstained", "abstention", "absent", "notapplicable"}
STATUSES = {
    "eligible": (
        *(
            "yes",
            "ok",
            "pass",
            "passed",
            "valid",
            "active",
            "open",
            "new",
            "submitted",
            "received",
            "pending",
        ),
        *("in review", "under review", "reviewed", "complete", "completed", "done", "final"),
        *("shortlisted", "accepted", "approved", "funded", "awarded", "resubmitted", "included"),
    ),
    "ineligible": (
        *(
            "no",
            "not eligible",
            "invalid",
            "fail",
            "failed",
            "excluded",
            "disqualified",
            "out of scope",
        ),
        *("inadmissible", "desk reject", "desk rejected"),
    ),
    "withdrawn": ("withdrew", "withdraw", "withdrawal", "retracted", "cancelled", "canceled"),
}
DECISIONS = {
    "fund": ("funded", "award", "awarded", "accept", "accepted", "approve", "approved"),
    "reject": ("rejected", "not funded", "do not fund"),
    "withdrawn": STATUSES["withdrawn"],
}


def _combine_words(nouns: tuple[str, ...], *endings: str) -> tuple[str, ...]:
    return tuple(f"{noun} {ending}" for noun in nouns for ending in endings)


PROPOSAL_NOUNS = ("proposal", "application", "submission", "project", "paper", "manuscript")
REVIEWER_NOUNS = (
    *("reviewer", "referee", "evaluator", "assessor", "expert", "rater", "voter", "judge"),
    *("panellist", "panelist", "panel member"),
)
# Beside "Proposal ID", a column "Proposal" has titles, which need not be distinct.
_PROPOSAL = ColumnSpec(
    "id",
    preferred=_combine_words(PROPOSAL_NOUNS, "id", "number", "no", "code", "reference", "ref"),
    aliases=(*_combine_words(PROPOSAL_NOUNS, "", "s"), "proposal by reviewer", "proposal/reviewer"),
    fallbacks=("id", "reference", "forum", "applicant", "candidate"),
)
# "Reviewer number" often counts the reviews of one proposal.
_REVIEWER = ColumnSpec(
    "id",
    preferred=(*_combine_words(REVIEWER_NOUNS, "id", "code", "reference"), "member name"),
    aliases=_combine_words(REVIEWER_NOUNS, "", "name", "s", "email"),
    fallbacks=(*_combine_words(REVIEWER_NOUNS, "number", "no"), "email address", "signatures"),
)
_PANEL = ColumnSpec("id", ("panel id", "panel name", "committee"))
_CRITERION_HEADERS = ("criteria", "criterion id", "criterion name")
_TOPICS = ColumnSpec("text", ("topic", "keywords", "keyword", "expertise", "subject areas"))
_CONFLICTS = ColumnSpec(
    "text",
    ("conflict", "coi", "conflict of interest", "conflicts of interest", "conflicted reviewers"),
)
_SELECTION = {
    "include": ColumnSpec("value", ("included",)),
    "exclude": ColumnSpec("value", ("excluded",)),
}
PROPOSAL_ATTRIBUTES = {
    "title": ColumnSpec("text", _combine_words(PROPOSAL_NOUNS, "title", "name"), ("proposal",)),
    "cost": ColumnSpec(
        "value",
        ("costs", "requested", "amount requested", "requested amount", "requested budget"),
        ("amount", "budget"),
    ),
    "panel": _PANEL,
    "eligible": ColumnSpec(
        "value", ("eligibility", "is eligible", "eligibility check", "in scope", "admissible")
    ),
    "ineligible": ColumnSpec("value", ("not eligible", "disqualified")),
    "withdrawn": ColumnSpec(
        "value", ("withdrew", "withdrawal", "is withdrawn", "withdrawn on", "date withdrawn")
    ),
    "status": ColumnSpec("text", _combine_words((*PROPOSAL_NOUNS, "eligibility"), "status")),
}
MARK_COLUMNS: ColumnSpecs = {
    "proposal": _PROPOSAL,
    "reviewer": _REVIEWER,
    "mark": ColumnSpec("value", MARK_WORDS[1:]),
    "criterion": ColumnSpec("id", _CRITERION_HEADERS),
    "stage": ColumnSpec("id", ("round", "phase")),
    "anonymous_mark": ColumnSpec("value"),
    "conflict": ColumnSpec("value", ("coi", "conflicts", "conflict of interest", "conflicted")),
    "no_conflict": ColumnSpec("value", ("no coi", "no conflict of interest")),
    "comments_for_applicant": ColumnSpec(
        "text", _combine_words(("comments for", "comments to"), "applicants", "authors", "author")
    ),
    "comments_for_panel": ColumnSpec("text", ("confidential comments", "comments for pc")),
    **PROPOSAL_ATTRIBUTES,
    **_SELECTION,
}
CRITERIA_COLUMNS: ColumnSpecs = {
    "criterion": ColumnSpec("id", _CRITERION_HEADERS, ("name",)),
    "weight": ColumnSpec("value", ("weights", "weighting")),
    "threshold": ColumnSpec(
        "value",
        (
            *("thresholds", "minimum", "min", "cutoff"),
            *_combine_words(("pass", "minimum", "min", "threshold"), "mark", "score"),
        ),
    ),
    "description": ColumnSpec("text", ("guidance", "definition")),
    **_SELECTION,
}
PROPOSAL_COLUMNS: ColumnSpecs = {
    "proposal": _PROPOSAL,
    **PROPOSAL_ATTRIBUTES,
    "topics": _TOPICS,
    "applicant": ColumnSpec("text", ("applicant name", "lead applicant", "principal investigator")),
    "conflicts": _CONFLICTS,
    **_SELECTION,
}
PANEL_COLUMNS: ColumnSpecs = {
    "panel": ColumnSpec("id", _PANEL.aliases, ("name",)),
    "budget": ColumnSpec("value", ("budgets", "places", "awards")),
}
REVIEWER_COLUMNS: ColumnSpecs = {
    "reviewer": ColumnSpec(
        "id",
        _combine_words(REVIEWER_NOUNS, "", "s"),
        ("id", "name", "reviewer name"),
        _REVIEWER.preferred,
    ),
    "name": ColumnSpec("text", ("reviewer name", "full name")),
    "topics": _TOPICS,
    "panel": ColumnSpec("text", ("panels", *_PANEL.aliases)),
    "min_reviews": ColumnSpec("value", ("minimum reviews", "min load", "minimum", "min")),
    "max_reviews": ColumnSpec(
        "value",
        ("maximum reviews", "max load", "max papers", "capacity", "quota", "maximum", "max"),
    ),
    "available": ColumnSpec("value", ("availability", "active")),
    "withdrawn": ColumnSpec("value", ("withdrew", "dropped out", "unavailable")),
    "status": ColumnSpec("text"),
    "conflicts": _CONFLICTS,
    **_SELECTION,
}
PAIR_COLUMNS: ColumnSpecs = {"proposal": _PROPOSAL, "reviewer": _REVIEWER}
CONFLICT_COLUMNS: ColumnSpecs = {**PAIR_COLUMNS, "conflict": MARK_COLUMNS["conflict"]}
AFFINITY_COLUMNS: ColumnSpecs = {
    **PAIR_COLUMNS,
    "affinity": ColumnSpec("value", ("affinity score", "bid", "similarity"), ("score", "match")),
}
DECISION_COLUMNS: ColumnSpecs = {
    "proposal": _PROPOSAL,
    "decision": ColumnSpec("text", ("panel decision", "override")),
    "reason": ColumnSpec("text", ("reasons", "justification", "rationale")),
    "amount": ColumnSpec("value", ("amount awarded", "awarded", "award")),
}
