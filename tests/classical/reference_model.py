"""The pools implemented literally from their definitions, one expert and item at a time."""

import numpy as np
from scipy.optimize import brentq
from scipy.stats import chi2, triang


class ReferenceModel:
    """An answer is a pair of arrays: its edges, and the cumulative probabilities at them."""

    def __init__(self, panel, overshoot=0.1, power=1.0, truncate=False):
        self.panel, self.power, self.truncate = panel, power, truncate
        self.experts, self.items = range(len(panel.experts)), range(len(panel.items))
        self.seeds = [i for i in self.items if panel.seeds[i]]
        shared_mask = panel.level_mask[self.seeds].all(axis=0)
        self.masks = [shared_mask if i in self.seeds else panel.level_mask[i] for i in self.items]
        self.cumulative_levels = [np.array([0, *panel.levels[mask], 1]) for mask in self.masks]
        self.widths = {}
        self.edges = [self._compute_edges(i, overshoot) for i in self.items]

    def to_scale(self, item, value):
        if not self.panel.log[item]:
            return value
        return -np.inf if np.any(value <= 0) else np.log(value)

    def _compute_edges(self, item, overshoot):
        panel = self.panel
        answers = panel.answers[:, item, self.masks[item]]
        experts = np.flatnonzero(panel.answered[:, item])
        if not len(experts):
            return {}
        limits = (
            np.full((len(answers), 2), np.nan) if panel.limits is None else panel.limits[:, item]
        )
        values = [*answers[experts].ravel(), *limits[experts].ravel(), panel.realisations[item]]
        low, high = (self.to_scale(item, x) for x in (np.nanmin(values), np.nanmax(values)))
        low, high = low - overshoot * (high - low), high + overshoot * (high - low)
        lower, upper = (self.to_scale(item, x[item]) for x in (panel.lower, panel.upper))
        if self.truncate or panel.lower[item] not in answers:
            low = max(low, lower)
        if self.truncate or panel.upper[item] not in answers:
            high = min(high, upper)
        self.widths[item], edges = high - low, {}
        for expert in experts:
            own_low, own_high = self.to_scale(item, limits[expert])
            quantiles = self.to_scale(item, answers[expert])
            edges[expert] = np.array([np.fmax(low, own_low), *quantiles, np.fmin(high, own_high)])
            if self.truncate:  # a point mass, as a narrow bin beyond the bound
                edges[expert][[0, -1]] += (np.diff(edges[expert])[[0, -1]] == 0) * [-1e-12, 1e-12]
        return edges

    def get_expert_edges(self, expert):
        return {i: self.edges[i][expert] for i in self.items if expert in self.edges[i]}

    def compute_information(self, item, edges):
        masses = np.diff(self.cumulative_levels[item])
        return np.sum(masses * np.log(masses * self.widths[item] / np.diff(edges)))

    def compute_sample_size(self, seeds):
        counts = [sum(e in self.edges[i] for i in seeds) for e in self.experts]
        return min((count for count in counts if count), default=0)

    def get_realisation(self, item):
        return self.to_scale(item, self.panel.realisations[item])

    def score_answers(self, answers, seeds):
        """Calibration, information and information over all items, of edges by item."""
        information = {i: self.compute_information(i, edges) for i, edges in answers.items()}
        information_all = np.mean(list(information.values())) if answers else np.nan
        scored = [i for i in seeds if i in answers]
        if not scored:
            return np.nan, np.nan, information_all
        masses = np.diff(self.cumulative_levels[scored[0]])
        bins = [
            np.sum(answers[i][1:-1] < self.get_realisation(i) - 1e-11 * np.ptp(answers[i]))
            for i in scored
        ]
        shares = np.bincount(bins, minlength=len(masses)) / len(bins)
        divergence = sum(s * np.log(s / p) for s, p in zip(shares, masses, strict=True) if s)
        statistic = 2 * self.compute_sample_size(seeds) * self.power * divergence
        calibration = chi2.sf(statistic, len(masses) - 1)
        return calibration, np.mean([information[i] for i in scored]), information_all

    def compute_mixture(self, item, get_weight):
        """Knots and the distribution function there, or None if nobody with weight answered."""
        parts = [(w, edges) for e, edges in self.edges[item].items() if (w := get_weight(e, item))]
        if not parts:
            return None
        total, levels = sum(w for w, _ in parts), self.cumulative_levels[item]
        if getattr(get_weight, "averages_quantiles", False):
            return np.mean([edges for _, edges in parts], axis=0), levels
        knots = np.unique([edges for _, edges in parts])
        return knots, sum(w / total * np.interp(knots, edges, levels) for w, edges in parts)

    def pool_quantiles(self, get_weight):
        edges = {}
        for item in self.items:
            if mixture := self.compute_mixture(item, get_weight):
                quantiles = invert_cdf(*mixture, self.cumulative_levels[item][1:-1])
                edges[item] = np.array([mixture[0][0], *quantiles, mixture[0][-1]])
        return edges

    def compute_loss(self, item, edges):
        errors, levels = (
            self.get_realisation(item) - edges[1:-1],
            self.cumulative_levels[item][1:-1],
        )
        return sum(max(p * d, (p - 1) * d) for p, d in zip(levels, errors, strict=True))

    def compute_loss_weight(self, expert, seeds):
        centred = [
            np.log(self.compute_loss(i, self.edges[i][expert]))
            - np.median([np.log(self.compute_loss(i, x)) for x in self.edges[i].values()])
            for i in seeds
            if expert in self.edges[i]
        ]
        return np.exp(-1.5 * np.sqrt(len(centred)) * np.mean(centred)) if centred else 0

    def compute_erf_weight(self, expert, seeds):
        probabilities = []
        for item in (i for i in seeds if expert in self.edges[i]):
            answer = self.panel.answers[expert, item, self.masks[item]]
            levels = self.cumulative_levels[item][1:-1]
            mode, low_mass, high_mass = np.interp(0.5, levels, answer), levels[0], 1 - levels[-1]

            def compute_width(t, answer=answer, low_mass=low_mass, high_mass=high_mass):
                return np.ptp(answer) / (1 - np.sqrt(low_mass * t) - np.sqrt(high_mass * (1 - t)))

            def compute_error(t, level=low_mass, value=answer[0], mode=mode):
                return mode + (np.sqrt(level * t) - t) * compute_width(t) - value

            shape = brentq(compute_error, low_mass, 1 - high_mass, xtol=1e-15)
            width, ends = (
                compute_width(shape),
                self.panel.realisations[item] * np.array([0.95, 1.05]),
            )
            probabilities.append(np.ptp(triang.cdf(ends, shape, mode - shape * width, width)))
        return np.mean(probabilities) if probabilities else 0

    def fit_weights(self, method, seeds, cutoff=0.0):
        """A function from expert and item to weight."""
        if not method.startswith(("global", "item")):
            compute_weight = {
                "user": lambda e, _: self.panel.user_weights[e],
                "erf": self.compute_erf_weight,
                "quantile_loss": self.compute_loss_weight,
            }.get(method, lambda e, _: 1)
            weights = [compute_weight(e, seeds) for e in self.experts]

            def get_fixed_weight(e, i):
                return weights[e]

            get_fixed_weight.averages_quantiles = method == "quantile_mean"
            return get_fixed_weight
        scores = [self.score_answers(self.get_expert_edges(e), seeds) for e in self.experts]

        def bind_cutoff(cutoff):
            def get_weight(e, i):
                if not scores[e][0] >= cutoff * (1 - 1e-9):
                    return 0
                if method.startswith("item"):
                    return scores[e][0] * self.compute_information(i, self.edges[i][e])
                return scores[e][0] * scores[e][1]

            return get_weight

        candidates = sorted((s[0] for s in scores if s[0] >= cutoff), reverse=True)
        if not method.endswith("_opt") or not candidates:
            return bind_cutoff(cutoff)
        pools = [self.pool_quantiles(bind_cutoff(c)) for c in candidates]
        combined = np.array([np.prod(self.score_answers(pool, seeds)[:2]) for pool in pools])
        return bind_cutoff(candidates[np.argmax(combined >= combined.max() * (1 - 1e-10))])


def invert_cdf(knots, cumulative, levels):
    """The lowest value at which the distribution function reaches each level."""
    indices = np.searchsorted(cumulative, np.asarray(levels) - 1e-13)
    segments = [slice(index - 1, index + 1) for index in indices]
    return np.array(
        [np.interp(p, cumulative[x], knots[x]) for p, x in zip(levels, segments, strict=True)]
    )
