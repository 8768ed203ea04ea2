"""How far one reviewer can move a proposal, and how often the discussion list shows it.

`python -m benchmarks.ranking_manipulation` prints the tables of docs/methods/ranking.md.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import print_table
from benchmarks.ranking_validation import build_review, draw_assignment
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.results import DISAGREEMENT_LIMIT, tabulate_discussion
from sejxl.ranking.options import RankingOptions

PROPOSAL_COUNT, REVIEWER_COUNT = 60, 15


def simulate_marks(rng: np.random.Generator) -> Marks:
    """Whole marks from 1 to 10; scores, biases and noise have the sd 1.2, 0.7 and about 0.9."""
    marks = draw_assignment(PROPOSAL_COUNT, REVIEWER_COUNT, rng)
    score, bias = rng.normal(6.5, 1.2, PROPOSAL_COUNT), rng.normal(0, 0.7, REVIEWER_COUNT)
    sd = rng.lognormal(np.log(0.9), 0.3, REVIEWER_COUNT)
    value = rng.normal(score[marks.proposal] + bias[marks.reviewer], sd[marks.reviewer])
    return replace(marks, value=value.round().clip(1, 10))


def rank_marks(marks: Marks) -> Ranking:
    return Ranking(build_review(marks), RankingOptions(best="high"))


def measure_change(marks: Marks, value: np.ndarray, proposal: int) -> list[float]:
    """Return the ranks gained by score and by mean, and whether it is listed after and before."""
    before, after = rank_marks(marks), rank_marks(replace(marks, value=value))
    listed = []
    for ranking in after, before:
        table = tabulate_discussion(ranking)
        names = table["proposal"][table["disagreement"] > DISAGREEMENT_LIMIT]
        listed.append(ranking.review.proposals[proposal] in set(names))
    return [
        before.rank[proposal] - after.rank[proposal],
        before.rank_by_mean[proposal] - after.rank_by_mean[proposal],
        *listed,
    ]


def measure_gaming(reduction: int, run_count: int) -> np.ndarray:
    """A reviewer of the median proposal lowers each of their other marks by `reduction`."""
    rows = []
    for seed in range(run_count):
        marks = simulate_marks(rng := np.random.default_rng(seed))
        favourite = np.argsort(rank_marks(marks).rank)[PROPOSAL_COUNT // 2]
        reviewer = rng.choice(marks.reviewer[marks.proposal == favourite])
        is_lowered = (marks.reviewer == reviewer) & (marks.proposal != favourite)
        value = (marks.value - reduction * is_lowered).clip(1)
        rows.append(measure_change(marks, value, favourite))
    return np.mean(rows, axis=0)


def measure_hostile_review(reduction: int, run_count: int) -> np.ndarray:
    """One review of one of the best ten proposals is lowered by `reduction`, down to 1."""
    rows = []
    for seed in range(run_count):
        marks = simulate_marks(rng := np.random.default_rng(seed))
        target = rng.choice(np.argsort(rank_marks(marks).rank)[:10])
        value = marks.value.copy()
        value[rng.choice(np.flatnonzero(marks.proposal == target))] -= reduction
        rows.append(measure_change(marks, value.clip(1), target))
    return np.mean(rows, axis=0)


def _iter_rows(run_count: int) -> Iterator[list[str]]:
    for label, measure, reductions in (
        ("All other marks lowered", measure_gaming, (1, 2, 3, 9)),
        ("One review lowered", measure_hostile_review, (2, 4, 9)),
    ):
        for reduction in reductions:
            by_score, by_mean, *listed = measure(reduction, run_count)
            changes = f"{by_score:+.1f}", f"{by_mean:+.1f}"
            yield [
                f"{label} {'to 1' if reduction == 9 else f'by {reduction}'}",
                *changes,
                *(f"{share:.0%}" for share in listed),
            ]


def main() -> None:
    header = ["Manipulation", "Ranks gained by score", "By mean", "Listed", "Listed if honest"]
    print_table(header, _iter_rows(200))


if __name__ == "__main__":
    main()
