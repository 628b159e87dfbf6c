"""Writes everything that comes from the API table."""

import argparse
from pathlib import Path

import c_binding
from abi import read_abi
from table import read_table

BINDINGS = Path(__file__).resolve().parent.parent


def write(path: Path, text: str) -> None:
    """Leaves an unchanged file alone, so that what depends on it is not rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--include", type=Path, required=True, help="folder for mpi.h")
    parser.add_argument("--sources", type=Path, required=True, help="folder for the rest")
    parser.add_argument("--version", required=True)
    options = parser.parse_args()

    abi = read_abi(BINDINGS / "abi/standard.abi")
    chapters = {name: c_binding.entry_points(abi, rows) for name, rows in read_table(BINDINGS / "api").items()}
    entries = [entry for chapter in chapters.values() for entry in chapter]
    template = (BINDINGS / "c/mpi.h.in").read_text()
    write(options.include / "mpi.h", c_binding.header(template, abi, entries, options.version))
    write(options.sources / "mpi/api.h", c_binding.core_prototypes(entries))
    write(options.sources / "mpi/constants.h", c_binding.core_constants(abi))
    write(options.sources / "c/handles.c", c_binding.handles_source(abi))
    for name, chapter in chapters.items():
        write(options.sources / f"c/{name}.c", c_binding.chapter_source(chapter))


if __name__ == "__main__":
    main()
