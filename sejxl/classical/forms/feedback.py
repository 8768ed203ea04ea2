"""Choose what each expert's feedback shows; it identifies no other expert."""

from dataclasses import replace
from functools import partial

import numpy as np

from sejxl.classical.forms.feedback_writer import Feedback, Line, Score, build_feedback_workbook
from sejxl.classical.forms.questions import Question, list_questions
from sejxl.classical.forms.rounds import (
    MIN_GROUP_SIZE,
    compute_group_answers,
    create_redactor,
    index_history,
)
from sejxl.classical.numerics.model import Model
from sejxl.classical.options import ClassicalOptions
from sejxl.classical.tables.experts import read_invited_experts
from sejxl.classical.tables.export import list_value_columns
from sejxl.classical.tables.reader import read_elicitation
from sejxl.core.errors import Problems
from sejxl.study.export import StudyExport
from sejxl.study.forms import get_title
from sejxl.study.model import Study
from sejxl.study.operations import Document
from sejxl.study.redaction import describe_redaction


def build_feedback(study: Study, export: StudyExport, problems: Problems) -> list[Document]:
    elicitation = study.read_validated(read_elicitation)
    panel, raw_answers = elicitation.panel, elicitation.everyone.answers[elicitation.included]
    model = Model(panel, study.get_options(ClassicalOptions))
    groups, history = compute_group_answers(export), index_history(export)
    named_columns = [name for name in list_value_columns(export) if not name.endswith("%")]
    indices = {item.casefold(): index for index, item in enumerate(panel.items)}
    questions = [x for x in list_questions(study, export) if x.item.id.casefold() in indices]
    redactor = create_redactor(export)

    def build_line(question: Question, expert_index: int) -> Line:
        item, key = question.item, question.item.id.casefold()
        index = indices[key]
        number, label, wording, unit = map(
            redactor.redact_text, (question.key, item.label, question.wording, item.unit)
        )
        line = Line(
            number,
            label,
            wording,
            unit,
            realisation=panel.realisations[index].item(),
            group=groups[key].pooled if key in groups else (),
        )
        if not panel.answered[expert_index, index]:
            return line
        records = history[panel.experts[expert_index].casefold(), key]
        return replace(
            line,
            typed={name: records[0 if item.is_seed else -1][name] for name in named_columns},
            answer=raw_answers[expert_index, index].tolist(),
            bin=int(model.distributions.bins[index, expert_index]),
            position=float(model.distributions.positions[index, expert_index]),
        )

    scores, weights, group_score = (
        model.expert_scores,
        _compute_weights(model),
        _compute_group_score(model),
    )
    names = {expert.casefold(): name for expert, name in read_invited_experts(study).items()}
    documents = []
    for index, expert in enumerate(panel.experts):
        score = Score(scores.calibration[index].item(), scores.information[index].item())
        feedback = Feedback(
            redactor.redact_text(get_title(study)),
            names.get(expert.casefold()) or expert,
            panel.levels.tolist(),
            [build_line(question, index) for question in questions],
            score if model.seeds_answered[index] else None,
            group_score,
            weights[index],
        )
        documents.append(Document(expert, partial(build_feedback_workbook, feedback)))
    for change in redactor.changes.items():
        problems.add_warning("", describe_redaction(*change))
    if len(panel.experts) < MIN_GROUP_SIZE:
        problems.add_warning(
            "",
            f"with fewer than {MIN_GROUP_SIZE} experts, the group's answers and the weights would "
            "disclose the others', and are left out.",
        )
    return documents


def _is_anonymous_group(model: Model) -> bool:
    return int(np.count_nonzero(model.seeds_answered)) >= MIN_GROUP_SIZE


def _compute_weights(model: Model) -> list[float | None]:
    """Each expert's share of the weight, averaged over the items where it varies."""
    method = model.options.method
    if not _is_anonymous_group(model) or model.get_method_error(method):
        return [None] * len(model.panel.experts)
    return model.compute_mean_weights(method).tolist()


def _compute_group_score(model: Model) -> Score | None:
    """The scores of equal weights. A pool by performance can be one expert, and is never shown."""
    if not _is_anonymous_group(model):
        return None
    scores = model.score_methods(("equal",))
    return Score(scores.calibration.item(), scores.information.item())
