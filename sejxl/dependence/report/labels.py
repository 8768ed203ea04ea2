"""The words that a report's readers see in place of column names and keywords."""

from itertools import permutations

from sejxl.output.report import ColumnStyle

QUESTION_NAMES = {
    "conditional": "conditional rank correlations",
    "rank": "rank correlations",
    "cpe": "conditional probabilities",
    "rrc": "ratios of rank correlations",
}
SHORT_QUESTION_NAMES = {
    "conditional": "Conditional correlations",
    "rank": "Rank correlations",
    "cpe": "Probabilities",
    "rrc": "Ratios",
}
WEIGHTING_NAMES = {
    "equal": "equal weights",
    "user": "the analyst's weights",
    "global": "performance weights",
    "global_opt": "optimised performance weights",
}
_TEST_NAMES = {
    "mean": "Mean",
    "anova": "ANOVA (F)",
    "tukey": "Tukey (difference of means)",
    "ks": "Kolmogorov-Smirnov (D)",
    "trend": "Correlation with earlier parents",
}
SCORING_REFERENCE = (
    "Morales-Nápoles, O., Hanea, A. M. and Worm, D. T. H. Experimental results about the "
    "assessments of conditional rank correlations by experts: example with air pollution estimates."
)
EXCEEDANCE_REFERENCE = (
    "Morales, O., Kurowicka, D. and Roelen, A. (2008). Eliciting conditional and unconditional "
    "rank correlations from conditional probabilities. Reliability Engineering & System Safety, "
    "93(5)."
)


_GROUP_LABELS = SHORT_QUESTION_NAMES | {
    f"{a} vs {b}": f"{x} against {y.lower()}"
    for (a, x), (b, y) in permutations(SHORT_QUESTION_NAMES.items(), 2)
}
STYLES = {
    "model": ColumnStyle(labels={"seed": "Seed", "target": "Target"}),
    "method": ColumnStyle(
        "Weighting", labels={x: y.capitalize() for x, y in WEIGHTING_NAMES.items()}
    ),
    "cutoff": ColumnStyle("Cut-off"),
    "experts": ColumnStyle("Experts with weight"),
    "d_calibration": ColumnStyle("d-calibration"),
    "weight": ColumnStyle(number_format="0%"),
    "sample_size": ColumnStyle(number_format="#,##0"),
    "critical": ColumnStyle("Largest distance that passes"),
    "p_value": ColumnStyle("p-value", "0.0000"),
    "largest_size": ColumnStyle("Largest sample size passed", "#,##0"),
    "group": ColumnStyle("Way of asking", labels=_GROUP_LABELS),
    "groups": ColumnStyle("Ways of asking", labels=_GROUP_LABELS | {"all": "All"}),
    "given": ColumnStyle("Earlier parents"),
    "conditional": ColumnStyle("Conditional rank correlation", "0.000"),
    "rank": ColumnStyle("Rank correlation", "0.000"),
    "reference": ColumnStyle("True value", "0.000"),
    "error": ColumnStyle(number_format="0.000"),
    "lower": ColumnStyle("Lowest feasible answer", "0.000"),
    "upper": ColumnStyle("Highest feasible answer", "0.000"),
    "measure": ColumnStyle(labels={"error": "Error per arc", "distance": "Distance per expert"}),
    "test": ColumnStyle(labels=_TEST_NAMES),
    "size": ColumnStyle("Values"),
}
