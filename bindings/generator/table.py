"""Reads the API table. ../api/README.md describes its format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ROW = re.compile(r"(\w+)((?: [\w=]*\w)*)(?: => (\w+)(?:\((.*?)\))?)?:(.*)")
PARAMETER = re.compile(r"(?:(out|inout) )?(\w+)([?!]?)(?: (?!if )([\w/]+))?(?:\[(\w+)\])?(?: if (\w+))?")


@dataclass(frozen=True)
class Parameter:
    direction: str  # in, out or inout
    kind: str
    name: str
    optional: bool = False
    in_place: bool = False
    length: str | None = None
    condition: str | None = None

    @property
    def is_input(self) -> bool:
        return self.direction != "out"

    @property
    def is_output(self) -> bool:
        return self.direction != "in"


@dataclass(frozen=True)
class Procedure:
    name: str  # without MPI_
    core: str
    parameters: tuple[Parameter, ...]
    extra: tuple[str, ...]  # the core function's last arguments
    flags: frozenset[str]
    form: str | None = None  # of a collective: BLOCKING, NONBLOCKING or PERSISTENT

    @property
    def returns(self) -> str | None:
        return next((flag.removeprefix("returns=") for flag in self.flags if flag.startswith("returns=")), None)


def parse_parameter(text: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"cannot read the parameter '{text}'")
    direction, kind, mark, name, length, condition = match.groups()
    return Parameter(direction or "in", kind, name or kind, mark == "?", mark == "!", length, condition)


def parse_row(text: str) -> Procedure:
    match = ROW.fullmatch(text)
    if not match:
        raise ValueError(f"cannot read the row '{text}'")
    name, flags, core, extra, parameters = match.groups()
    return Procedure(
        name,
        "weft_mpi_" + (core or name.lower()),
        tuple(parse_parameter(word.strip()) for word in parameters.split(",") if word.strip()),
        tuple(extra.split(", ")) if extra else (),
        frozenset(flags.split()),
    )


def forms_of(row: Procedure) -> Iterator[Procedure]:
    if "collective" not in row.flags:
        yield row
        return
    request, info = Parameter("out", "request", "request"), Parameter("in", "info", "info", optional=True)
    yield replace(row, form="BLOCKING")
    yield replace(row, form="NONBLOCKING", name="I" + row.name.lower(), parameters=(*row.parameters, request))
    yield replace(row, form="PERSISTENT", name=row.name + "_init", parameters=(*row.parameters, info, request))


def read_table(folder: Path) -> dict[str, list[Procedure]]:
    """The procedures of each chapter."""
    chapters = {}
    for path in sorted(folder.glob("*.api")):
        rows = re.sub(r"\n +", " ", re.sub(r" *#.*", "", path.read_text())).splitlines()
        chapters[path.stem] = [procedure for row in rows if row for procedure in forms_of(parse_row(row))]
    return chapters
