"""Checks that each folder includes only from itself and the folders below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = "base bootstrap transport datatype message team collective rma mpi".split()


def violations() -> Iterator[str]:
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        own = path.relative_to(ROOT / "src").parts[0]
        if own not in LAYERS:
            yield f"{path}: src/{own} is not a known layer"
            continue
        allowed = LAYERS[: LAYERS.index(own) + 1]
        for number, line in enumerate(path.read_text().splitlines(), 1):
            included = re.match(r'#include (?:"([^"]+)"|<(mpi\.h)>)', line)
            if included and (included[1] or included[2]).split("/")[0] not in allowed:
                yield f"{path}:{number}: src/{own} must not include {included[1] or included[2]}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
