"""What each kind of parameter means in Fortran: its declaration, and the C that hands it to the C binding."""

from dataclasses import dataclass, field, replace

from abi import Abi
from kinds import CALLBACKS, COMPOUNDS, HANDLES, INTEGERS, SUBJECTS, WIDE_CALLBACKS
from table import Parameter, Procedure

INTEGER_TYPES = {
    "int": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
}
CHOICE = "type(*)"

# MPI-1's attribute procedures use default integers for addresses, and mpi_f08 does not have them.
MPI_1 = ("Keyval_create", "Keyval_free", "Attr_put", "Attr_get", "Attr_delete")

# Keywords that the standard spells otherwise in Fortran.
KEYWORDS = {"indx": "index", "assertion": "assert", "error": "err"}

# These use only the address of a buffer, or keep it beyond any request.
ADDRESS_ONLY = ("Get_address", "Fetch_and_op", "Compare_and_swap", "Win_detach", "Free_mem", "_end")
CONTIGUOUS_ONLY = ("Win_create", "_attach", "_attach_buffer", "Psend_init", "Precv_init")


class UnknownKind(Exception):
    """The table uses a kind that has no meaning in Fortran yet."""


@dataclass
class Argument:
    """One dummy argument, and its share of the C function behind the procedure."""

    name: str
    fortran_type: str  # empty if only C has this argument
    c_type: str  # of what the Fortran reference points to
    value: str  # what the C binding gets; empty if only Fortran has this argument
    intent: str = ""
    shape: str = ""
    attributes: tuple[str, ...] = ()
    may_be_ignored: bool = False  # an array that has no meaning beside MPI_IN_PLACE
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    @property
    def is_text(self) -> bool:
        return self.fortran_type.startswith("character")


def conversion(kind: str, direction: str) -> str:
    return f"PMPI_{HANDLES[kind].abi_type.replace('Datatype', 'Type')}_{direction}"


