"""An invented call: 20 proposals, 8 reviewers, 3 criteria, marked before and after a discussion."""

from random import Random
from statistics import NormalDist, fmean

from sejxl.io.grid import Rows

SETTINGS = {"best": "high", "lowest_mark": 1, "highest_mark": 10, "stage": "after", "budget": 6}
SETTINGS |= {"reviews_per_proposal": 4, "title": "Climate resilience call (invented)"}
CRITERIA: Rows = [
    ["Excellence", 50, 4, "Is the idea new, and the method sound?"],
    ["Impact", 30, None, "Who benefits, and how much?"],
    ["Feasibility", 20, 4, "Can this team do it on time, and at this cost?"],
]
# Title, cost in thousands, and the quality about which the marks scatter.
_PROPOSALS = [
    ("Salt marsh flood defences", 240, 8.2),
    ("Urban heat refuges", 180, 5.6),
    ("Peatland rewetting", 310, 7.0),
    ("Drought-tolerant barley", 150, 6.4),
    ("River plastic traps", 90, 3.2),
    ("Wildfire smoke forecasts", 275, 7.8),
    ("Rooftop rain storage", 120, 5.0),
    ("Seagrass nurseries", 205, 6.9),
    ("Landslide early warning", 330, 7.4),
    ("Low-noise ship propellers", 260, 4.8),
    ("Hedgerow pollinators", 85, 6.0),
    ("Groundwater nitrate maps", 140, 6.7),
    ("Cool road surfaces", 195, 4.4),
    ("Glacier lake monitoring", 290, 6.8),
    ("Dune grass planting", 75, 5.3),
    ("Storm drain sensors", 160, 6.2),
    ("Orchard frost alerts", 110, 5.8),
    ("Tidal eel passes", 130, 7.2),
    ("Street tree health", 100, 4.9),
    ("Reservoir algae control", 220, 5.5),
]
# Bias and noise: C is harsh, and F erratic.
_REVIEWERS = {
    "A": (0.4, 0.5),
    "B": (0.0, 0.5),
    "C": (-2.2, 0.5),
    "D": (0.7, 0.5),
    "E": (-0.2, 0.5),
    "F": (0.0, 2.0),
    "G": (0.5, 0.5),
    "H": (0.1, 0.5),
}
_CONFLICT = ("P09", "B")

# Each proposal's topic is a letter; each reviewer has two topics.
_TOPICS = {"c": "coasts", "u": "cities", "f": "farming", "w": "water", "h": "hazards"}
_PROPOSAL_TOPICS = "cuffwhuchcfwuhcufwuw"
_REVIEWER_TOPICS = "cu", "hf", "wu", "fc", "wh", "uf", "cw", "hu"

PROPOSALS: Rows = [
    [f"P{index:02}", title, cost * 1000, None, None, None, _TOPICS[topic], f"Applicant {index}"]
    for index, ((title, cost, _), topic) in enumerate(
        zip(_PROPOSALS, _PROPOSAL_TOPICS, strict=True), 1
    )
]
REVIEWERS: Rows = [
    [f"Reviewer {name}", None, "; ".join(_TOPICS[topic] for topic in topics)]
    for name, topics in zip(_REVIEWERS, _REVIEWER_TOPICS, strict=True)
]
CONFLICTS: Rows = [[_CONFLICT[0], f"Reviewer {_CONFLICT[1]}"]]


def list_assignments() -> Rows:
    """Return the pairs that have marks."""
    pairs = dict.fromkeys((row[0], row[1]) for row in generate_marks() if row[2] != "COI")
    return [list(pair) for pair in pairs]


def generate_marks() -> Rows:
    """In the discussion, each reviewer moves a quarter of the way to the others."""
    # Of Python's random numbers, only random() is the same in every version.
    uniform = Random(4).random
    rows: dict[str, list[list[object]]] = {"before": [], "after": []}
    for index, (*_, quality) in enumerate(_PROPOSALS):
        proposal = f"P{index + 1:02}"
        names = sorted(list(_REVIEWERS)[(index + step) % 8] for step in (0, 1, 3, 5))
        raw_marks = {}
        for name in names:
            bias, noise = _REVIEWERS[name]
            overall = NormalDist(quality + bias, noise).inv_cdf(uniform())
            raw_marks[name] = [NormalDist(overall, 0.5).inv_cdf(uniform()) for _ in CRITERIA]
        for stage, shrinkage in ("before", 0.0), ("after", 0.25):
            for name, review_marks in raw_marks.items():
                if (proposal, name) == _CONFLICT:
                    rows[stage].append([proposal, f"Reviewer {name}", "COI", CRITERIA[0][0], stage])
                    continue
                for criterion_index, (criterion, *_) in enumerate(CRITERIA):
                    mark = review_marks[criterion_index] + shrinkage * (
                        fmean(other_marks[criterion_index] for other_marks in raw_marks.values())
                        - review_marks[criterion_index]
                    )
                    mark = min(max(round(mark), 1), 10)
                    rows[stage].append([proposal, f"Reviewer {name}", mark, criterion, stage])
    return rows["before"] + rows["after"]
