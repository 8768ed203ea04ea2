"""Write a report as a Word document. Import this module only to write one."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_TAB_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor
from matplotlib.figure import Figure

from sejxl.core.formatting import format_list
from sejxl.core.version import VERSION
from sejxl.output import figures
from sejxl.output.book import COLOURS, GREY
from sejxl.output.display import build_display_table
from sejxl.output.raw_xml import replace_illegal_characters
from sejxl.output.report import Report, Section
from sejxl.output.word_tables import TABLE_STYLE_XML, build_tables

# name: (points, colour, is_bold, points before, points after)
_STYLES = {
    "Normal": (10, None, False, 0, 6),
    "Title": (22, COLOURS["main"], True, 0, 4),
    "Subtitle": (11, GREY, False, 0, 10),
    "Heading 1": (16, COLOURS["main"], True, 18, 6),
    "Heading 2": (12, COLOURS["main"], True, 14, 4),
    "Caption": (8.5, COLOURS["main"], True, 10, 4),
    "List Bullet": (10, None, False, 0, 4),
    "Footer": (8.5, GREY, False, 0, 0),
    "Table Text": (8, None, False, 0, 0),
    "Figure": (10, None, False, 0, 4),
    "Bibliography": (9, None, False, 0, 4),
}


def build_word_document(report: Report) -> bytes:
    """The answer, the evidence, the methods with references, and an appendix."""
    writer = _Writer(report.title)
    sections = [section for section in report.sections if section.part != "workbook"]
    # Each finding is stated once: as an answer, or in its section, or else under Evidence.
    findings = [
        text
        for text in report.findings
        if text not in report.answers
        and not any(
            text in x.restatements or (text in x.meaning and x.part != "appendix") for x in sections
        )
    ]
    stated = [*report.answers, *findings]
    writer.add_paragraphs(report.introduction.splitlines())
    answer, evidence, appendix = (
        [x for x in sections if x.part == part] for part in ("answer", "evidence", "appendix")
    )
    writer.add_part("Results", report.answers, answer, stated)
    writer.add_part("Evidence", [] if evidence else findings, evidence, stated)
    if evidence and findings:
        writer.add_paragraphs(["Other findings"], "Heading 2")
        writer.add_paragraphs(findings, "List Bullet")
    writer.add_paragraphs(["Methods"], "Heading 1")
    writer.add_paragraphs([*report.methods, f"The results were calculated with sejxl {VERSION}."])
    if report.references:
        writer.add_paragraphs(["References"], "Heading 2")
        writer.add_paragraphs(sorted(set(report.references)), "Bibliography")
    writer.add_part("Appendix", [], appendix, stated)
    return writer.to_bytes()


class _Writer:
    def __init__(self, title: str) -> None:
        self._document: Any = docx.Document()
        self._counts = {"Table": 0, "Figure": 0}
        title, now = replace_illegal_characters(title), datetime.now(UTC)
        self._define_styles()
        properties = self._document.core_properties
        properties.title, properties.author, properties.last_modified_by = title[:255], "", ""
        properties.comments = f"Written by sejxl {VERSION}"
        properties.created = properties.modified = now
        page = self._document.sections[0]
        page.page_width, page.page_height = Mm(210), Mm(297)
        page.left_margin = page.right_margin = Mm((210 - 25.4 * figures.WIDTH_INCHES) / 2)
        page.top_margin = page.bottom_margin = Mm(20)
        page.footer_distance = Mm(10)
        footer = page.footer.paragraphs[0]
        footer.add_run(f"{title if len(title) <= 100 else title[:99] + '…'}\t")
        _add_field(footer, "PAGE", "1")
        self.add_paragraphs([title], "Title")
        today = now.astimezone()
        self.add_paragraphs([f"{today.day} {today:%B %Y}"], "Subtitle")

    def add_paragraphs(self, texts: Sequence[str], style: str = "Normal") -> None:
        for text in filter(str.strip, texts):
            self._document.add_paragraph(replace_illegal_characters(text), style)

    def add_part(
        self,
        heading: str,
        bullets: Sequence[str],
        sections: Sequence[Section],
        stated: Sequence[str],
    ) -> None:
        if bullets or sections:
            self.add_paragraphs([heading], "Heading 1")
        self.add_paragraphs(bullets, "List Bullet")
        for section in sections:
            self.add_paragraphs([section.title], "Heading 2")
            meaning = section.meaning
            for sentence in stated:
                meaning = meaning.replace(sentence, "")
            self.add_paragraphs([re.sub(" +", " ", meaning).strip()])
            self._document.paragraphs[-1].paragraph_format.keep_with_next = True
            for diagram in section.diagrams:
                self._add_figure(figures.draw_network(diagram), diagram.title)
            table = build_display_table(section, section.word_columns or section.sheet_columns)
            for caption, xml in build_tables(section, table):
                self._add_caption("Table", caption)
                self._document.element.body.sectPr.addprevious(parse_xml(xml))
            for caption, figure in _draw_figures(section):
                self._add_figure(figure, caption)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        self._document.save(buffer)
        return buffer.getvalue()

    def _add_caption(self, label: str, text: str) -> None:
        self._counts[label] += 1
        paragraph = self._document.add_paragraph(f"{label} ", "Caption")
        _add_field(paragraph, f"SEQ {label} \\* ARABIC", str(self._counts[label]))
        paragraph.add_run(f". {replace_illegal_characters(text)}")

    def _add_figure(self, figure: Figure, caption: str) -> None:
        self._add_caption("Figure", caption)
        run = self._document.add_paragraph(style="Figure").add_run()
        image = io.BytesIO(figures.encode_png(figure))
        picture = run.add_picture(image, width=Inches(figures.WIDTH_INCHES))
        picture._inline.attrib.update({"distL": "0", "distR": "0"})  # for LibreOffice
        picture._inline.docPr.set("descr", replace_illegal_characters(caption))

    def _define_styles(self) -> None:
        styles = self._document.styles
        for name, (size, colour, is_bold, before, after) in _STYLES.items():
            if name not in styles:
                styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
            style = styles[name]
            # The default template's theme fonts and spacing would override these.
            for element in style.element.xpath("w:rPr | w:pPr/w:contextualSpacing | w:pPr/w:tabs"):
                element.getparent().remove(element)
            style.font.name, style.font.size, style.font.bold = "Arial", Pt(size), is_bold or None
            if colour:
                style.font.color.rgb = RGBColor.from_string(colour[1:])
            layout = style.paragraph_format
            layout.space_before, layout.space_after = Pt(before), Pt(after)
            layout.line_spacing = 1.1 if name in ("Normal", "List Bullet") else 1
            layout.widow_control = True
        styles["Caption"].paragraph_format.keep_with_next = True
        references = styles["Bibliography"].paragraph_format
        references.left_indent, references.first_line_indent = Mm(6), Mm(-6)
        tab_stops = styles["Footer"].paragraph_format.tab_stops
        tab_stops.add_tab_stop(Inches(figures.WIDTH_INCHES), WD_TAB_ALIGNMENT.RIGHT)
        styles.element.append(parse_xml(TABLE_STYLE_XML))
        styles.element.xpath("w:docDefaults//w:lang")[0].set(qn("w:val"), "en-GB")
        settings = self._document.settings.element
        for element in settings.xpath("w:zoom"):
            element.set(qn("w:percent"), "100")
        for element in settings.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
            element.set(qn("w:val"), "15")


def _draw_figures(section: Section) -> Iterator[tuple[str, Figure]]:
    charts = section.charts
    if section.has_panels and len(charts) > 1:
        for panels, figure in figures.draw_chart_grids(charts):
            names = (chart.title.partition(": ")[0][:40] for chart in panels)
            yield f"{section.title}: {format_list(names)}", figure
    else:
        yield from ((x.title, figures.draw_chart(x, has_title=False)) for x in charts)


def _add_field(paragraph: Any, instruction: str, value: str) -> None:
    begin, separate, end = (
        f'<w:fldChar w:fldCharType="{x}"/>' for x in ("begin", "separate", "end")
    )
    code = f'<w:instrText xml:space="preserve"> {instruction} </w:instrText>'
    for content in (begin, code, separate, f"<w:t>{value}</w:t>", end):
        paragraph._p.append(parse_xml(f"<w:r {nsdecls('w')}>{content}</w:r>"))
