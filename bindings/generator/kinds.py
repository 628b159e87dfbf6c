"""What each kind of parameter means in C: its declaration, its checks, and what the core function gets."""

from dataclasses import dataclass, field, replace

from abi import Abi
from table import Parameter, Procedure


@dataclass(frozen=True)
class Handle:
    abi_type: str  # without MPI_
    name: str  # of the core's type weft_NAME, and in capitals of its kind and error class

    @property
    def error(self) -> str:
        return "WEFT_ERR_" + ("REQUEST" if self.name == "message" else self.name.upper())

    @property
    def kind(self) -> str:
        return "WEFT_KIND_" + self.name.upper()


SUBJECTS = ("comm", "win", "file", "session")  # errors are raised on a call's first parameter of these kinds
HANDLES = {
    name: Handle(name.title(), name) for name in (*SUBJECTS, "group", "op", "info", "errhandler", "request", "message")
}
HANDLES |= {"type": Handle("Datatype", "type"), "ctype": Handle("Datatype", "type")}

# The types of integers, in the ordinary form and in the _c form.
INTEGERS = dict.fromkeys("int bool index rank dest source root target tag anytag".split(), ("int", "int"))
INTEGERS |= dict.fromkeys(("count", "size", "number"), ("int", "MPI_Count"))
INTEGERS |= {"unit": ("int", "MPI_Aint"), "span": ("MPI_Aint", "MPI_Count"), "aint": ("MPI_Aint", "MPI_Aint")}
INTEGERS |= {"wide": ("MPI_Count", "MPI_Count"), "offset": ("MPI_Offset", "MPI_Offset")}

# When an integer is wrong, with its error class and what it should be.
INTEGER_CHECKS = {
    "count": ("{} < 0", "COUNT", "it must not be negative"),
    "size": ("{} < 0", "ARG", "it must not be negative"),
    "tag": ("{} < 0", "TAG", "it must not be negative"),
    "anytag": ("WEFT_UNLIKELY({0} < 0) && {0} != MPI_ANY_TAG", "TAG", "it must be MPI_ANY_TAG or not negative"),
}
RANK_CHECKS = {"dest": "RANK", "source": "RANK", "root": "ROOT", "target": "RANK"}

# Where an argument is significant, given the call's decoded communicator or window.
CONDITIONS = {
    "root": "weft_comm_is_root({}, root)",
    "leaf": "root >= 0",
    "member": "root != MPI_PROC_NULL",
    "leader": "{}->team.context.rank == local_leader",
    "operand": "op != MPI_NO_OP",
}

# Arguments that pass through unchanged: their types as input and as output.
POINTERS = {
    "buffer": ("const void *", "void *"),
    "pointer": ("void *", "void *"),
    "attribute": ("void *", "void *"),
    "string": ("const char *", "char *"),
    "weights": ("const int *", "int *"),
    "argc": ("int *", ""),
    "argv": ("char ***", ""),
    "arguments": ("char **", ""),
    "strings": ("char **", ""),
    "argvs": ("char ***", ""),
    "errcodes": ("", "int *"),
}

# The handles of the tool interface, which the core numbers and checks itself.
TOOL_HANDLES = "enum cvar_handle pvar_session pvar_handle event_registration event_instance".split()
TOOL_ENUMS = ("cb_safety", "source_order")
TOOL_CALLBACKS = ("T_event_cb_function", "T_event_free_cb_function", "T_event_dropped_cb_function")

# The role of each type of callback; the core keeps it as a weft_ROLE_callback.
CALLBACKS = {"User_function": "op", "Copy_function": "copy", "Delete_function": "delete"}
CALLBACKS |= {f"{of}_{role}_attr_function": role for of in ("Comm", "Type", "Win") for role in ("copy", "delete")}
CALLBACKS |= {f"{of}_errhandler_function": "errhandler" for of in ("Comm", "Win", "File", "Session")}
CALLBACKS |= {f"Grequest_{role}_function": role for role in ("query", "free", "cancel")}
CALLBACKS |= {f"Datarep_{role}_function": role for role in ("conversion", "extent")}
WIDE_CALLBACKS = ("User_function", "Datarep_conversion_function")  # the _c form takes another type

