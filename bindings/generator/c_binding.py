"""Writes the C binding: mpi.h, the entry points, and the prototypes of the core functions behind them."""

from collections.abc import Iterator

from abi import Abi
from kinds import HANDLES, Code, Translator, has_wide_form
from table import Procedure

NOTICE = "/* Generated from the API table. */"
ENUM_TYPES = {"cb_safety": "MPI_T_cb_safety", "source_order": "MPI_T_source_order"}
CORE_DEFINES = ("error", "tag", "version")  # groups that lower layers, or no layer, name for themselves
HANDLES_WITH_OBJECTS = {handle.abi_type: handle for handle in HANDLES.values()}


class EntryPoint:
    """One exported function: a procedure in its ordinary or its wide form."""

    def __init__(self, abi: Abi, procedure: Procedure, wide: bool) -> None:
        self.procedure, self.wide = procedure, wide
        self.name = "MPI_" + procedure.name + "_c" * wide
        self.translator = Translator(abi, procedure, wide)
        self.direct_file_errors()
        self.codes = [self.translator.translate(parameter) for parameter in procedure.parameters]
        self.returns = procedure.returns or "int"

    def direct_file_errors(self) -> None:
        """The errors of an I/O call that has no valid file go to the handler of MPI_FILE_NULL."""
        translator = self.translator
        if "fileless" in self.procedure.flags:
            translator.subject = None
            translator.owner = translator.raised_on = "&weft_no_file"
        elif translator.subject and translator.subject.kind == "file":
            translator.owner = translator.raised_on = f"weft_file_subject({translator.owner})"

    def signature(self, prefix: str = "") -> str:
        declarations = ", ".join(declaration for code in self.codes for declaration in code.declarations)
        return f"{self.returns} {prefix}{self.name}({declarations or 'void'})"

    def core_arguments(self) -> list[tuple[str, str]]:
        """The type and the value of each."""
        form = self.procedure.form
        own = {None: None, "BLOCKING": None, "NONBLOCKING": -1, "PERSISTENT": -2}[form]
        arguments = [(code.core_type, code.argument) for code in self.codes[:own]]
        for extra in self.procedure.extra:
            arguments.append(("bool", str(self.wide).lower()) if extra == "WIDE" else ("int", extra))
        if form:
            arguments.append(("weft_launch", f"(weft_launch){{WEFT_{form}, {'&request_' if own else 'NULL'}}}"))
        return arguments

    def core_prototype(self) -> str:
        types = ", ".join(c_type for c_type, _ in self.core_arguments())
        return f"{'int64_t' if self.returns == 'MPI_Aint' else self.returns} {self.procedure.core}({types or 'void'});"

    def checking_order(self) -> list[Code]:
        """The subject comes first, since errors are raised on it, and what depends on other arguments last."""
        pairs = zip(self.procedure.parameters, self.codes, strict=True)
        return [
            code
            for _, code in sorted(
                pairs, key=lambda pair: (pair[0] is not self.translator.subject, bool(pair[0].condition))
            )
        ]

    def body(self) -> Iterator[str]:
        call = f"{self.procedure.core}({', '.join(value for _, value in self.core_arguments())})"
        if self.procedure.returns:
            yield f"return {call};"
            return
        yield f'weft_current_call = "{self.name}";'
        for code in self.codes:
            yield from code.variables
        for code in self.checking_order():
            yield from code.checks
        raises = "raises" in self.procedure.flags  # the core function calls the handler itself
        if not raises:
            yield f"void *subject_ = {self.translator.raised_on};"
        yield f"int error_ = {call};"
        for code in self.codes:
            yield from code.always
        yield f"if (WEFT_UNLIKELY(error_)) return {'error_' if raises else 'weft_raise(subject_, error_)'};"
        for code in self.codes:
            yield from code.results
        yield "return MPI_SUCCESS;"

    def definition(self) -> str:
        lines = "".join(f"    {line}\n" for line in self.body())
        return f"{self.signature('P')}\n{{\n{lines}}}\nWEFT_C_ALIAS({self.name});\n"


