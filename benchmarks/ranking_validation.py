"""How well the ranking models predict real marks and recover simulated calls.

`python -m benchmarks.ranking_validation` prints the tables of docs/validation/ranking.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REFERENCE_DATA, print_table
from sejxl.core.arrays import Floats
from sejxl.ranking.numerics.funding import tabulate_funding
from sejxl.ranking.numerics.marks import Marks
from sejxl.ranking.numerics.models import estimate_scores
from sejxl.ranking.numerics.ranked_stage import Ranking
from sejxl.ranking.numerics.review import Review, Stage
from sejxl.ranking.options import RankingOptions

SCALES = {
    "snsf_mint": (1, 6),
    "aibs": (1, 5),
    "nih_r01": (1, 9),
    "nflx_public": (1, 5),
    "insteval": (1, 5),
}
# Proposals and reviewers in the paper's four calls.
SIZES = ((32, 33), (255, 66), (914, 456), (1341, 588))


@dataclass(frozen=True)
class SimulatedCall:
    marks: Marks
    truth: Floats


def load_marks(data_directory: Path, name: str) -> Marks:
    table = pd.read_csv(data_directory / "ranking" / f"{name}.csv")
    if "criterion" in table:
        table = table[table["criterion"] == "overall"]
    proposal, reviewer = (pd.factorize(table[column])[0] for column in ("proposal", "reviewer"))
    return Marks.from_indices(proposal, reviewer, table["mark"].to_numpy(float))


def draw_assignment(proposals: int, reviewers: int, rng: np.random.Generator) -> Marks:
    """Three or four different reviewers for each proposal, with marks of zero."""
    chosen = np.sort(rng.integers(reviewers - 3, size=(proposals, 4))) + np.arange(4)
    is_kept = np.arange(4) != rng.integers(8, size=(proposals, 1))
    return Marks.from_indices(np.nonzero(is_kept)[0], chosen[is_kept], np.zeros(is_kept.sum()))


def simulate_call(proposals: int, reviewers: int, seed: int) -> SimulatedCall:
    """Marks on the paper's scale, with biases and noise near those of its Table 2.

    Noise is lognormal and bias independent of it, neither of which the model assumes.
    """
    rng = np.random.default_rng([proposals, seed])
    assignment = draw_assignment(proposals, reviewers, rng)
    truth = rng.normal(18, 4, proposals)
    bias, sd = rng.normal(0, 1.5, reviewers), rng.lognormal(np.log(2.7), 0.3, reviewers)
    value = rng.normal(
        truth[assignment.proposal] + bias[assignment.reviewer], sd[assignment.reviewer]
    )
    return SimulatedCall(Marks.from_indices(assignment.proposal, assignment.reviewer, value), truth)


def simulate_discrete_call(proposals: int, reviewers: int, levels: int, seed: int) -> SimulatedCall:
    """Marks from 0 by the discrete model's own priors; a mark that would leave the scale misses."""
    rng = np.random.default_rng([proposals, seed])
    assignment = draw_assignment(proposals, reviewers, rng)
    truth = rng.integers(levels, size=proposals)
    bias = rng.geometric(0.5, reviewers) - rng.geometric(0.5, reviewers)
    implied_mark = truth[assignment.proposal] + bias[assignment.reviewer]
    hit = rng.random(len(implied_mark)) < rng.beta(4, 2, reviewers)[assignment.reviewer]
    other = (implied_mark + rng.integers(1, levels, size=len(implied_mark))) % levels
    value = np.where(hit & (implied_mark >= 0) & (implied_mark < levels), implied_mark, other)
    return SimulatedCall(
        Marks.from_indices(assignment.proposal, assignment.reviewer, value * 1.0),
        truth.astype(float),
    )


def build_review(marks: Marks) -> Review:
    proposals, reviewers = (
        np.array([f"{letter}{number:06}" for number in range(indices[-1] + 1)], object)
        for letter, indices in (("P", marks.proposals), ("R", marks.reviewers))
    )
    return Review(proposals, reviewers, {"": Stage(marks)}, np.zeros(len(reviewers), np.intp))