class Translator:
    """Describes the arguments of one specific procedure: of mpi_f08 if F08, else of mpif.h and the mpi module."""

    def __init__(self, abi: Abi, procedure: Procedure, wide: bool, f08: bool) -> None:
        self.abi, self.procedure, self.wide, self.f08 = abi, procedure, wide, f08
        self.name = procedure.name
        self.by_name = {parameter.name: parameter for parameter in procedure.parameters}
        self.subject = next((p for p in procedure.parameters if p.kind in SUBJECTS and p.is_input), None)
        self.makes_request = any(p.kind == "request" and not p.is_input for p in procedure.parameters)
        self.uses_sections = False

    @property
    def may_copy(self) -> bool:
        """Whether a copy can stand in for a section: it can if it is known when the operation ends."""
        if self.name.endswith((*ADDRESS_ONLY, *CONTIGUOUS_ONLY, "_begin")):
            return False
        return self.makes_request or not (self.subject and self.subject.kind == "win")

    @property
    def keeps_buffers(self) -> bool:
        return self.makes_request or not self.may_copy

    def length(self, p: Parameter) -> str:
        """C for the number of elements of an array that has to be converted."""
        if p.length == "peers":
            side = "TARGETS" if p.name.startswith("send") else "SOURCES"
            whom = side if "neighbor" in self.name.lower() else "PEERS"
            return f"weft_f_count_ranks(*comm, WEFT_F_{whom})"
        if p.length not in self.by_name:
            raise UnknownKind(f"{p.kind}[{p.length}]")
        return f"({self.at_root} ? *{p.length} : 0)" if self.name.startswith("Comm_spawn") else f"*{p.length}"

    at_root = "weft_f_is_root(*comm, *root)"

    def integer(self, p: Parameter) -> Argument:
        c_type = INTEGERS.get(p.kind, ("int", "int"))[self.wide]
        by_value = not p.length and not p.is_output
        fortran_type = "logical" if p.kind == "bool" else INTEGER_TYPES[c_type]
        a = Argument(p.name, fortran_type, c_type, "*" * by_value + p.name, p.direction, "(*)" * bool(p.length))
        if p.length and self.makes_request and self.f08:
            a.attributes = ("asynchronous",)
        if p.kind == "index" and p.is_output:  # Fortran counts from 1
            marked = "*outcount" if p.length else f"*{p.name}"
            a.before = [f"{marked} = MPI_UNDEFINED;"]
            a.after = [f"weft_f_count_from_one({p.name}, {marked if p.length else 1});"]
        return a

    def handle(self, p: Parameter) -> Argument:
        c_type, name = "MPI_" + HANDLES[p.kind].abi_type, p.name
        a = Argument(name, f"type({c_type})" if self.f08 else "integer", "MPI_Fint", f"{name}_", p.direction)
        null = self.abi.null_of(HANDLES[p.kind].abi_type)
        to_c, to_fortran = conversion(p.kind, "f2c"), conversion(p.kind, "c2f")
        if p.length:
            a.shape = "(*)"
            length = self.length(p)
            if p.in_place:
                length = f"sendbuf_ == MPI_IN_PLACE ? 0 : {length}"
            each = f"for (int64_t i = 0; i < {name}_count; i++)"
            a.before = [
                f"WEFT_F_ARRAY({c_type}, {name}_, {length});",
                f"{each} {name}_[i] = {f'{to_c}({name}[i])' if p.is_input else null};",
            ]
            if p.is_output:  # requests can only become null, and results start so
                test = "==" if p.is_input else "!="
                a.after = [f"{each} if ({name}_[i] {test} {null}) {name}[i] = {to_fortran}({name}_[i]);"]
            return a
        value = f"{to_c}(*{name})" if p.is_input else null
        if p.is_input and p.kind in ("comm", "ctype"):  # often predefined, and in the calls whose latency matters
            value = f"WEFT_FORTRAN_HANDLE({to_c.split('_')[1]}, *{name})"
        a.before = [f"{c_type} {name}_ = {value};"]
        if p.is_output:
            a.value = f"&{name}_"
            a.after = [f"{f'if ({name}_ == {null}) ' * p.is_input}*{name} = {to_fortran}({name}_);"]
        if self.name == "Cancel":
            a.intent, a.after = "in", []
        return a

    def status(self, p: Parameter) -> Argument:
        shape = ("", "(*)") if self.f08 else ("(MPI_STATUS_SIZE)", "(MPI_STATUS_SIZE, *)")
        fortran_type, intent = "type(MPI_Status)" if self.f08 else "integer", p.direction * p.is_input
        return Argument(p.name, fortran_type, "MPI_Fint", f"weft_f_status({p.name})", intent, shape[bool(p.length)])

    def buffer(self, p: Parameter, counted: str = "") -> Argument:
        """COUNTED names the count and datatype, if those can be replaced by ones that describe a section."""
        name = p.name
        # Without TARGET, gfortran assumes that no later call can touch the buffer.
        a = Argument(name, CHOICE, "void", f"{name}_", "" if p.is_output else "in", "(*)", ("target",))
        value = f"weft_f_buffer({name})"
        if self.f08:
            a.c_type, a.shape = "const weft_f_descriptor", "(..)"
            a.attributes += ("asynchronous",) * self.keeps_buffers
            if self.name.endswith(ADDRESS_ONLY):
                a.intent, value = "", f"weft_f_buffer({name}->base)"
            else:
                self.uses_sections = True
                use = ["WEFT_F_MAY_COPY"] * self.may_copy + ["WEFT_F_WRITTEN"] * p.is_output
                value = f"weft_f_section(&sections_, {name}, {' | '.join(use) or 0}, {counted or 'NULL, NULL'})"
        a.before = [f"void *{name}_ = {value};"]
        return a

    def compound(self, p: Parameter) -> list[Argument]:
        base, *names = p.name.split("/")
        parts = [
            self.plain(Parameter("in", kind.removesuffix("[]"), name, False, p.in_place, "peers" * ("[]" in kind)))
            for kind, name in zip(COMPOUNDS[p.kind], names, strict=True)
        ]
        parts = [replace(part, may_be_ignored=p.in_place and bool(part.shape)) for part in parts]
        if not self.f08 or p.kind != "data" or self.procedure.form or self.name.endswith(CONTIGUOUS_ONLY):
            return [self.buffer(replace(p, name=base)), *parts]
        count, datatype = parts
        buffer = self.buffer(replace(p, name=base), f"&{count.name}_, &{datatype.name}_")
        buffer.before[:0] = [f"MPI_Count {count.name}_ = *{count.name};", *datatype.before]
        return [buffer, replace(count, value=f"({count.c_type}){count.name}_"), replace(datatype, before=[])]

    def text(self, p: Parameter) -> Argument:
        name = p.name
        a = Argument(name, "character(*)", "char", f"{name}_", p.direction)
        if p.is_input:
            trim = "WEFT_F_TRAILING" if self.name.endswith(("set_name", "error_string")) else "WEFT_F_BOTH_ENDS"
            a.before = [f"WEFT_F_FREED char *{name}_ = weft_f_text({name}, {name}_length, {trim});"]
            return a
        if not p.length:
            raise UnknownKind("out string without a length")
        limit = self.by_name.get(p.length)
        found = ["!error_", *["*flag"] * ("flag" in self.by_name)]
        room = f"*{limit.name}" if limit else f"MPI_{p.length}"
        a.before = [f"WEFT_F_FREED char *{name}_ = weft_f_room({room});"]
        if limit and limit.is_output:
            found.append(f"{limit.name}_given > 0")
        a.after = [f"if ({' && '.join(found)}) weft_f_give_text({name}, {name}_length, {name}_);"]
        return a

    def text_length(self, p: Parameter) -> Argument:
        """The room for a string on input and its length on output, which in C both count the final null."""
        name = p.name
        before = [f"int {name}_given = *{name}, {name}_ = *{name} + (*{name} > 0 && *{name} < INT_MAX);"]
        after = [f"if (!error_{' && *flag' * ('flag' in self.by_name)}) *{name} = {name}_ - 1;"]
        return Argument(name, "integer", "int", f"&{name}_", "inout", before=before, after=after)

    def texts(self, p: Parameter) -> Argument:
        name, size = p.name, f"{p.name}, {p.name}_length"
        if p.kind == "argvs":
            c_type, made = "char ***", f"weft_f_argument_lists({size}, {self.length(p)})"
        elif p.length:
            c_type, made = "char **", f"weft_f_texts({size}, 1, {self.length(p)})"
        else:
            c_type, made = "char **", f"{self.at_root} ? weft_f_arguments({size}, 1) : NULL"
        shape, cleanup = ("(count, *)", "LISTS_FREED") if p.kind == "argvs" else ("(*)", "TEXTS_FREED")
        before = [f"WEFT_F_{cleanup} {c_type}{name}_ = {made};"]
        return Argument(name, "character(*)", "char", f"{name}_", "in", shape, before=before)

    def address(self, p: Parameter) -> Argument:
        """Attributes and extra state, which are integers in Fortran."""
        name, c_type = p.name, "int" if self.name in MPI_1 else "MPI_Aint"
        a = Argument(name, INTEGER_TYPES[c_type], c_type, f"(void *)(intptr_t)*{name}", p.direction)
        if p.is_output:
            a.value, a.before = f"&{name}_", [f"MPI_Aint {name}_ = 0;"]
            a.after = [f"if (!error_ && *flag) *{name} = ({c_type}){name}_;"]
        elif self.name == "Grequest_start":  # the callbacks get the variable itself, as programs expect
            a.value, a.intent, a.attributes = name, "", ("target",)
        return a

    def pointer(self, p: Parameter) -> Argument:
        name = p.name
        if p.kind == "attribute" or name == "extra_state":
            return self.address(p)
        if name.startswith("logical_"):
            return Argument(name, "logical", "int", name, p.direction)
        if not p.is_output:
            return self.buffer(p)
        if name != "buffer_addr":
            return Argument(name, "type(c_ptr)" if self.f08 else INTEGER_TYPES["MPI_Aint"], "void *", name, "out")
        before = [f"void *{name}_ = NULL;"]
        if self.f08:
            after = [f"*{name} = {name}_ == MPI_BUFFER_AUTOMATIC ? weft_buffer_automatic_ : {name}_;"]
            return Argument(name, "type(c_ptr)", "void *", f"&{name}_", "out", before=before, after=after)
        return Argument(name, CHOICE, "void", f"&{name}_", "", "(*)", before=[*before, f"(void){name};"])

    def callback(self, p: Parameter) -> Argument:
        kind = p.kind + "_c" * (self.wide and p.kind in WIDE_CALLBACKS)
        return Argument(p.name, f"procedure(MPI_{kind})" if self.f08 else "external", "weft_f_procedure", p.name)

    def plain(self, p: Parameter) -> Argument:
        if p.direction == "inout" and any(q.kind == "string" and q.length == p.name for q in self.by_name.values()):
            return self.text_length(p)
        if p.kind in HANDLES:
            return self.handle(p)
        if p.kind in INTEGERS or p.kind in self.abi.ints:
            return replace(self.integer(p), fortran_type="", value="0") if p.name == "argc" else self.integer(p)
        if p.kind in CALLBACKS:
            return self.callback(p)
        if p.kind in ("argc", "argv", "arguments"):
            return Argument(p.name, "", "", "NULL")
        if p.kind == "varargs":
            return Argument(p.name, "", "", "")
        if p.kind == "ranges":
            return Argument(p.name, "integer", "int", f"(int(*)[3]){p.name}", "in", "(3, *)")
        if p.kind in ("weights", "errcodes"):
            return Argument(p.name, "integer", "int", f"weft_f_{p.kind}({p.name})", "in" * p.is_input, "(*)")
        methods = {"status": self.status, "string": self.text, "strings": self.texts, "argvs": self.texts}
        methods |= {"pointer": self.pointer, "attribute": self.pointer}
        if p.kind == "buffer":
            return self.buffer(p)
        if p.kind not in methods:
            raise UnknownKind(p.kind)
        return methods[p.kind](p)

    def arguments(self) -> list[Argument]:
        return [
            a for p in self.procedure.parameters for a in (self.compound(p) if p.kind in COMPOUNDS else [self.plain(p)])
        ]
