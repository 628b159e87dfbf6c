"""Writes the Fortran bindings: mpif.h, the modules mpi and mpi_f08, and the C functions behind them."""

import argparse
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import fortran_glue
from abi import Abi, read_abi
from fortran_glue import Specific
from fortran_kinds import CHOICE, INTEGER_TYPES, KEYWORDS, Argument, UnknownKind
from generate import BINDINGS, fill, write
from table import read_table

KINDS = {"INTEGER_KIND": 4, "ADDRESS_KIND": 8, "OFFSET_KIND": 8, "COUNT_KIND": 8}
ONLY_IN_C = ("T_", "Psend_init_c", "Precv_init_c")
RESULT_TYPES = INTEGER_TYPES | {"double": "double precision"}

# Constants that are known by their addresses, with their types and shapes. ../c/fortran.h has the C side.
SENTINELS = {
    "BOTTOM": ("integer", ""),
    "IN_PLACE": ("integer", ""),
    "BUFFER_AUTOMATIC": ("integer", ""),
    "UNWEIGHTED": ("integer", "(1)"),
    "WEIGHTS_EMPTY": ("integer", "(1)"),
    "ERRCODES_IGNORE": ("integer", "(1)"),
    "ARGV_NULL": ("character", "(1)"),
    "ARGVS_NULL": ("character", "(1, 1)"),
    "STATUS_IGNORE": ("integer", "(MPI_STATUS_SIZE)"),
    "STATUSES_IGNORE": ("integer", "(MPI_STATUS_SIZE, 1)"),
}
F08_SENTINELS = SENTINELS | {"STATUS_IGNORE": ("type(MPI_Status)", ""), "STATUSES_IGNORE": ("type(MPI_Status)", "(1)")}


def block(lines: Iterable[str], indent: int = 2) -> str:
    """Free-form source, with long lines continued."""
    margin = " " * indent
    return "\n".join(
        " &\n".join(textwrap.wrap(line, 120, initial_indent=margin, subsequent_indent=margin + " " * 8))
        for line in lines
    )


def integer_constants(abi: Abi) -> Iterator[str]:
    status = abi.ints["fortran_status"]
    values = KINDS | {"STATUS_SIZE": status["F_STATUS_SIZE"]}
    values |= {name: status["F_" + name] + 1 for name in ("SOURCE", "TAG", "ERROR")}
    for group in abi.ints.values():
        # The limits of strings count a final null only in C.
        values |= {n: v - n.startswith("MAX_") for n, v in group.items() if not n.startswith(("T_", "F_"))}
    yield from (f"integer, parameter :: MPI_{name} = {value}" for name, value in values.items())
    yield from (f"integer(8), parameter :: MPI_{name} = {value}" for name, value in abi.casts["MPI_Offset"].items())


def own_constants(abi: Abi, f08: bool) -> Iterator[str]:
    """The constants whose types differ between mpi_f08 and the older bindings."""
    for name in "SUBARRAYS_SUPPORTED", "ASYNC_PROTECTS_NONBLOCKING":
        yield f"logical, parameter :: MPI_{name} = .{str(f08).lower()}."
    for of, handles in abi.handles.items():
        for name, value in handles.items():
            typed = f"type(MPI_{of}), parameter :: MPI_{name} = MPI_{of}({value})"
            yield typed if f08 else f"integer, parameter :: MPI_{name} = {value}"
    for name, (fortran_type, shape) in (F08_SENTINELS if f08 else SENTINELS).items():
        yield f"{fortran_type}{', target' * f08} :: MPI_{name}{shape}"
        yield f"common /weft_{name.lower()}/ MPI_{name}"
    for c_type, callbacks in abi.casts.items():
        interface = c_type.removesuffix(" *")
        if "_function" not in interface:
            continue
        if f08 and interface not in ("MPI_Copy_function", "MPI_Delete_function"):
            yield from (f"procedure({interface}) :: MPI_{name}" for name in callbacks)
        elif not f08 and not interface.endswith("_c"):
            yield from (f"external MPI_{name}" for name in callbacks)


def declaration(a: Argument, f08: bool) -> Iterator[str]:
    name = KEYWORDS.get(a.name, a.name)
    if not f08 and (a.fortran_type == CHOICE or a.may_be_ignored):  # programs pass 0 for the latter
        yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}"
    yield ", ".join([a.fortran_type, *[f"intent({a.intent})"] * bool(a.intent), *a.attributes]) + f" :: {name}{a.shape}"


