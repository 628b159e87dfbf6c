"""Writes everything that comes from the API table."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import c_binding
from abi import Abi, read_abi
from table import read_table

BINDINGS = Path(__file__).resolve().parent.parent


def write(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that what depends on it is not rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def fill(template: str, parts: dict[str, str]) -> str:
    for name, text in parts.items():
        template = template.replace(f"@{name}@", text)
    return template


def removed_names() -> Iterator[str]:
    """Declarations and not macros, so that a program can still test for these names with #ifdef, or define them."""
    for line in (BINDINGS / "c/removed.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            declaration, advice = (part.strip() for part in line.split("|"))
            name = next(word for word in re.findall(r"MPI_\w+", declaration) if word != "MPI_Datatype")
            message = f"MPI 3.0 removed {name}; use {advice}"
            yield f'#ifndef {name}\n{declaration} __attribute__((__unavailable__("{message}")));\n#endif'


def fortran_conversions(abi: Abi) -> Iterator[str]:
    for name in abi.handles:
        for function in (f"{p}MPI_{name.replace('Datatype', 'Type')}" for p in ("", "P")):
            yield f"MPI_Fint {function}_c2f(MPI_{name} handle);\nMPI_{name} {function}_f2c(MPI_Fint number);"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--include", type=Path, required=True, help="folder for mpi.h")
    parser.add_argument("--sources", type=Path, required=True, help="folder for the rest")
    parser.add_argument("--version", required=True)
    options = parser.parse_args()

    abi = read_abi(BINDINGS / "abi/standard.abi")
    chapters = {name: c_binding.entry_points(abi, rows) for name, rows in read_table(BINDINGS / "api").items()}
    entries = [entry for chapter in chapters.values() for entry in chapter]
    parts = {"REMOVED": "\n".join(removed_names()), "CONVERSIONS": "\n".join(fortran_conversions(abi))}
    template = fill((BINDINGS / "c/mpi.h.in").read_text(), parts)
    write(options.include / "mpi.h", c_binding.header(template, abi, entries, options.version))
    write(options.sources / "mpi/api.h", c_binding.core_prototypes(entries))
    write(options.sources / "mpi/constants.h", c_binding.core_constants(abi))
    write(options.sources / "c/handles.c", c_binding.handles_source(abi))
    for name, chapter in chapters.items():
        write(options.sources / f"c/{name}.c", c_binding.chapter_source(chapter))


if __name__ == "__main__":
    main()