# The kinds of the parts of compound parameters, after the buffer.
COMPOUNDS = {
    "data": ("count", "ctype"),
    "vdata": ("number[]", "unit[]", "ctype"),
    "wdata": ("number[]", "unit[]", "type[]"),
    "adata": ("number[]", "aint[]", "type[]"),
}


@dataclass
class Code:
    """One parameter's share of an entry point."""

    declarations: list[str]
    core_type: str
    argument: str
    variables: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)  # also decode into the variables
    always: list[str] = field(default_factory=list)  # after the call, whatever its result
    results: list[str] = field(default_factory=list)  # after a call that succeeded


def has_wide_form(procedure: Procedure) -> bool:
    kinds = {parameter.kind for parameter in procedure.parameters}
    widened = {kind for kind, (narrow, wide) in INTEGERS.items() if narrow != wide} | {*COMPOUNDS, *WIDE_CALLBACKS}
    return bool(kinds & widened) and "narrow" not in procedure.flags


def declare(c_type: str, name: str) -> str:
    return c_type + name if c_type.endswith("*") else f"{c_type} {name}"


class Translator:
    """Writes the C for the parameters of one entry point."""

    def __init__(self, abi: Abi, procedure: Procedure, wide: bool) -> None:
        self.abi, self.procedure, self.wide = abi, procedure, wide
        self.subject = next((p for p in procedure.parameters if p.kind in SUBJECTS and p.is_input), None)
        self.owner = f"{self.subject.name}_" if self.subject else "NULL"
        carrier = next((p for p in procedure.parameters if p.kind in ("request", "message") and p.is_input), None)
        # What the core function's errors are raised on. It is found before the call, which may free the carrier.
        self.raised_on = f"weft_{carrier.kind}_subject({carrier.name}_)" if carrier else self.owner
        # A probe that finds nothing leaves its status and its message alone.
        self.if_found = "if (*flag) " * any(p.name == "flag" and p.is_output for p in procedure.parameters)

    def reject(self, condition: str, error: str, *message: str) -> str:
        return f"if (WEFT_UNLIKELY({condition})) return weft_c_reject({self.owner}, {error}, {', '.join(message)});"

    def require_pointer(self, p: Parameter) -> list[str]:
        if p.optional:
            return []
        if not p.length or p.kind == "string":
            return [self.reject(f"!{p.name}", "WEFT_ERR_ARG", f'"{p.name} is NULL"')]
        if any(other.name == p.length for other in self.procedure.parameters):
            return [self.reject(f"!{p.name} && {p.length} > 0", "WEFT_ERR_ARG", f'"{p.name} is NULL"')]
        return []

    def integer_type(self, kind: str) -> str:
        if kind in TOOL_ENUMS:
            return "MPI_T_" + kind
        return INTEGERS.get(kind, ("int", "int"))[self.wide]

    def integer_checks(self, p: Parameter) -> list[str]:
        if p.kind in RANK_CHECKS:
            error = "WEFT_ERR_" + RANK_CHECKS[p.kind]
            failure = f'weft_c_bad_rank({self.owner}, {error}, "{p.name}", {p.name})'
            return [f"if (WEFT_UNLIKELY(!weft_is_{p.kind}({self.owner}, {p.name}))) return {failure};"]
        if p.kind not in INTEGER_CHECKS:
            return []
        condition, error, advice = INTEGER_CHECKS[p.kind]
        text = f'"{p.name} is %lld; {advice}"'
        return [self.reject(condition.format(p.name), "WEFT_ERR_" + error, text, f"(long long){p.name}")]

    def integer(self, p: Parameter) -> Code:
        c_type, name = self.integer_type(p.kind), p.name
        core = "int" if INTEGERS.get(p.kind, ("int", "int"))[1] == "int" else "int64_t"
        if p.length:
            return self.integer_array(p, c_type, core)
        if not p.is_output:
            return Code([f"{c_type} {name}"], core, name, checks=self.integer_checks(p))
        code = Code([f"{c_type} *{name}"], core + " *", name, checks=self.require_pointer(p))
        if c_type == "int" and core != "int":
            code.argument = f"&{name}_"
            code.variables = [f"int64_t {name}_ = 0;"]
            code.checks += [f"{name}_ = *{name};"] * p.is_input
            code.results = [f"*{name} = weft_c_narrow({name}_);"]
        return code

    def integer_array(self, p: Parameter, c_type: str, core: str) -> Code:
        const = "" if p.is_output else "const "
        code = Code([f"{const}{c_type} {p.name}[]"], f"{const}{core} *", p.name, checks=self.require_pointer(p))
        if core != "int" and not p.is_output:
            code.core_type, code.argument = "weft_numbers", f"(weft_numbers){{{p.name}, {int(c_type != 'int')}}}"
        return code

    def decode(self, p: Parameter, value: str) -> list[str]:
        handle = HANDLES[p.kind]
        null = self.abi.null_of(handle.abi_type)
        owner = "NULL" if p is self.subject else self.owner
        wrong = f"!{p.name}_" + (f" && {value} != {null}" if p.optional else "")
        failure = (
            f'weft_c_bad_handle({owner}, {handle.error}, "{p.name}", {value}, {value} == {null} ? "{null}" : NULL)'
        )
        checks = [
            f"{p.name}_ = weft_c_object({value}, {handle.kind});",
            f"if (WEFT_UNLIKELY({wrong})) return {failure};",
        ]
        if p.kind == "ctype":
            checks.append(self.reject(f"!{p.name}_->committed", handle.error, f'"{p.name} is not committed"'))
        return checks

    def info_array(self, p: Parameter) -> Code:
        wrong = f"{p.name}[i] != MPI_INFO_NULL && !weft_c_info_at({p.name}, i)"
        rejection = self.reject(wrong, "WEFT_ERR_INFO", f'"{p.name}[%d] is freed or no info handle"', "i")
        checks = [*self.require_pointer(p), f"for (int i = 0; i < {p.length}; i++) {rejection}"]
        view = f"(weft_infos){{{p.name}, weft_c_info_at}}"
        return Code([f"const MPI_Info {p.name}[]"], "weft_infos", view, checks=checks)

    def handle(self, p: Parameter) -> Code:
        handle, name = HANDLES[p.kind], p.name
        c_type, core = "MPI_" + handle.abi_type, f"weft_{handle.name} *"
        if p.length and p.kind == "info":
            return self.info_array(p)
        if p.length:
            view = f"(weft_types){{{name}, weft_c_type_at}}"
            const = "" if p.is_output else "const "
            return Code([f"{const}{c_type} {name}[]"], "weft_types", view, checks=self.require_pointer(p))
        variables = [f"{core}{name}_ = NULL;"]
        if not p.is_output:
            if "subject" in self.procedure.flags and p is self.procedure.parameters[0]:
                return Code(
                    [f"{c_type} {name}"], "weft_subject *", f"&{name}_->subject", variables, self.decode(p, name)
                )
            return Code([f"{c_type} {name}"], core, f"{name}_", variables, self.decode(p, name))
        checks = self.require_pointer(p) + (self.decode(p, f"*{name}") if p.is_input else [])
        encoded = f"{self.if_found}*{name} = weft_c_handle({name}_, {self.abi.null_of(handle.abi_type)});"
        return Code([f"{c_type} *{name}"], core + "*", f"&{name}_", variables, checks, always=[encoded])

    def status(self, p: Parameter) -> Code:
        name = p.name
        if p.length:
            return Code([f"MPI_Status *{name}"], "", "")
        const = "" if p.is_output else "const "
        code = Code([f"{const}MPI_Status *{name}"], f"{const}weft_status *", f"&{name}_")
        code.variables = [f"weft_status {name}_ = WEFT_EMPTY_STATUS;"]
        if p.is_input:
            code.checks = [*self.require_pointer(p), f"{name}_ = weft_c_load_status({name});"]
        if p.direction == "inout":
            code.results = [f"weft_c_store_status({name}, &{name}_);", f"{name}->MPI_ERROR = {name}_.error;"]
        elif p.is_output:
            code.always = [f"{self.if_found}weft_c_store_status({name}, &{name}_);"]
        return code

    def pointer(self, p: Parameter) -> Code:
        c_type = POINTERS[p.kind][p.is_output]
        code = Code([declare(c_type, p.name)], c_type, p.name)
        if p.kind in ("string", "strings") or (p.kind in ("pointer", "attribute") and p.is_output):
            code.checks = self.require_pointer(p)
        return code

    def callback(self, p: Parameter) -> Code:
        role, c_type = CALLBACKS[p.kind], p.kind + "_c" * (self.wide and p.kind in WIDE_CALLBACKS)
        caller = f"weft_c_call_{role}" + "_c" * c_type.endswith("_c")
        code = Code([f"MPI_{c_type} *{p.name}"], f"weft_{role}_callback", "")
        code.argument = f"({code.core_type}){{(weft_function){p.name}, {caller}}}"
        code.checks = self.require_pointer(p) if role in ("op", "errhandler") else []
        return code

    def tool_handle(self, p: Parameter) -> Code:
        star = "*" * p.is_output
        return Code([f"MPI_T_{p.kind} {star}{p.name}"], f"void *{star}", f"(void *{star}){p.name}")

    def compound(self, p: Parameter) -> Code:
        base, *names = p.name.split("/")
        parts = [
            self.plain(Parameter("in", kind.removesuffix("[]"), name, length="peers" if "[]" in kind else None))
            for kind, name in zip(COMPOUNDS[p.kind], names, strict=True)
        ]
        core = "weft_data" if p.kind == "data" else "weft_vdata"
        fields = [part.argument for part in parts]
        if p.kind == "data":  # programs written for MPICH send nothing as MPI_DATATYPE_NULL
            nothing = f"WEFT_UNLIKELY(!{names[1]}_) && !{names[0]} && {names[1]} == MPI_DATATYPE_NULL"
            parts[1].checks.insert(1, f"if ({nothing}) {names[1]}_ = &weft_type_BYTE;")
        checks = [check for part in parts for check in part.checks]
        if p.kind == "data":
            missing = f"WEFT_UNLIKELY((uintptr_t){base} <= 1) && weft_c_is_missing({base}, {names[0]}, {names[1]}_)"
            checks.append(
                self.reject(missing, "WEFT_ERR_BUFFER", f'"{base} is %s"', f'{base} ? "MPI_IN_PLACE" : "NULL"')
            )
        else:
            fields[-1] = (".type = " if p.kind == "vdata" else ".types = ") + fields[-1]
            fields.append(f'.names = {{"{base}", "{names[0]}", "{names[1]}", "{names[2]}"}}')
        if p.in_place:
            checks = [f"if ({base} != MPI_IN_PLACE) {{", *checks, "}"]
        return Code(
            [declare(POINTERS["buffer"][p.is_output], base), *(part.declarations[0] for part in parts)],
            core,
            f"({core}){{(char *){base}, {', '.join(fields)}}}",
            [variable for part in parts for variable in part.variables],
            checks,
        )

    def plain(self, p: Parameter) -> Code:
        if p.kind in HANDLES:
            return self.handle(p)
        if p.kind in INTEGERS or p.kind in self.abi.ints:
            return self.integer(p)
        if p.kind == "ranges":
            return Code([f"int {p.name}[][3]"], "const int *", f"(const int *){p.name}", checks=self.require_pointer(p))
        if p.kind == "varargs":
            return Code(["..."], "", "")
        if p.kind in TOOL_CALLBACKS:
            return Code([f"MPI_{p.kind} *{p.name}"], "", "")
        methods = dict.fromkeys(POINTERS, self.pointer) | dict.fromkeys(CALLBACKS, self.callback)
        methods |= dict.fromkeys(COMPOUNDS, self.compound) | dict.fromkeys(TOOL_HANDLES, self.tool_handle)
        methods["status"] = self.status
        if p.kind in methods:
            return methods[p.kind](p)
        raise ValueError(f"MPI_{self.procedure.name}: there is no kind '{p.kind}'")

    def translate(self, p: Parameter) -> Code:
        code = self.plain(p)
        if not p.condition:
            return code
        return replace(code, checks=[f"if ({CONDITIONS[p.condition].format(self.owner)}) {{", *code.checks, "}"])
