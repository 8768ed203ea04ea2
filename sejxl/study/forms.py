"""The parts that the forms of every study kind share: the hidden sheet, replies and styles."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

from sejxl.core.errors import FileError, Problem, Problems
from sejxl.io.cells import to_text
from sejxl.io.grid import Grid
from sejxl.io.sheets import open_sheets
from sejxl.output.book import RULE, Book
from sejxl.study.model import Study
from sejxl.tables.ids import normalise_id

T = TypeVar("T")

METADATA_SHEET = "sejxl form"
FORMAT_VERSION = 2
TEXT_STYLE = {
    "align": "left",
    "valign": "top",
    "text_wrap": True,
    "bottom": 1,
    "bottom_color": RULE,
}
ENTRY_STYLE = {"locked": False, "bg_color": "#FFF9E5", "border": 1, "border_color": "#BFBFBF"}


class NotAFormError(FileError):
    """The file is readable, but has no metadata sheet."""


@dataclass(frozen=True, kw_only=True)
class FormOptions:
    """The options of `make_forms`; each kind declares which it supports."""

    second_round: bool = False
    as_listed: bool = False
    ask: Literal["seeds", "targets", "all"] | None = None
    allow_leaks: bool = False


@dataclass(frozen=True)
class Form:
    """One recipient's form. `metadata` rows start with a key, and go on the hidden sheet."""

    recipient: str
    write_sheets: Callable[[Book], None]
    metadata: Sequence[Sequence[object]] = ()
    file_suffix: str = ""  # between the recipient's id and ".xlsx"


@dataclass(frozen=True)
class ReturnedForm:
    """A form as read. `metadata` has the rows of each key, as texts without trailing blanks."""

    path: Path
    study_name: str
    recipient: str
    kind_name: str  # empty in format 1
    metadata: Mapping[str, list[list[str]]]
    sheets: Mapping[str, Grid]  # all but the metadata sheet


@dataclass(frozen=True)
class Reply(Generic[T]):
    """A returned form's entries. Two replies of one recipient and `part` must have equal ones."""

    form: ReturnedForm
    entries: Sequence[T]
    problems: Sequence[Problem] = ()
    part: str = ""
    is_blank_valid: bool = False  # whether a form without entries still counts as a reply


class Collector(Protocol[T]):
    """Merges replies into the `StudyExport` for which it was created."""

    def list_recipients(self) -> Mapping[str, str]:
        """Return the name ("" if none) of each person whose form is expected, by id."""

    def has_entries(self, recipient: str) -> bool:
        """Return whether the study already has this person's entries."""

    def read_reply(self, form: ReturnedForm) -> Reply[T]:
        """Raise SejError if the form is unusable as a whole."""

    def merge_replies(self, replies: Sequence[Reply[T]], problems: Problems) -> None:
        """Update the export's tables, and set their `origins` to the forms' cells."""


def build_form_workbook(
    form: Form, title: str, study_name: str, kind_name: str, role: str
) -> bytes:
    book = Book(title)
    form.write_sheets(book)
    sheet = book.add_sheet(METADATA_SHEET)
    rows: list[Sequence[object]] = [
        [METADATA_SHEET, FORMAT_VERSION],
        ["study", study_name],
        [role, form.recipient],
        ["kind", kind_name],
        *form.metadata,
    ]
    for row, cells in enumerate(rows):
        for column, value in enumerate(cells):
            book.write_cell(sheet, row, column, value)
    sheet.protect()
    sheet.very_hidden()
    return book.to_bytes()


def read_form(path: Path) -> ReturnedForm:
    with open_sheets(path) as sheets:
        if METADATA_SHEET not in sheets.load:
            raise NotAFormError(
                "this is not a form from sejxl forms. If entries were copied into it, paste them "
                "into the original form."
            )
        grids = {name: load() for name, load in sheets.load.items()}
    rows = [row for row in grids.pop(METADATA_SHEET).rows if row]
    metadata = index_metadata(rows)
    with translate_metadata_errors():
        if (version := float(metadata.pop(METADATA_SHEET)[0][0])) > FORMAT_VERSION:
            raise FileError(f"this form has format {version:g}, and needs a newer sejxl.")
        study_name, recipient = metadata.pop("study")[0][0], metadata.pop(to_text(rows[2][0]))[0][0]
        kind_name = metadata.pop("kind", [[""]])[0][0]
    return ReturnedForm(path, study_name, normalise_id(recipient), kind_name, metadata, grids)


def index_metadata(rows: Sequence[Sequence[object]]) -> dict[str, list[list[str]]]:
    metadata: dict[str, list[list[str]]] = {}
    for key, *texts in (map(to_text, row) for row in rows):
        while texts and not texts[-1]:
            texts.pop()
        metadata.setdefault(key, []).append(texts)
    return metadata


@contextmanager
def translate_metadata_errors() -> Iterator[None]:
    """Report a missing or malformed metadata row as a FileError."""
    try:
        yield
    except (LookupError, ValueError) as error:
        raise FileError(f'the hidden sheet "{METADATA_SHEET}" has been altered.') from error


def get_title(study: Study) -> str:
    return str(study.settings.title or study.name)


def write_instructions(
    book: Book, study: Study, recipient_name: str, parts: Sequence[tuple[str, Sequence[str]]]
) -> None:
    """Write a form's first sheet: the study's title and introduction, `parts`, and how to reply."""
    settings = study.settings
    opening = [
        *filter(None, [settings.introduction]),
        f"This form is for {recipient_name} alone; please do not pass it on.",
        *([f"Deadline: {settings.deadline}"] if settings.deadline else []),
        *([f"Contact: {settings.contact}"] if settings.contact else []),
    ]
    closing = (
        "Save the workbook and send it back; its name does not matter. If a bar says Protected "
        "View, choose Enable Editing. There are no macros."
    )
    sections = [("", opening), *parts, ("Sending it back", [closing])]
    book.write_page("Instructions", get_title(study), sections).protect()
