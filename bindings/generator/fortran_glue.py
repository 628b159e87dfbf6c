"""Writes the C functions behind the Fortran procedures. They convert the arguments and call the C binding."""

from collections.abc import Iterator

from abi import Abi
from fortran_kinds import CHOICE, MPI_1, Argument, Translator
from kinds import CALLBACKS, has_wide_form
from table import Procedure


class Specific:
    """One specific procedure, with the name that the standard gives it for profiling."""

    def __init__(self, abi: Abi, procedure: Procedure, wide: bool, f08: bool) -> None:
        self.procedure, self.f08 = procedure, f08
        self.translator = Translator(abi, procedure, wide, f08)
        self.arguments = self.translator.arguments()
        self.dummies = [a for a in self.arguments if a.fortran_type]
        self.c_name = "MPI_" + procedure.name + "_c" * wide
        has_choice = any(a.fortran_type == CHOICE for a in self.dummies)
        self.name = self.c_name + ("_f08" + "ts" * has_choice) * f08
        # Callbacks cannot tell the forms of a generic procedure apart.
        has_callback = any(p.kind in CALLBACKS for p in procedure.parameters)
        self.generic = self.c_name if has_callback else self.c_name.removesuffix("_c")
        # Only for a BIND(C) procedure does gfortran never make a copy, which would be gone when the call returns.
        self.is_bound = f08 and has_choice and self.translator.keeps_buffers
        self.has_ierror = not procedure.returns and procedure.name != "Pcontrol"
        if self.has_ierror:
            self.dummies.append(Argument("ierror", "integer", "MPI_Fint", "", "out", attributes=("optional",) * f08))

    @property
    def symbol(self) -> str:
        return self.name.lower() + "_"

    @property
    def binding_label(self) -> str:
        return self.name.lower() + "_cfi"

    def c_parameters(self) -> str:
        lengths = [f"size_t {a.name}_length" for a in self.dummies if a.is_text]
        return ", ".join([*(f"{a.c_type} *{a.name}" for a in self.dummies), *lengths]) or "void"

    def call(self) -> str:
        """What depends on the caller's language goes through a function that is written by hand."""
        by_language = any(p.kind in (*CALLBACKS, "attribute") for p in self.procedure.parameters)
        by_language |= self.c_name == "MPI_Abort"
        callee = self.c_name.replace("MPI_", "weft_fortran_").lower() if by_language else "P" + self.c_name
        return f"{callee}({', '.join(a.value for a in self.arguments if a.value)})"

    def body(self) -> Iterator[str]:
        translator, call = self.translator, self.call()
        if not self.has_ierror:
            yield f"return {call};" if self.procedure.returns else f"{call};"
            return
        if translator.uses_sections:
            yield "weft_f_sections sections_ = {0};"
            subject = f"*{translator.subject.name}" if translator.subject else "0"
            refusal = f'weft_fortran_reject("{self.c_name}", {subject}, sections_.problem)'
            call = f"WEFT_F_RARELY(sections_.problem) ? {refusal} : {call}"
        for argument in self.arguments:
            yield from argument.before
        yield f"int error_ = {call};"
        if translator.uses_sections:
            request = "request_" if translator.makes_request else "MPI_REQUEST_NULL"
            yield f"if (WEFT_F_RARELY(sections_.first)) weft_f_sections_end(sections_.first, {request});"
        for argument in self.arguments:
            yield from argument.after
        yield "if (ierror) *ierror = error_;"

    def definition(self) -> str:
        """The function, with @ in place of its name."""
        lines = "".join(f"    {line}\n" for line in self.body())
        return f"WEFT_F_PUBLIC {self.procedure.returns or 'void'} @({self.c_parameters()})\n{{\n{lines}}}"

    def bound_definitions(self) -> Iterator[str]:
        """These go on to the standard's specific names, so that a profiling library sees the call."""
        buffers = [a.name for a in self.dummies if a.fortran_type == CHOICE]
        parameters = self.c_parameters().replace("weft_f_descriptor", "void")
        values = ", ".join(
            f"weft_f_from_cfi({a.name}, &{a.name}_)" if a.name in buffers else a.name for a in self.dummies
        )
        for p in "", "p":
            yield f"WEFT_F_PUBLIC void {p}{self.binding_label}({parameters})\n{{"
            yield f"    weft_f_descriptor {', '.join(name + '_' for name in buffers)};"
            yield f"    {p}{self.symbol}({values});\n}}"


def specifics_of(abi: Abi, procedure: Procedure) -> list[Specific]:
    """The form of mpif.h, then those of mpi_f08. Large counts exist only there."""
    found = [] if procedure.name.endswith("_c") else [Specific(abi, procedure, False, False)]
    if procedure.name not in MPI_1:
        narrow = Specific(abi, procedure, False, True)
        found.append(narrow)
        if has_wide_form(procedure):
            wide = Specific(abi, procedure, True, True)
            # Addresses and counts are one kind, so some procedures have nothing to overload.
            widths = [[a.fortran_type.replace("ADDRESS", "COUNT") for a in s.dummies] for s in (narrow, wide)]
            found += [wide] * (widths[0] != widths[1])
    return found


def source(specifics: list[Specific]) -> str:
    """Handles and statuses have one layout in all three bindings, so those without buffers share a function."""
    lines = ["/* Generated from the API table. */", '#include "fortran/glue.h"', '#include "fortran/sections.h"']
    defined: dict[str, str] = {}
    for s in specifics:
        definition = s.definition()
        if definition in defined:
            lines.append(f"WEFT_F_ALIAS(p{s.symbol}, {defined[definition]});")
        else:
            defined[definition] = "p" + s.symbol
            lines += ["", definition.replace("@", "p" + s.symbol)]
        lines.append(f"WEFT_F_ALIAS({s.symbol}, {defined[definition]});")
        if s.is_bound:
            lines += s.bound_definitions()
    return "\n".join(lines) + "\n"
