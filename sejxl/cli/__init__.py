"""The command line. Each command imports what it needs when it runs, so that help is quick."""

import gc
import sys
from typing import Annotated

import typer

from sejxl.cli import addin, analyse, assign, elicit, report, sample
from sejxl.cli.terminal import print_message
from sejxl.core.errors import SejError
from sejxl.core.version import VERSION

app = typer.Typer(
    help="Structured expert judgement: from workbooks of experts' answers to results.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(analyse.app)
app.add_typer(assign.app)
app.add_typer(elicit.app)
app.add_typer(report.app)
app.add_typer(sample.app)
app.add_typer(addin.app, name="addin")


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"sejxl {VERSION}")
        raise typer.Exit


@app.callback()
def _define_options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Imports create many long-lived objects, which frequent collections would only rescan.
    gc.set_threshold(100_000)
    # An id in another script must not stop a report that goes to a file or a pipe.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="sejxl")
    except SejError as error:
        print_message(str(error))
        sys.exit(1)
    finally:
        gc.freeze()  # skips the collection at exit