def entry_points(abi: Abi, procedures: list[Procedure]) -> list[EntryPoint]:
    return [EntryPoint(abi, p, wide) for p in procedures for wide in (False, True)[: 1 + has_wide_form(p)]]


def constants(abi: Abi) -> Iterator[str]:
    """Integers are macros, so that #if and #ifdef work on them as they do with other libraries."""
    for group, values in abi.ints.items():
        if group in ENUM_TYPES:
            members = ", ".join(f"MPI_{name} = {value}" for name, value in values.items())
            yield f"typedef enum {ENUM_TYPES[group]} {{ {members} }} {ENUM_TYPES[group]};"
        else:
            yield from (f"#define MPI_{name} {f'({value})' if value < 0 else value}" for name, value in values.items())
        yield ""
    for c_type, values in ({"MPI_" + name: values for name, values in abi.handles.items()} | abi.casts).items():
        yield from (f"#define MPI_{name} (({c_type}){value:#x})" for name, value in values.items())


def conversions() -> Iterator[tuple[str, str]]:
    """The signature and the body of each conversion between a handle and an integer."""
    for name, handle in HANDLES_WITH_OBJECTS.items():
        word = "Type" if name == "Datatype" else name
        yield f"int MPI_{word}_toint(MPI_{name} handle)", "weft_c_to_int(handle)"
        yield f"MPI_{name} MPI_{word}_fromint(int number)", f"weft_c_from_int(number, {handle.kind})"


def header(template: str, abi: Abi, entries: list[EntryPoint], version: str) -> str:
    signatures = [entry.signature() for entry in entries] + [signature for signature, _ in conversions()]
    parts = {
        "VERSION": version,
        "HANDLES": "\n".join(f"typedef struct MPI_ABI_{name} *MPI_{name};" for name in abi.handles),
        "CONSTANTS": "\n".join(constants(abi)),
        "PROTOTYPES": "\n".join(s.replace(" MPI_", f" {p}MPI_", 1) + ";" for p in ("", "P") for s in signatures),
    }
    for name, text in parts.items():
        template = template.replace(f"@{name}@", text)
    return template


def chapter_source(entries: list[EntryPoint]) -> str:
    definitions = [entry.definition() for entry in entries if "written" not in entry.procedure.flags]
    return "\n".join([NOTICE, '#include "c/binding.h"', '#include "mpi/io/file.h"', "", *definitions])


def handles_source(abi: Abi) -> str:
    lines = [NOTICE, '#include "c/binding.h"', "", "weft_object *const weft_c_predefined[WEFT_C_PREDEFINED] = {"]
    for c_type, handle in HANDLES_WITH_OBJECTS.items():
        first_names = {value: name for name, value in reversed(list(abi.handles[c_type].items())[1:])}
        lines += [
            f"    [{value:#x}] = (weft_object *)&weft_{handle.name}_{name}," for value, name in first_names.items()
        ]
    lines.append("};")
    for signature, body in conversions():
        name = signature.split()[1].partition("(")[0]
        lines += [f"{signature.replace(' MPI_', ' PMPI_', 1)} {{ return {body}; }}", f"WEFT_C_ALIAS({name});"]
    return "\n".join(lines) + "\n"


def core_prototypes(entries: list[EntryPoint]) -> str:
    """Several entry points may share a function. The compiler checks that they agree."""
    wanted = (entry for entry in entries if not entry.procedure.flags & {"inline", "written"})
    prototypes = dict.fromkeys(entry.core_prototype() for entry in wanted)
    return "\n".join([NOTICE, "#pragma once", '#include "mpi/arguments.h"', *prototypes]) + "\n"


def core_constants(standard: Abi) -> str:
    """The core's own constants take the standard's values, so that the native binding need not translate them."""
    lines = [NOTICE, "#pragma once", "enum {"]
    for group, values in standard.ints.items():
        if group not in CORE_DEFINES:
            lines += [f"    WEFT_{name} = {value}," for name, value in values.items() if name != "ANY_SOURCE"]
    return "\n".join([*lines, f"    WEFT_ERR_LASTCODE = {standard.ints['error']['ERR_LASTCODE']},", "};", ""])
