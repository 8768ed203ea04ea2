"""Write generated documents without replacing an input, an edit, or another source's results."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sejxl.core.errors import Problems
from sejxl.io.atomic import write_atomically
from sejxl.study.provenance import (
    OUTDATED_SUFFIX,
    RESULTS_SUFFIX,
    is_generated_workbook,
    is_unedited,
    read_source_key,
)
from sejxl.workflow.file_names import iter_stems, normalise_file_name


class OutputDirectory:
    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        self.path, resolved = path, path.resolve()
        # An input may be a link, or the target of one.
        paths = (y for x in inputs for y in (x.resolve(), x.parent.resolve() / x.name))
        self._reserved = {normalise_file_name(x.name) for x in paths if x.parent == resolved}
        self._existing = {normalise_file_name(x.name): x for x in sorted(path.glob("*"))}
        self._earlier_results: dict[str, list[tuple[Path, str]]] = {}
        for name, file in self._existing.items():
            if name.endswith(RESULTS_SUFFIX) and (key := read_source_key(file)):
                self._earlier_results.setdefault(key.partition("-")[0], []).append((file, key))

    def write_document(
        self, name: str, suffix: str, content: bytes, source_keys: Sequence[str], notices: Problems
    ) -> Path:
        """Use the first name that is free, or holds an unedited document of `source_keys`."""
        kept = None
        for stem in iter_stems(name):
            path = self.path / f"{stem}{suffix}"
            if (key := normalise_file_name(path.name)) in self._reserved:
                continue
            if (existing := self._existing.get(key)) is None or any(
                is_unedited(existing, source_key) for source_key in source_keys
            ):
                break
            kept = kept or existing
        write_atomically(path := existing or path, content)
        self._reserved.add(key)
        if kept:
            notices.add_warning(
                "",
                f"{kept} was edited or has another source, so it is kept. The new version is "
                f"{path}.",
            )
        return path

    def retire_results(self, file_key: str, current_keys: set[str], notices: Problems) -> None:
        """Rename the earlier results of a source file that this run has not replaced.

        An edited workbook of a study that still runs stays: the user may have links to it.
        """
        for path, key in self._earlier_results.pop(file_key.partition("-")[0], []):
            if normalise_file_name(path.name) in self._reserved or (
                key in current_keys and not is_unedited(path, key)
            ):
                continue
            self._rename_outdated(path, notices)

    def retire_unkeyed_results(self, name: str, notices: Problems) -> None:
        """Rename a failed study's results from a version that recorded no source."""
        key = normalise_file_name(next(iter_stems(name)) + RESULTS_SUFFIX)
        path = None if key in self._reserved else self._existing.get(key)
        if path and is_generated_workbook(path) and not read_source_key(path):
            self._rename_outdated(path, notices)

    def _rename_outdated(self, path: Path, notices: Problems) -> None:
        stems = iter_stems(path.name[: -len(RESULTS_SUFFIX)])
        targets = (path.with_name(f"{stem}{OUTDATED_SUFFIX}") for stem in stems)
        target = next(x for x in targets if not x.exists())
        try:
            path.rename(target)
        except OSError as error:
            outcome = f"could not be renamed ({error.strerror}); do not use it"
        else:
            outcome = f"was renamed to {target.name}"
            del self._existing[normalise_file_name(path.name)]
        notices.add_warning("", f"the earlier result {path} is out of date, and {outcome}.")
