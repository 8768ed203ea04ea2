"""Choose what each expert's form shows."""

from dataclasses import replace
from functools import partial

from sejxl.classical.forms.form_writer import Entry, FormContent, list_metadata, write_form_sheets
from sejxl.classical.forms.leaks import report_realisations, warn_of_hints
from sejxl.classical.forms.questions import (
    Question,
    has_two_blocks,
    list_mentioned_items,
    list_questions,
)
from sejxl.classical.forms.replies import resolve_percent_sign
from sejxl.classical.forms.rounds import (
    MIN_GROUP_SIZE,
    GroupAnswer,
    compute_group_answers,
    create_redactor,
    get_last_round,
    index_history,
    list_shared_reasoning,
)
from sejxl.classical.tables.experts import read_invited_experts
from sejxl.classical.tables.export import list_value_columns
from sejxl.core.errors import InputError, Problems
from sejxl.core.formatting import format_list
from sejxl.study.export import StudyExport
from sejxl.study.forms import Form, FormOptions, get_title
from sejxl.study.model import Study
from sejxl.tables.levels import format_level


def build_forms(
    study: Study, export: StudyExport, options: FormOptions, problems: Problems
) -> list[Form]:
    all_questions = list_questions(study, export, as_listed=options.as_listed)
    experts, columns = read_invited_experts(study), list_value_columns(export)
    ask = options.ask or ("targets" if options.second_round else "all")
    questions = [
        x for x in all_questions if ask in ("all", "seeds" if x.item.is_seed else "targets")
    ]
    if not questions:
        raise InputError.from_location("Items", f"the study has no {ask} to ask.")
    round_number = get_last_round(export) + 1 if options.second_round else 1
    if options.second_round and round_number == 1:
        raise InputError.from_location(
            "Answers",
            "a second round needs the answers of the first. Use the workbook that sejxl collect "
            "wrote.",
        )
    preface = f"{get_title(study)}\n{study.settings.introduction or ''}"
    report_realisations(
        questions, [x.item for x in all_questions], preface, options.allow_leaks, problems
    )
    problems.raise_errors()
    warn_of_hints(questions, [*experts, *experts.values()], problems)
    if round_number == 1 and not options.as_listed:
        _report_order(questions, export, problems)
    blank_entries = [Entry(x, _describe_links(x, questions)) for x in questions]
    entries = dict.fromkeys(experts, blank_entries)
    if options.second_round:
        entries = _add_earlier_round(blank_entries, list(experts), study, export, problems)
    names = {1: "", 2: " - second round"}
    suffix = names.get(round_number, f" - round {round_number}") + f" - {ask}" * (
        options.ask in ("seeds", "targets")
    )
    contents = {
        expert: FormContent(name or expert, columns, entries[expert], round_number, ask)
        for expert, name in experts.items()
    }
    return [
        Form(expert, partial(write_form_sheets, study, content), list_metadata(content), suffix)
        for expert, content in contents.items()
    ]


def _report_order(questions: list[Question], export: StudyExport, problems: Problems) -> None:
    items = [question.item for question in questions]
    ids = [item.id for item in items]
    if len(items) > 2 and has_two_blocks(items):
        problems.add_warning(
            "Items",
            "seeds and targets stand in two blocks on the forms, which may show which is which. "
            "To prevent that, list them in a mixed order.",
        )
    elif ids != list(filter({*ids}.__contains__, export.list_ids("item"))):
        problems.add_warning(
            "",
            "the questions are reordered: seeds and targets are mixed, and linked questions stay "
            "together. A column section on Items states the links; --as-listed keeps your order.",
        )


def _describe_links(question: Question, questions: list[Question]) -> str:
    """Relate the ids in a question's text, and its branches, to the numbers on the form."""
    item, keys = question.item, {x.item.id: x.key for x in questions}
    mentioned = list_mentioned_items(item, [x.item for x in questions])
    references = [f"{x.id} is No. {keys[x.id]}" for x in mentioned if keys[x.id] != x.id]
    sentences = [f"{format_list(references)}."] if references else []
    if item.branch:
        branches = [x.key for x in questions if x.item.branch == item.branch]
        sentences.append(
            f"The true values of No. {format_list(branches, len(branches))} add up to "
            f"{item.branch[1]:.15g}."
        )
    return " ".join(sentences)


def _add_earlier_round(
    entries: list[Entry], experts: list[str], study: Study, export: StudyExport, problems: Problems
) -> dict[str, list[Entry]]:
    history, groups = index_history(export), compute_group_answers(export)
    columns, redactor = list_value_columns(export), create_redactor(export)
    items = [entry.question.item for entry in entries]
    if small_groups := [item.id for item in items if item.id.casefold() not in groups]:
        problems.add_warning(
            "",
            f"the group's answer is not shown for {format_list(small_groups)}: with fewer than "
            f"{MIN_GROUP_SIZE} answers, it would disclose one.",
        )

    def fill_entry(entry: Entry, expert: str) -> Entry:
        item = entry.question.item
        key = item.id.casefold()
        latest = {
            x: rows[-1] for x in map(str.casefold, experts) if (rows := history.get((x, key)))
        }
        own = latest.pop(expert, {})
        entry = replace(entry, earlier=[resolve_percent_sign(own.get(x), item) for x in columns])
        if (group := groups.get(key)) is None:
            return entry
        others = [values for other, values in group.by_expert.items() if other != expert]
        return replace(
            entry,
            group=_align_group_answer(group, columns, study),
            own_range=group.by_expert.get(expert, ()),
            other_ranges=sorted(others, key=lambda values: (values[len(values) // 2], values)),
            reasoning=list_shared_reasoning(latest.values(), redactor),
        )

    return {expert: [fill_entry(x, expert.casefold()) for x in entries] for expert in experts}


def _align_group_answer(group: GroupAnswer, columns: list[str], study: Study) -> list[object]:
    values = dict(zip(map(format_level, group.levels), group.pooled, strict=True))
    if "confidence" in columns:
        values = dict(zip(("lowest", "best", "highest"), group.pooled, strict=True))
        values["confidence"] = round(100 * study.settings.interval_level, 10)
    return [values.get(name) for name in columns]
