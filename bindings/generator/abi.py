"""Reads the description of an ABI: the values of its constants."""

import re
from dataclasses import dataclass, field
from pathlib import Path

Section = dict[str, int]


@dataclass
class Abi:
    """Each maps a section's name to its constants, without their MPI_ prefix."""

    ints: dict[str, Section] = field(default_factory=dict)
    handles: dict[str, Section] = field(default_factory=dict)
    casts: dict[str, Section] = field(default_factory=dict)

    def null_of(self, handle_type: str) -> str:
        return "MPI_" + next(iter(self.handles[handle_type]))


def read_abi(path: Path) -> Abi:
    abi = Abi()
    sorts = {"int": abi.ints, "handle": abi.handles, "cast": abi.casts}
    text = re.sub(r"#.*", "", path.read_text())
    for sort, name, body in re.findall(r"\[(\w+) ([^\]]+)\]([^\[]*)", text):
        sorts[sort][name] = {key: int(value, 0) for key, value in re.findall(r"(\w+)=(\S+)", body)}
    return abi
