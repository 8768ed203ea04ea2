"""The study kind `dependence`."""

from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_count, format_list
from sejxl.dependence.functions import comparison, dcalibration, networks, sampling
from sejxl.dependence.numerics.panel import WEIGHTING_METHODS
from sejxl.dependence.operations import OPERATIONS
from sejxl.dependence.options import DependenceOptions
from sejxl.dependence.report.builder import build_report
from sejxl.dependence.tables.reader import Dependence, read_dependence
from sejxl.dependence.tables.specs import TABLES
from sejxl.dependence.template.builder import build_template
from sejxl.study.declaration import collect_functions
from sejxl.study.kind import StudyKind
from sejxl.study.model import Study


def _describe_contents(study: Study) -> str:
    panel = study.read_validated(read_dependence).panel
    parts = [format_count(len(panel.experts), "expert")]
    parts += [f"a {x} model of {len(y.variables)} variables" for x, y in panel.models.items()]
    return format_list(parts + [f"{x:,} observations" for x in [panel.observations] if x])


def _check_settings(study: Study) -> Problems:
    """Report the settings that the tables cannot satisfy."""
    panel, options = (
        study.read_validated(read_dependence).panel,
        study.get_options(DependenceOptions),
    )
    method, problems = panel.get_effective_method(options), Problems()
    if options.method not in WEIGHTING_METHODS:
        text = f"{options.method} scores quantiles only, so the matrices are pooled with {method}."
        problems.add_warning("method", text)
    elif method != WEIGHTING_METHODS[options.method] and len(panel.experts) > 1:
        text = "without a seed model and its reference, the matrices can only be pooled equally."
        problems.add_warning("Reference", text)
    try:
        for model in panel.models:
            panel.compute_weighting(model, method, options.cutoff)
        if panel.can_be_scored:
            panel.get_sample_size(options)
    except InputError as error:
        problems += error.problems
    return problems


KIND = StudyKind(
    name="dependence",
    title="Dependence",
    description="a dependence study",
    tables=TABLES,
    options_type=DependenceOptions,
    functions=collect_functions(sampling, networks, dcalibration, comparison),
    read=read_dependence,
    build_report=build_report,
    build_template=build_template,
    operations=OPERATIONS,
    collect_warnings=_check_settings,
    describe_contents=_describe_contents,
    rename_people=Dependence.rename_experts,
)
