"""Runs a test and judges its output."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from .common import digest
from .lists import Test


def children() -> set[int]:
    found = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.add(int(stat.parent.name))
    return found


class Runner:
    """Runs one job at a time and leaves none of its processes behind."""

    def __init__(self, launcher: list[str], root: Path, limit: float | None) -> None:
        self.launcher, self.root, self.limit = launcher, root, limit
        # Launchers move ranks to process groups of their own.  As a subreaper
        # this process inherits those that outlive the launcher.
        pr_set_child_subreaper = 36
        ctypes.CDLL(None).prctl(pr_set_child_subreaper, 1, 0, 0, 0)
        self.not_ours = children()

    def end(self, job: subprocess.Popen[bytes]) -> None:
        if job.poll() is None:
            os.killpg(job.pid, signal.SIGTERM)
            try:
                job.wait(3)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                job.wait()
        while orphans := children() - self.not_ours:
            for pid in orphans:
                os.kill(pid, signal.SIGKILL)
            for pid in orphans:
                os.waitpid(pid, 0)

    def run(self, test: Test) -> str | None:
        """Return why the test failed, or None if it passed."""
        program = self.root / test.program
        limit = self.limit or test.limit
        log = Path(f"{program}.{digest(test)}.log")
        with tempfile.TemporaryDirectory(prefix="conformance-") as scratch, log.open("w") as out:
            # Tests write files to, and spawn themselves from, the current directory.
            Path(scratch, program.name).symlink_to(program)
            job = subprocess.Popen(
                [*self.launcher, "-n", test.ranks, f"./{program.name}", *test.args],
                cwd=scratch,
                env={**os.environ, **dict(item.split("=", 1) for item in test.env)},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
            try:
                status = job.wait(limit)
            except subprocess.TimeoutExpired:
                return f"timed out after {limit:g} s"
            finally:
                self.end(job)
        failure = judge(test.result_test, status, log.read_text(errors="replace"))
        if not failure:
            log.unlink()
        return failure


def judge(result_test: str, status: int, output: str) -> str | None:
    """Apply the rule of the suite's runtests; return the fault, or None."""
    lines = [line.strip() for line in output.splitlines()]
    others = [line for line in lines if line not in ("No Errors", "No errors", "Test Passed")]
    hint = next((f": {line[:100]}" for line in others if re.search(r"\w", line)), "")
    if result_test and status == 0:
        return "exit status 0 where an error status is required"
    if result_test in ("TestStatus", "TestErrFatal"):
        return None
    if status and not result_test:
        return f"exit status {status}{hint}"
    if "No Errors" not in lines and "No errors" not in lines:
        return f"no ' No Errors'{hint}"
    return f"output besides ' No Errors'{hint}" if others else None