def compute_holdout_rmse(marks: Marks, options: RankingOptions, repeats: int = 20) -> float:
    """The root mean square error in predicting marks, over five folds, averaged over repeats."""
    errors = []
    for repeat in range(repeats):
        fold = np.random.default_rng(repeat).permutation(len(marks.value)) % 5
        predicted = np.empty(len(fold))
        for is_held_out in (fold == number for number in range(5)):
            training = Marks.from_indices(
                marks.proposal[~is_held_out],
                marks.reviewer[~is_held_out],
                marks.value[~is_held_out],
            )
            fit = estimate_scores(training, options).fit
            score = np.full(len(marks.proposals), fit.score.mean())
            bias = np.zeros(len(marks.reviewers))
            score[training.proposals] = fit.score
            bias[training.reviewers] = 0 if options.model == "mean" else fit.bias
            predicted[is_held_out] = (
                score[marks.proposal[is_held_out]] + bias[marks.reviewer[is_held_out]]
            )
        errors.append(np.sqrt(np.mean((predicted - marks.value) ** 2)))
    return float(np.mean(errors))


def compute_rank_correlations(
    proposals: int, reviewers: int, run_count: int
) -> tuple[float, float]:
    """The mean rank correlation with the truth, of `learned` and of the plain mean."""
    correlations = []
    for seed in range(run_count):
        call = simulate_call(proposals, reviewers, seed)
        score = estimate_scores(call.marks, RankingOptions()).fit.score
        table = pd.DataFrame({"truth": call.truth, "learned": score, "mean": call.marks.means})
        correlations.append(table.corr("spearman")["truth"].to_numpy()[1:])
    return tuple(np.mean(correlations, axis=0))


def tabulate_coverage(proposals: int, reviewers: int, run_count: int) -> pd.DataFrame:
    """Funding tables of several calls that fund a fifth, with what was true of each proposal."""
    tables = []
    for seed in range(run_count):
        call = simulate_call(proposals, reviewers, seed)
        review = build_review(call.marks)
        options = RankingOptions(best="high", budget=proposals // 5, random_seed=seed)
        table = tabulate_funding(Ranking(review, options)).set_index("proposal")
        truth = pd.Series(call.truth, review.proposals)
        rank = truth.rank(ascending=False)
        table["score_covered"] = truth[table.index].between(table.score_low, table.score_high)
        table["rank_covered"] = rank[table.index].between(table.rank_low, table.rank_high)
        table["deserved"] = rank <= proposals // 5
        tables.append(table)
    return pd.concat(tables)


def _iter_prediction_rows() -> Iterator[list[str]]:
    for name, (lowest, highest) in SCALES.items():
        marks = load_marks(REFERENCE_DATA, name)
        errors = [
            compute_holdout_rmse(
                marks, RankingOptions(model=model, lowest_mark=lowest, highest_mark=highest)
            )
            for model in ("mean", "paper", "learned")
        ]
        yield [name, *(f"{error:.3f}" for error in errors)]


def _iter_simulation_rows() -> Iterator[list[object]]:
    for (proposals, reviewers), run_count in zip(SIZES, (100, 30, 10, 10), strict=True):
        learned, mean = compute_rank_correlations(proposals, reviewers, 200)
        table = tabulate_coverage(proposals, reviewers, run_count)
        covered = [f"{table[name].mean():.1%}" for name in ("score_covered", "rank_covered")]
        yield [f"{proposals:,} × {reviewers}", f"{learned:.4f}", f"{mean:.4f}", run_count, *covered]


def main() -> None:
    print_table(["Held-out error", "`mean`", "`paper`", "`learned`"], _iter_prediction_rows())
    print_table(
        ["Call", "Order: `learned`", "Order: mean", "Runs", "Scores covered", "Ranks covered"],
        _iter_simulation_rows(),
    )


if __name__ == "__main__":
    main()
