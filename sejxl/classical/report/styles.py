"""The wording of an elicitation's columns for readers, and the literature that a report cites."""

from sejxl.classical.functions.sentences import METHOD_NAMES
from sejxl.output.report import ColumnStyle

_SHARED = ColumnStyle(number_format="shared")
_SCORES = {"calibration": "", "information": "shared", "combined": ""}

STYLES = {
    **dict.fromkeys(("information", "overconfidence", "location_bias", "discrepancy"), _SHARED),
    **dict.fromkeys(("shift", "correlation"), _SHARED),
    "method": ColumnStyle(labels={x: y[0].upper() + y[1:] for x, y in METHOD_NAMES.items()}),
    "cutoff": ColumnStyle("Cut-off"),
    "information_all": ColumnStyle("Information on all items", "shared"),
    "combined": ColumnStyle("Combined score"),
    "weight": ColumnStyle(number_format="0.0%"),
    "percentile": ColumnStyle(number_format="0.0%"),
    "confidence": ColumnStyle(number_format="0%"),
    "p_value": ColumnStyle("p-value"),
    "training": ColumnStyle("Seeds fitted on"),
    "pw_wins": ColumnStyle("Splits won by weighting", "0%"),
    "skipped": ColumnStyle("Splits skipped"),
    **{
        f"{prefix}_{score}": ColumnStyle(f"{pool}: {score}", number_format)
        for prefix, pool in (("pw", "Weighted"), ("ew", "Equal"))
        for score, number_format in _SCORES.items()
    },
    "ks": ColumnStyle("KS test"),
    "cvm": ColumnStyle("CvM test"),
    "ad": ColumnStyle("AD test"),
    "crps": ColumnStyle("CRPS test"),
}

COOKE = (
    "Cooke, R. M. (1991). Experts in Uncertainty: Opinion and Subjective Probability in Science. "
    "Oxford University Press."
)
COLSON_AND_COOKE = (
    "Colson, A. R. and Cooke, R. M. (2017). Cross validation for the classical model of structured "
    "expert judgment. Reliability Engineering & System Safety 163, 109–120."
)
MARTI = (
    "Marti, D., Mazzuchi, T. A. and Cooke, R. M. (2021). Are performance weights beneficial? "
    "Investigating the Random Expert Hypothesis. In Expert Judgement in Risk and Decision "
    "Analysis, 53–82. Springer."
)
LINEAR_POOL = "Stone, M. (1961). The opinion pool. Annals of Mathematical Statistics 32, 1339–1342."
METHOD_REFERENCES = {
    "erf": "Flandoli, F., Giorgi, E., Aspinall, W. P. and Neri, A. (2011). Comparison of a new "
    "expert elicitation model with the Classical Model, equal weights and single experts, using a "
    "cross-validation technique. Reliability Engineering & System Safety 96, 1292–1310.",
    "quantile_mean": "Lichtendahl, K. C., Grushka-Cockayne, Y. and Winkler, R. L. (2013). Is it "
    "better to average probabilities or quantiles? Management Science 59, 1594–1611.",
}
