"""Export the canonical tables of a dependence study, whose questions may be still unanswered."""

from sejxl.classical.tables.export import export_experts
from sejxl.core.errors import Problems
from sejxl.dependence.tables.arcs import Questionnaire
from sejxl.dependence.tables.estimates import describe_owner
from sejxl.dependence.tables.matrices import validate_matrices
from sejxl.dependence.tables.observations import index_columns
from sejxl.dependence.tables.reader import read_estimates
from sejxl.study.export import (
    Row,
    StudyExport,
    TableData,
    export_numbers,
    export_table,
    list_distinct_ids,
)
from sejxl.study.model import Study
from sejxl.tables.model import Table


def export_tables(study: Study, export: StudyExport) -> None:
    seeds = [x for x in study.read_validated(read_estimates) if x.model == "seed"]
    for name in ("Arcs", "Matrices", "Reference", "Observations"):
        table = study.get_table(name, problems := Problems())
        problems.raise_errors()
        if not table:
            continue
        if "child" in table:
            columns = ["expert", "model", "child", "parent", "method", "answer"]
            export.tables[name] = export_table(
                table, columns + ["group"] * ("group" in table), ["answer"]
            )
        elif "names" in table:
            export.tables[name] = _export_matrices(table, 2 * (name == "Reference"), export.notes)
        else:
            names = [v for x in seeds if x.correlations for v in x.correlations.variables]
            names += [
                v for x in seeds if isinstance(x, Questionnaire) for arc in x.arcs for v in arc[:2]
            ]
            export.tables[name] = _export_observations(table, set(map(str.casefold, names)))
    if "Experts" not in export.tables:
        export_experts(study, export, ())


def _export_matrices(table: Table, start: int, notes: Problems) -> TableData:
    """Write lower triangles under one header, from the column index `start` on."""
    estimates = validate_matrices(table, Problems())
    variables = list_distinct_ids(
        v for x in estimates if x.correlations for v in x.correlations.variables
    )
    indices = {name.casefold(): index for index, name in enumerate(variables)}
    rows: list[Row] = []
    for estimate in estimates:
        if not (matrix := estimate.correlations):
            subject = describe_owner(estimate.expert, estimate.model) or table.source
            notes.add_warning(estimate.location, f"the unfinished matrix ({subject}) is left out.")
            continue
        names = sorted(matrix.variables, key=lambda name: indices[name.casefold()])
        for count, values in enumerate(matrix.select_variables(names).tolist(), 1):
            cells = dict(zip(map(str.casefold, names[:count]), values, strict=False))
            rows.append(
                [estimate.expert, estimate.model, names[count - 1], *map(cells.get, indices)][
                    start:
                ]
            )
    return TableData(
        ["expert", "model", "variable", *variables][start:], rows, id_column_start=3 - start
    )


def _export_observations(table: Table, keys: set[str]) -> TableData:
    """Keep the seed model's columns or, while that has no variables, all."""
    columns = [
        x for key, names in index_columns(table).items() if key in keys or not keys for x in names
    ]
    cells = export_numbers(table, columns) if columns else {}
    data = TableData.from_columns({name.partition(" ")[2]: x for name, x in cells.items()})
    data.id_column_start = 0
    return data
