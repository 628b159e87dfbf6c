"""Running commands, and sharing the cache."""

import contextlib
import fcntl
import hashlib
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

Command = Sequence[str | Path]


def die(message: str) -> NoReturn:
    print(f"conformance: {message}", file=sys.stderr)
    sys.exit(2)


def capture(command: Command, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        **options,
    )


def must(command: Command, **options: Any) -> str:
    result = capture(command, **options)
    if result.returncode:
        die(f"{shlex.join(result.args)} failed:\n{result.stdout}")
    return result.stdout


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
