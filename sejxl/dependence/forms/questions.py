"""Each expert's questions, from the rows of the Arcs table."""

from collections.abc import Sequence
from typing import NamedTuple

from sejxl.core.errors import InputError, Problems
from sejxl.dependence.numerics.network import iter_with_earlier_parents
from sejxl.dependence.tables.arcs import Questionnaire
from sejxl.dependence.tables.reader import read_estimates
from sejxl.dependence.wording import format_question
from sejxl.io.cells import parse_boolean, to_text
from sejxl.study.export import StudyExport
from sejxl.study.model import Study


class Question(NamedTuple):
    row: int  # of the exported Arcs table
    model: str
    method: str  # what the answer is: a first parent's ratio is a rank correlation
    text: str


class Recipient(NamedTuple):
    name: str
    questions: Sequence[Question]


def list_recipients(study: Study, export: StudyExport) -> dict[str, Recipient]:
    """Return the included experts who have arcs. Arcs without an expert are put to everyone."""
    table = study.get_table("Arcs", Problems())
    if not table or "child" not in table:
        return {}
    estimates = study.read_validated(read_estimates)
    questions: dict[str, list[Question]] = {}
    for network in estimates:
        if isinstance(network, Questionnaire):
            _validate_questions(network)
            arcs = zip(network.rows, iter_with_earlier_parents(network.arcs), strict=True)
            questions.setdefault(network.expert.casefold(), []).extend(
                Question(
                    row,
                    network.model,
                    arc.method if earlier or arc.method == "cpe" else "rank",
                    format_question(arc, earlier),
                )
                for row, (arc, earlier) in arcs
            )
    roster = {to_text(x["expert"]).casefold(): x for x in export.tables["Experts"].to_records()}
    matrix_experts = {x.expert.casefold() for x in estimates if not isinstance(x, Questionnaire)}
    recipients = {}
    for expert in export.list_ids("expert"):
        record = roster.get(key := expert.casefold(), {})
        own = questions.get(key, [] if key in matrix_experts else questions.get(""))
        if own and parse_boolean(record.get("include")) is not False:
            recipients[expert] = Recipient(to_text(record.get("name")), own)
    return recipients


def _validate_questions(network: Questionnaire) -> None:
    if not network.is_well_formed:
        raise InputError(network.errors)
    if not network.expert and network.is_started:
        raise InputError.from_location(
            network.location,
            "these answers have no expert, so forms would replace them. Fill in the column "
            "expert, or clear the answers to put the questions to every expert.",
        )
