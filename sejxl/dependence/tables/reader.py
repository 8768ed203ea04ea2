"""Combine Arcs, Matrices, Reference and Observations into a validated panel of matrices."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sejxl.classical.tables.experts import read_experts
from sejxl.classical.tables.reader import read_elicitation
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.core.limits import RESULT_CELLS, check_limit
from sejxl.dependence.numerics.matrix import Correlations
from sejxl.dependence.numerics.panel import Matrices, MatrixPanel
from sejxl.dependence.tables import specs
from sejxl.dependence.tables.arcs import Questionnaire, validate_arcs
from sejxl.dependence.tables.columns import MODELS
from sejxl.dependence.tables.estimates import Estimate, require_correlations
from sejxl.dependence.tables.matrices import validate_matrices
from sejxl.dependence.tables.observations import validate_observations
from sejxl.io.cells import suggest_name
from sejxl.io.grid import Grid
from sejxl.study.model import Study
from sejxl.tables.context import ReadContext
from sejxl.tables.ids import read_ids
from sejxl.tables.layout import read_table
from sejxl.tables.mapping import IGNORE, describe_mapping
from sejxl.tables.model import Table

# The table behind the `targets` argument: every model in it is a target model.
TARGETS = "Targets"


@dataclass(frozen=True, eq=False)
class Dependence:
    """A validated dependence study, and the complete networks of its included experts."""

    panel: MatrixPanel
    questionnaires: Sequence[Questionnaire]

    def rename_experts(self, get_code: Callable[[str], str]) -> "Dependence":
        networks = [replace(x, expert=x.expert and get_code(x.expert)) for x in self.questionnaires]
        return Dependence(self.panel.rename_experts(get_code), networks)


def validate_estimates(table: Table | None, problems: Problems) -> Sequence[Estimate]:
    if table is None:
        return []
    if "child" in table and "names" in table:
        raise InputError.from_location(table.source, "one table cannot hold arcs and matrices.")
    return (validate_arcs if "child" in table else validate_matrices)(table, problems)


def read_single_matrix(grid: Grid) -> Correlations:
    """Return the one matrix, or the matrix of the one network, in a grid."""
    context = ReadContext()
    table = read_table(specs.MATRICES, [grid], context)
    return _require_single(table, validate_estimates(table, context.problems))


def describe_mismatch(actual: Sequence[str], expected: Sequence[str], other: str) -> str | None:
    """Return how the variables `actual` differ from those of `other`, if they do."""
    actual_keys, expected_keys = ({name.casefold() for name in x} for x in (actual, expected))
    extra = [name for name in actual if name.casefold() not in expected_keys]
    missing = [name for name in expected if name.casefold() not in actual_keys]
    parts = [f"{verb} {format_list(x)}" for verb, x in (("has", extra), ("lacks", missing)) if x]
    hint = suggest_name(extra[0], missing) if extra else ""
    message = f"the variables do not match those of {other}: this one {' but '.join(parts)}.{hint}"
    return message if parts else None


def read_estimates(study: Study, problems: Problems) -> list[Estimate]:
    """Return every network and matrix of a study, complete or not."""
    tables = [study.get_table(name, problems) for name in ("Arcs", "Matrices")]
    estimates = [x for table in tables for x in validate_estimates(table, problems)]
    if TARGETS in study.tables:
        table = read_table(specs.ARCS, study.tables[TARGETS], study.create_context())
        targets = validate_estimates(table, problems)
        marked = [estimate for estimate in targets if estimate.model == "target"]
        estimates = [estimate for estimate in estimates if estimate.model == "seed"]
        estimates += marked or [replace(estimate, model="target") for estimate in targets]
    return estimates


def read_dependence(study: Study, problems: Problems) -> Dependence:
    problems += study.collect_problems(read_estimates)
    estimates = study.read_validated(read_estimates)
    names = [estimate.expert for estimate in estimates]
    is_any_named = any(names)
    if "Answers" in study.tables:
        # Experts may also list people who only gave quantiles.
        names += study.read_validated(read_elicitation).everyone.experts
    ids = read_ids(names)
    experts = read_experts(study, ids, problems)

    selected: dict[str, dict[str, Estimate]] = {model: {} for model in MODELS}
    for code, estimate in sorted(
        zip(ids.codes.tolist(), estimates, strict=False), key=lambda x: x[0]
    ):
        if code >= 0 and not experts.included[code]:
            continue
        problems += estimate.errors
        if code < 0 and is_any_named:
            problems.add_error(estimate.location, _describe_missing_expert(study, estimate))
        elif estimate.correlations:
            first = selected[estimate.model].setdefault([*experts.ids, ""][code], estimate)
            if first is not estimate:
                problems.add_error(estimate.location, f"this model is also at {first.location}.")
        elif not estimate.is_started:
            problems.add_warning(estimate.location, "this model has no answers, and is left out.")
    if not problems.has_errors and not any(selected.values()):
        if ids.names and not experts.included.any():
            raise InputError.from_location("Experts", "every expert is switched off.")
        raise InputError.from_location("Arcs", "there are no answers yet.")
    problems.raise_errors()

    reference, observation_count = _read_reference(study, list(selected["seed"].values()), problems)
    models = {
        model: _stack_matrices(by_expert, reference if model == "seed" else None, problems)
        for model, by_expert in selected.items()
        if by_expert
    }
    for model, other in (("seed", "target"), ("target", "seed")):
        if selected[model] and (absent := [x for x in selected[other] if x not in selected[model]]):
            effect = "no d-calibration" if model == "seed" else "no part in its pool"
            problems.add_warning(
                f"Expert {format_list(absent)}", f"no {model} model, and so {effect}."
            )
    weights = dict(zip(experts.ids, experts.weights.tolist(), strict=True))
    questionnaires = [
        replace(estimate, expert=name)
        for by_expert in selected.values()
        for name, estimate in by_expert.items()
        if isinstance(estimate, Questionnaire)
    ]
    return Dependence(MatrixPanel(models, reference, observation_count, weights), questionnaires)


def _describe_missing_expert(study: Study, estimate: Estimate) -> str:
    sheet = estimate.location.rpartition("!")[0]
    remedy = f" To leave its sheet out, add {describe_mapping({sheet: IGNORE})}." if sheet else ""
    return f"this model has no expert, and the others do.{remedy}"


def _require_single(table: Table, estimates: Sequence[Estimate]) -> Correlations:
    if len(estimates) != 1:
        raise InputError.from_location(
            table.source, f"one matrix is needed here, not {len(estimates)}."
        )
    return require_correlations(estimates)[0]


def _stack_matrices(
    by_expert: dict[str, Estimate], reference: Correlations | None, problems: Problems
) -> Matrices:
    matrices = require_correlations(list(by_expert.values()))
    variables = reference.variables if reference else _find_common_variables(matrices)
    check_limit(RESULT_CELLS, len(matrices) * len(variables) ** 2, "correlations in a panel")
    other = "the reference" if reference else "the other experts"
    for estimate, matrix in zip(by_expert.values(), matrices, strict=True):
        if message := describe_mismatch(matrix.variables, variables, other):
            problems.add_error(estimate.location, message)
    problems.raise_errors()
    ranks = np.array([matrix.select_variables(variables) for matrix in matrices])
    return Matrices(tuple(by_expert), variables, ranks)


def _find_common_variables(matrices: Sequence[Correlations]) -> tuple[str, ...]:
    """Return the variables that most experts have, so that a mismatch names the outlier."""
    sets = [frozenset(map(str.casefold, matrix.variables)) for matrix in matrices]
    return matrices[sets.index(Counter(sets).most_common(1)[0][0])].variables


def _read_reference(
    study: Study, seeds: Sequence[Estimate], problems: Problems
) -> tuple[Correlations | None, int | None]:
    """Return the seed model's true dependence, and the number of observations behind it."""
    results: list[tuple[Correlations, int | None]] = []
    for name in ("Reference", "Observations") if seeds else ():
        if not (table := study.get_table(name, problems)):
            continue
        if "model" not in table:
            variables = _find_common_variables(require_correlations(seeds))
            results.append(validate_observations(table, variables, problems))
        elif (estimates := validate_estimates(table, problems)) and any(
            x.is_started for x in estimates
        ):
            results.append((_require_single(table, estimates), None))
    if len(results) > 1:
        problems.add_error("Observations", "give either Reference or Observations, not both.")
    problems.raise_errors()
    return results[0] if results else (None, None)
