"""SEJ_DISTRIBUTION, through `sejxl.call`, against a Nelder-Mead loop over the same families."""

import numpy as np
from scipy import optimize, special, stats

import sejxl
from benchmarks.harness import format_seconds, measure_time, print_table

ITEM_COUNT, EXPERT_COUNT, SEED_COUNT = 100, 8, 10
LEVELS = np.array([0.05, 0.5, 0.95])
# By bounds: the families that SEJ_DISTRIBUTION compares.
FAMILIES = {(None, None): ("normal", "t"), (0, None): ("lognormal", "gamma"), (0, 1000): ("beta",)}
# The usual way to write the loop, and the fastest.
STATS_CDFS = {
    "normal": lambda x, a, b: stats.norm.cdf(x, a, np.exp(b)),
    "t": lambda x, a, b: stats.t.cdf(x, 3, a, np.exp(b)),
    "lognormal": lambda x, a, b: stats.lognorm.cdf(x, np.exp(b), 0, np.exp(a)),
    "gamma": lambda x, a, b: stats.gamma.cdf(x, np.exp(a), 0, np.exp(-b)),
    "beta": lambda x, a, b: stats.beta.cdf(x, np.exp(a), np.exp(b), 0, 1000),
}
SPECIAL_CDFS = {
    "normal": lambda x, a, b: special.ndtr((x - a) / np.exp(b)),
    "t": lambda x, a, b: special.stdtr(3, (x - a) / np.exp(b)),
    "lognormal": lambda x, a, b: special.ndtr((np.log(x) - a) / np.exp(b)),
    "gamma": lambda x, a, b: special.gammainc(np.exp(a), np.exp(b) * x),
    "beta": lambda x, a, b: special.betainc(np.exp(a), np.exp(b), x / 1000),
}


def build_study(bounds, rng):
    centres = rng.uniform(20, 150, ITEM_COUNT)
    answers = [["expert", "item", *LEVELS.tolist()]]
    for expert in range(EXPERT_COUNT):
        for item, centre in enumerate(centres):
            logs = rng.normal(0, 0.2) + np.array([-rng.uniform(0.2, 0.8), 0, rng.uniform(0.2, 0.8)])
            answers.append([f"E{expert}", f"I{item}", *(centre * np.exp(logs)).tolist()])
    items = [["item", "realisation", "min", "max"]]
    for item, centre in enumerate((centres * rng.lognormal(0, 0.3, ITEM_COUNT)).tolist()):
        items.append(
            [f"I{item}", centre if item < SEED_COUNT else None, *bounds[item % len(bounds)]]
        )
    return answers, items


def fit_with_nelder_mead(cdfs, family, quantiles):
    """Return the least sum of squares, from a start that matches the median and the spread."""
    low, mean, high = quantiles
    sd = (high - low) / 3.29
    size = max(mean * (1000 - mean) / sd**2 - 1, 0.1) / 1000
    start = {
        "lognormal": (np.log(mean), np.log(np.log(high / low) / 3.29)),
        "gamma": np.log([mean**2 / sd**2, mean / sd**2]),
        "beta": np.log([mean * size, (1000 - mean) * size]),
    }.get(family, (mean, np.log(sd)))
    cdf = cdfs[family]
    return optimize.minimize(
        lambda x: np.sum((cdf(quantiles, *x) - LEVELS) ** 2), start, method="Nelder-Mead"
    ).fun


def measure_fits(title, bounds):
    answers, items = build_study(bounds, np.random.default_rng(0))
    pool = [np.array(row[1:]) for row in sejxl.call("SEJ_QUANTILES", answers, items)[1:]]
    families = [FAMILIES[tuple(row[2:])] for row in items[1:]]

    def run_loop(cdfs):
        return [
            min(fit_with_nelder_mead(cdfs, x, quantiles) for x in each)
            for quantiles, each in zip(pool, families, strict=True)
        ]

    sums = [row[5] for row in sejxl.call("SEJ_DISTRIBUTION", answers, items)[1:]]
    worse_count = int(np.sum(np.array(sums) > np.array(run_loop(SPECIAL_CDFS)) + 1e-12))
    duration = measure_time(lambda: sejxl.call("SEJ_DISTRIBUTION", answers, items), 20)
    loops = [measure_time(lambda x=x: run_loop(x), 1) for x in (STATS_CDFS, SPECIAL_CDFS)]
    ratios = (f"{format_seconds(loop)} ({loop / duration:.0f}×)" for loop in loops)
    return title, format_seconds(duration), *ratios, worse_count


def main():
    cases = {
        "No bounds": [(None, None)],
        "A min": [(0, None)],
        "Both bounds": [(0, 1000)],
        "Mixed": list(FAMILIES),
    }
    print_table(
        [
            f"{ITEM_COUNT} items",
            "Read, pool and fit",
            "Loop on scipy.stats",
            "Loop on scipy.special",
            "Worse fits",
        ],
        (measure_fits(title, bounds) for title, bounds in cases.items()),
    )
