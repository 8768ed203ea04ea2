"""The study kind `elicitation`."""

from sejxl.classical.formats.anduryl import read_anduryl
from sejxl.classical.formats.elicipy import is_elicipy_directory, read_elicipy
from sejxl.classical.formats.excalibur import find_answers_file, read_excalibur
from sejxl.classical.functions import decision_maker, distributions, protocols, validation
from sejxl.classical.operations import OPERATIONS
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.report.builder import build_report
from sejxl.classical.report.meta_analysis import summarise_studies
from sejxl.classical.tables.plausibility import collect_warnings
from sejxl.classical.tables.reader import describe_contents, read_elicitation, rename_experts
from sejxl.classical.tables.specs import TABLES
from sejxl.classical.template.builder import build_template
from sejxl.study.declaration import collect_functions
from sejxl.study.kind import FileFormat, StudyKind
from sejxl.study.model import Study


def _list_inert_tables(study: Study) -> list[str]:
    if "Answers" not in study.tables or study.collect_problems(read_elicitation).has_errors:
        return []
    elicitation = study.read_validated(read_elicitation)
    is_inert = elicitation.included.all() and study.settings.method != "user"
    return ["Experts"] if is_inert else []


KIND = StudyKind(
    name="elicitation",
    title="Elicited quantiles",
    description="an elicitation",
    tables=TABLES,
    options_type=ClassicalOptions,
    functions=collect_functions(decision_maker, distributions, validation, protocols),
    read=read_elicitation,
    build_report=build_report,
    build_template=build_template,
    operations=OPERATIONS,
    collect_warnings=collect_warnings,
    describe_contents=describe_contents,
    rename_people=rename_experts,
    file_formats=(
        FileFormat((".dtt", ".rls"), read_excalibur, find_answers_file),
        FileFormat((".json",), read_anduryl),
        FileFormat((), read_elicipy, is_study_directory=is_elicipy_directory),
    ),
    list_inert_tables=_list_inert_tables,
    summarise_studies=summarise_studies,
)
