"""The settings of a dependence study."""

from dataclasses import dataclass

from sejxl.classical.options import Method, WeightingOptions
from sejxl.core.options import CommonOptions, CommonSettings, Rule, declare_option


@dataclass(frozen=True, kw_only=True)
class DependenceOptions(CommonOptions, WeightingOptions):
    sample_size: int | None = declare_option(
        None,
        Rule(
            "The number of observations that the bootstrap test supposes behind the reference; "
            "blank for the rows of Observations, or else 100 (more for over 50 variables).",
            "whole",
            low=4,
            high=1_000_000,
        ),
    )
    resamples: int = declare_option(
        2_000,
        Rule("How many samples the bootstrap test draws.", "whole", low=100, high=100_000),
    )


class DependenceSettings(CommonSettings, total=False):
    """The keyword form of `DependenceOptions`."""

    method: Method | None
    cutoff: float | None
    sample_size: int | None
    resamples: int | None
