"""Starting jobs from tests, with a time limit and nothing left over."""

import os
import select
import subprocess
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["BUILD"])
MPIEXEC = BUILD / "bin/mpiexec"
LAUNCHED = BUILD / "tests/bin/test_launched"
LIMIT = 60  # seconds; only a broken job comes near it


def run(*words: object, env: dict[str, str] | None = None, **options: Any) -> subprocess.CompletedProcess[Any]:
    options = {"text": True, **options} | ({} if "input" in options else {"stdin": subprocess.DEVNULL})
    command = [str(word) for word in words]
    return subprocess.run(command, capture_output=True, timeout=LIMIT, env=os.environ | (env or {}), **options)


def mpiexec(*words: object, **options: Any) -> subprocess.CompletedProcess[Any]:
    return run(MPIEXEC, *words, **options)


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def read_line(stream: Any) -> str:
    line = b""
    while not line.endswith(b"\n") and select.select([stream], [], [], LIMIT)[0] and (byte := stream.read(1)):
        line += byte
    return line.decode().strip()


class JobTest(unittest.TestCase):
    def start(self, *words: object, env: dict[str, str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
        pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        job = subprocess.Popen([str(word) for word in words], bufsize=0, env=os.environ | (env or {}), **pipes)
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        return job

    def ready(self, job: subprocess.Popen[bytes], ranks: int) -> list[int]:
        """The process ids from the lines "ready PID"."""
        return [int(read_line(job.stdout).split()[1]) for _ in range(ranks)]

    def finish(self, job: subprocess.Popen[bytes], status: int) -> str:
        """Checks how the job ends, and returns the rest of what it prints."""
        text = b"".join(part or b"" for part in job.communicate(timeout=LIMIT)).decode()
        self.assertEqual(job.returncode, status, text)
        return text

    def eventually(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + LIMIT
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def assert_all_end(self, pids: list[int]) -> None:
        self.eventually(lambda: not any(map(is_alive, pids)))

    def assert_result(self, result: subprocess.CompletedProcess[str], status: int, *phrases: str) -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
