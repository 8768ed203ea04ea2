"""The validated matrices of a panel of experts, and their pools."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sejxl.core.arrays import Floats
from sejxl.core.errors import InputError
from sejxl.dependence.numerics.bootstrap import Bootstrap, BootstrapResult
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.numerics.pooling import (
    Weighting,
    compute_divergence,
    compute_performance_weights,
    pool_matrices,
)
from sejxl.dependence.options import DependenceOptions

_DEFAULT_SAMPLE_SIZE = 100
# The equivalent of each `method` for matrices, which have neither items nor quantiles.
WEIGHTING_METHODS = {
    **{method: method for method in ("equal", "global", "global_opt", "user")},
    "item": "global",
    "item_opt": "global_opt",
    "quantile_mean": "equal",
}


def get_weighting_method(options: DependenceOptions) -> str:
    """Methods that score quantiles by a loss have no equivalent, and give the default."""
    return WEIGHTING_METHODS.get(options.method, "global_opt")


class Matrices(NamedTuple):
    """E experts' rank matrices for the V variables of one model. Experts are sorted by id."""

    experts: tuple[str, ...]
    variables: tuple[str, ...]
    rank: Floats  # (E, V, V)


@dataclass(frozen=True, eq=False)
class MatrixPanel:
    """`models` has "seed", "target" or both. The reference has the seed model's variables."""

    models: Mapping[str, Matrices]
    reference: Correlations | None
    observations: int | None  # their count, if the reference was estimated from data
    user_weights: Mapping[str, float]

    @property
    def can_be_scored(self) -> bool:
        return self.reference is not None and "seed" in self.models

    @property
    def experts(self) -> set[str]:
        return {expert for matrices in self.models.values() for expert in matrices.experts}

    def rename_experts(self, get_code: Callable[[str], str]) -> "MatrixPanel":
        models = {
            model: matrices._replace(experts=tuple(x and get_code(x) for x in matrices.experts))
            for model, matrices in self.models.items()
        }
        weights = {get_code(x): y for x, y in self.user_weights.items() if x in self.experts}
        return replace(self, models=models, user_weights=weights)

    def get_effective_method(self, options: DependenceOptions) -> str:
        """Return the method of a full analysis: `equal` if performance cannot be scored."""
        method = get_weighting_method(options)
        return "equal" if method.startswith("global") and not self.can_be_scored else method

    def get_matrices(self, model: str) -> Matrices:
        if model not in self.models:
            raise InputError.from_location("", f"No expert has completed a {model} model.")
        return self.models[model]

    def require_reference(self) -> Correlations:
        if self.reference is None:
            raise InputError.from_location(
                "",
                "Experts are scored against the true dependence of a seed model. Give a seed "
                "model and its Reference; without them, only the methods equal and user can pool.",
            )
        return self.reference

    def compute_divergences(self) -> Floats:
        """Return (E,) divergences of the experts' seed models from the reference."""
        return compute_divergence(self.require_reference().rank, self.get_matrices("seed").rank)

    def compute_weighting(self, model: str, method: str, cutoff: float) -> Weighting:
        """Return the weights of the experts who completed `model`, scored on the seed model."""
        experts = self.get_matrices(model).experts
        weight_by_expert = self.user_weights if method == "user" else dict.fromkeys(experts, 1.0)
        if method in ("equal", "user"):
            cutoff = np.nan
        else:
            reference, seed = self.require_reference(), self.get_matrices("seed")
            performance = compute_performance_weights(
                reference.rank, seed.rank, cutoff, optimise=method != "global"
            )
            weight_by_expert, cutoff = (
                dict(zip(seed.experts, performance.weights, strict=True)),
                performance.cutoff,
            )
        weights = np.nan_to_num([weight_by_expert.get(expert, 0.0) for expert in experts])
        if not weights.any():
            source = " in the Experts table" if method == "user" else ""
            raise InputError.from_location(
                "", f"No expert who completed the {model} model has a weight above 0{source}."
            )
        return Weighting(weights / weights.sum(), cutoff)

    def pool_model(self, model: str, weighting: Weighting) -> Correlations:
        matrices = self.get_matrices(model)
        return Correlations(matrices.variables, pool_matrices(matrices.rank, weighting.weights))

    def get_sample_size(self, options: DependenceOptions) -> int:
        variable_count = len(self.require_reference().variables)
        size = (
            options.sample_size
            or self.observations
            or max(_DEFAULT_SAMPLE_SIZE, 2 * variable_count)
        )
        if size <= variable_count:
            raise InputError.from_location(
                "", f"sample_size must be above the {variable_count} variables, not {size}."
            )
        return size

    def run_bootstrap(self, options: DependenceOptions) -> BootstrapResult:
        # Sorted, so that the order in which the variables were typed does not change the draws.
        reference = self.require_reference().select_variables(
            sorted(self.require_reference().variables, key=str.casefold)
        )
        bootstrap = Bootstrap(reference, options.resamples, options.random_seed)
        return bootstrap.run_test(self.compute_divergences(), self.get_sample_size(options))
