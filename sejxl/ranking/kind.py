"""The study kind `review`."""

from sejxl.ranking.functions import assignment, scoring
from sejxl.ranking.numerics.review import rename_reviewers
from sejxl.ranking.operations import OPERATIONS
from sejxl.ranking.options import RankingOptions
from sejxl.ranking.report.builder import build_report
from sejxl.ranking.tables.headers import EXCLUSION_WORDS
from sejxl.ranking.tables.reader import collect_warnings, describe_contents, read_review
from sejxl.ranking.tables.specs import TABLES
from sejxl.ranking.template.builder import build_template
from sejxl.study.declaration import collect_functions
from sejxl.study.kind import StudyKind

KIND = StudyKind(
    name="review",
    title="Ranking proposals",
    description="a review",
    tables=TABLES,
    options_type=RankingOptions,
    functions=collect_functions(assignment, scoring),
    read=read_review,
    build_report=build_report,
    build_template=build_template,
    operations=OPERATIONS,
    collect_warnings=collect_warnings,
    describe_contents=describe_contents,
    exclusion_words=tuple(sorted({"removed"}.union(*EXCLUSION_WORDS.values()))),
    rename_people=rename_reviewers,
)