def interface_body(s: Specific, prefix: str, suffix: str = "", dummies: list[Argument] | None = None) -> Iterator[str]:
    dummies = dummies or s.dummies
    returns = s.procedure.returns
    sort, name = "function" if returns else "subroutine", prefix + s.name + suffix
    bind = f' bind(C, name="{prefix.lower()}{s.binding_label}")' * s.is_bound
    yield f"  {sort} {name}({', '.join(KEYWORDS.get(a.name, a.name) for a in dummies)}){bind}"
    yield "    import"
    for a in dummies:
        yield from ("    " + line for line in declaration(a, s.f08))
    if returns:
        yield f"    {RESULT_TYPES[returns]} :: {name}"
    yield f"  end {sort}"


def has_pointer_form(s: Specific) -> bool:
    """In the mpi module, a procedure that gives an address can also give it as a TYPE(C_PTR)."""
    return not s.f08 and any(a.name == "baseptr" for a in s.dummies)


def interfaces(specifics: list[Specific]) -> Iterator[str]:
    for prefix in "", "P":
        for s in specifics:
            yield f"interface {prefix}{s.generic}" if s.f08 or has_pointer_form(s) else "interface"
            yield from interface_body(s, prefix)
            if has_pointer_form(s):
                dummies = [replace(a, fortran_type="type(c_ptr)") if a.name == "baseptr" else a for a in s.dummies]
                yield from interface_body(s, prefix, "_cptr", dummies)
            yield "end interface"


def repeat_parts(template: str) -> str:
    """Repeats what is between `!each A/B 1/2 3/4` and `!end` for each row of values, which replace @A@ and @B@."""
    parts = template.split("!each ")
    for i, part in enumerate(parts[1:], 1):
        head, body = part.split("\n", 1)
        body, rest = body.split("!end\n", 1)
        names, *rows = (word.split("/") for word in head.split())
        parts[i] = "".join(fill(body, dict(zip(names, row, strict=True))) for row in rows) + rest
    return "".join(parts)


def status_components(abi: Abi) -> Iterator[str]:
    status = abi.ints["fortran_status"]
    public = {status["F_" + name]: name for name in ("SOURCE", "TAG", "ERROR")}
    for i in range(status["F_STATUS_SIZE"]):
        yield f"integer(c_int) :: MPI_{public[i]}" if i in public else f"integer(c_int), private :: internal{i}"


def header_functions(specifics: list[Specific]) -> Iterator[str]:
    for s in specifics:
        if s.procedure.returns:
            yield f"{RESULT_TYPES[s.procedure.returns]} {s.name}, P{s.name}"
            yield f"external {s.name}, P{s.name}"


def read_specifics(abi: Abi) -> list[Specific]:
    specifics = []
    for chapter in read_table(BINDINGS / "api").values():
        for procedure in (p for p in chapter if not p.name.startswith(ONLY_IN_C)):
            try:
                specifics += fortran_glue.specifics_of(abi, procedure)
            except UnknownKind as kind:  # C can go ahead; tests/fortran shows what is missing
                print(f"MPI_{procedure.name} is left out of Fortran, which has no kind '{kind}'")
    return specifics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abi", type=Path, required=True, help="the description of the ABI")
    parser.add_argument("--include", type=Path, required=True, help="folder for mpif.h")
    parser.add_argument("--sources", type=Path, required=True, help="folder for the rest")
    options = parser.parse_args()

    abi = read_abi(options.abi)
    specifics = read_specifics(abi)
    old, f08 = [s for s in specifics if not s.f08], [s for s in specifics if s.f08]
    header = [*integer_constants(abi), *own_constants(abi, False), *header_functions(old)]
    notice = "! Weft's mpif.h, for fixed and free form. Generated from the API table.\n"
    write(options.include / "mpif.h", notice + block(header, 6) + "\n")

    parts = {
        "HANDLE_TYPES": " ".join(abi.handles),
        "INTEGER_CONSTANTS": block(integer_constants(abi)),
        "STATUS_COMPONENTS": block(status_components(abi), 4),
        "CONSTANTS": block(own_constants(abi, False)),
        "F08_CONSTANTS": block(own_constants(abi, True)),
        "INTERFACES": block(interfaces(old)),
        "F08_INTERFACES": block(interfaces(f08)),
    }
    for template in (BINDINGS / "fortran").glob("*.f90.in"):
        write(options.sources / template.stem, repeat_parts(fill(template.read_text(), parts)))

    aliases = [
        f"WEFT_F_ALIAS({p}{s.symbol}cptr_, p{s.symbol});\n" for s in old if has_pointer_form(s) for p in ("", "p")
    ]
    write(options.sources / "procedures.c", fortran_glue.source(specifics) + "".join(aliases))


if __name__ == "__main__":
    main()
