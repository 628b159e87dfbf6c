"""Every C function of MPI 5.0 is exported under both its names, and is imported by some test program."""

import os
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
FUNCTIONS = set(Path(__file__).with_name("mpi-5.0-functions.txt").read_text().split())


def symbols(which: str, *files: Path) -> set[str]:
    command = ["nm", "--dynamic", which, "--format=just-symbols", *map(str, files)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout.split())


class Completeness(unittest.TestCase):
    def test_the_list_is_whole(self) -> None:
        self.assertEqual(len(FUNCTIONS), 664)

    def test_all_are_exported(self) -> None:
        wanted = FUNCTIONS | {"P" + name for name in FUNCTIONS}
        self.assertEqual(wanted - symbols("--defined-only", BUILD / "lib/libmpi_abi.so"), set())

    def test_all_are_called(self) -> None:
        self.assertEqual(FUNCTIONS - symbols("--undefined-only", *(BUILD / "tests/bin").glob("test_*")), set())


if __name__ == "__main__":
    unittest.main()
