"""Build the Windows installer on Linux: python xl/installer/build.py [OUTPUT]

Needs micromamba and makensis on PATH.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parent
PROJECT_DIRECTORY = SOURCE_DIRECTORY.parents[1]
PYTHON_VERSION = "3.13.15"
UV_VERSION = "0.14.1"
# The extension modules that are kept link to these libraries.
LIBRARIES = ("ffi-*", "libbz2", "libcrypto-*", "libexpat", "liblzma", "libmpdec-*", "libssl-*")
UNUSED_CONDA_PACKAGES = {"ca-certificates", "libsqlite", "pip", "python_abi", "tk", "tzdata", "vc"}
UNUSED_PATHS = """
    Library Scripts Tools bin conda-meta etc include libs share *.pdb DLLs/_test* DLLs/_sqlite3.*
    DLLs/_tkinter.* Lib/ensurepip Lib/idlelib Lib/sqlite3 Lib/test Lib/tkinter Lib/turtledemo
    Lib/site-packages/* Lib/**/__pycache__
"""
# xlwings' `pro` directory and its reader are not under its BSD licence.
UNUSED_PACKAGE_PATHS = """
    bin **/tests **/*.chm **/*.lib **/*.pyi *.dist-info/direct_url.json *.dist-info/uv_*.json
    adodbapi isapi pythonwin win32/Demos win32/test win32com/demos win32com/test
    sejxl/xl/installer xlwings/pro xlwings/xlwingslib*
"""


def run_command(*arguments: object) -> None:
    subprocess.run(list(map(str, arguments)), check=True, stdout=sys.stderr)


def delete_paths(directory: Path, patterns: str) -> None:
    for pattern in patterns.split():
        for path in sorted(directory.glob(pattern), reverse=True):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def create_environment(prefix: Path, *options: str) -> None:
    run_command(
        *("micromamba", "create", "--yes", "--quiet", "--always-copy", "--prefix", prefix),
        *("--override-channels", "--channel", "conda-forge", *options, f"python={PYTHON_VERSION}"),
    )


def install_packages(python: Path, directory: Path, *requirements: object) -> None:
    """Install Windows wheels. Unlike pip, uv evaluates markers for the target platform."""
    run_command(
        *(python, "-m", "uv", "pip", "install", "--quiet", "--target", directory),
        *("--python-platform", "x86_64-pc-windows-msvc", "--link-mode", "copy"),
        *("--constraints", SOURCE_DIRECTORY / "constraints.txt", *requirements),
    )


def iter_conda_licences(runtime: Path) -> Iterator[tuple[str, list[Path]]]:
    for path in sorted(runtime.glob("conda-meta/*.json")):
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["name"] not in UNUSED_CONDA_PACKAGES:
            files = sorted(Path(record["extracted_package_dir"]).glob("info/licenses/**/*"))
            yield f"{record['name']} {record['version']}", files


def iter_wheel_licences(packages: Path) -> Iterator[tuple[str, list[Path]]]:
    for package in sorted(distributions(path=[str(packages)]), key=lambda each: each.name.lower()):
        files = [
            packages / file
            for file in package.files or ()
            if any(word in str(file).lower() for word in ("licen", "copying", "notice"))
            and file.suffix not in (".py", ".pyi")
        ]
        if package.name != "sejxl":
            yield f"{package.name} {package.version}", files


def format_licences(licences: list[tuple[str, list[Path]]]) -> str:
    sections = ["sejxl's installer contains the following software, under these licences."]
    for title, paths in licences:
        texts = [path.read_text("utf-8", "replace") for path in paths if path.is_file()]
        if not texts:
            raise SystemExit(f"No licence file was found for {title}.")
        sections += [f"{'=' * 78}\n{title}\n{'=' * 78}", *dict.fromkeys(texts)]
    return "\n\n".join(sections)


def build_installer(output_path: Path, work_directory: Path) -> None:
    runtime, tools, project = (work_directory / name for name in ("runtime", "tools", "project"))
    packages, python = runtime / "Lib/site-packages", tools / "bin/python"
    create_environment(runtime, "--platform", "win-64")
    licences = list(iter_conda_licences(runtime))
    for name in LIBRARIES:
        (library,) = runtime.glob(f"Library/bin/{name}.dll")
        shutil.copy(library, runtime / "DLLs")
    delete_paths(runtime, UNUSED_PATHS)

    # A Linux Python of the same version writes the same bytecode.
    create_environment(tools)
    run_command(
        python, "-m", "pip", "install", "-q", "--root-user-action=ignore", f"uv=={UV_VERSION}"
    )
    for name in ("sejxl", "xl"):
        shutil.copytree(PROJECT_DIRECTORY / name, project / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT_DIRECTORY / name, project)
    install_packages(python, packages, project)
    delete_paths(packages, UNUSED_PACKAGE_PATHS)
    licences += iter_wheel_licences(packages)
    (work_directory / "licences.txt").write_text(format_licences(licences), "utf-8", newline="\r\n")

    # With this file, Python ignores the registry and the environment variables of other Pythons.
    (runtime / "python313._pth").write_text(".\nDLLs\nLib\nimport site\n")
    # Without this package, pywin32 leaves its cache in the user's TEMP directory.
    (packages / "win32com/gen_py").mkdir()
    (packages / "win32com/gen_py/__init__.py").write_text("# pywin32's generated modules\n")
    shutil.copy(SOURCE_DIRECTORY / "sitecustomize.py", packages)
    run_command(
        *(python, "-W", "ignore", "-m", "compileall", "-q", "-f", "-j", 0, "-s", runtime),
        *("--invalidation-mode", "unchecked-hash", runtime / "Lib"),
    )
    (project_metadata,) = distributions(name="sejxl", path=[str(packages)])
    output_path.parent.mkdir(parents=True, exist_ok=True)
    run_command(
        *("makensis", "-V2", "-WX", f"-DVERSION={project_metadata.version}"),
        *(f"-DPAYLOAD={work_directory}", f"-DOUTPUT={output_path}", SOURCE_DIRECTORY / "setup.nsi"),
    )


if __name__ == "__main__":
    output = Path(sys.argv[1] if sys.argv[1:] else "dist/sejxl-setup.exe").resolve()
    with tempfile.TemporaryDirectory() as temporary_directory:
        build_installer(output, Path(temporary_directory))
    print(f"Wrote {output} ({output.stat().st_size / 1e6:.0f} MB).")
