"""Builds Fortran programs with the wrappers and runs them, and checks that no procedure is missing."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
HERE = Path(__file__).resolve().parent

# What the standard gives no Fortran binding, and what it leaves out of mpi_f08.
ONLY_IN_C = re.compile(r"mpi_(t_.*|.*_(toint|fromint|c2f|f2c|c2f08|f082c)|p(send|recv)_init_c)")
NOT_IN_F08 = re.compile(r"mpi_(attr|keyval)_.*")
# In Fortran, the large-count forms of these would be the same as the ordinary ones.
NOT_OVERLOADED = {"mpi_type_get_extent_c", "mpi_type_get_true_extent_c", "mpi_file_get_type_extent_c"}
NOT_OVERLOADED |= {"mpi_type_create_resized_c"}


class Programs(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def call(self, tool: str, *arguments: str | Path, succeeds: bool = True) -> str:
        command = [tool if tool == "nm" else BUILD / "bin" / tool, *arguments]
        result = subprocess.run(command, cwd=self.scratch, capture_output=True, text=True, timeout=120)
        self.assertEqual(result.returncode == 0, succeeds, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def build_and_run(self, *inputs: str | Path, ranks: tuple[int, ...] = (1, 3), wrapper: str = "mpifort") -> None:
        self.call(wrapper, "-O1", "-g", HERE / "checks.f90", *inputs, "-o", "program")
        for count in ranks:
            output = self.call("mpiexec", "--timeout", "100", "-n", str(count), "./program")
            self.assertEqual(output.split(), ["finished"] * count)

    def test_header(self) -> None:
        self.build_and_run(HERE / "header.f", wrapper="mpif77")

    def test_module(self) -> None:
        self.build_and_run(HERE / "module.f90", wrapper="mpif90")

    def test_f08(self) -> None:
        self.build_and_run(HERE / "f08.f90", ranks=(2,))

    def test_sections(self) -> None:
        self.build_and_run(HERE / "sections.f90")

    def test_mixed_languages(self) -> None:
        self.call("mpicc", "-c", HERE / "mixed.c", "-I", HERE.parent)
        self.build_and_run(HERE / "mixed.f90", "mixed.o", ranks=(1,))

    def test_abort_keeps_what_was_written(self) -> None:
        self.call("mpifort", HERE / "abort.f90", "-o", "program")
        self.call("mpiexec", "--timeout", "100", "-n", "1", "./program", succeeds=False)
        self.assertEqual((self.scratch / "log").read_text(), "the reason\n")

    def test_ping_pong_builds(self) -> None:
        self.call("mpicc", "-c", HERE / "ping_pong.c")
        self.call("mpifort", HERE / "ping_pong.f90", "ping_pong.o")

    def check_syntax(self, text: str, succeeds: bool = True) -> str:
        (self.scratch / "unit.f90").write_text(text)
        return self.call("mpifort", "-fsyntax-only", "unit.f90", succeeds=succeeds)

    def test_header_in_free_form(self) -> None:
        self.assertEqual(self.check_syntax("implicit none\ninclude 'mpif.h'\nend\n"), "")

    def test_modules_check_arguments(self) -> None:
        self.assertIn("ierror", self.check_syntax("use mpi\ncall MPI_Barrier(MPI_COMM_WORLD)\nend\n", False))
        self.assertIn("mpi_barrier", self.check_syntax("use mpi_f08\ncall MPI_Barrier(MPI_SUM)\nend\n", False))

    def exports(self, library: str) -> set[str]:
        listing = self.call("nm", "--dynamic", "--defined-only", BUILD / "lib" / library)
        return {line.split()[-1].lower() for line in listing.splitlines()}

    def test_nothing_is_missing(self) -> None:
        in_c = {name for name in self.exports("libmpi_abi.so") if name.startswith("pmpi_")}
        wanted = {name[1:] for name in in_c if not ONLY_IN_C.fullmatch(name[1:])} | {"mpi_f_sync_reg", "mpi_sizeof"}
        self.assertGreater(len(wanted), 500)
        old = {name for name in wanted if not name.endswith("_c")}
        f08 = {name for name in wanted if not NOT_IN_F08.fullmatch(name)} - NOT_OVERLOADED
        shared = {"mpi_sizeof", "mpi_status_f2f08", "mpi_status_f082f"}
        exported = self.exports("libmpifort_abi.so")
        for p in "", "p":
            self.assertEqual({f"{p}{name}_" for name in old} - exported, set())
            specifics = {p + name: f"{p}{name}_f08" + "ts" * (f"{p}{name}_f08ts_" in exported) for name in f08 - shared}
            self.assertEqual({name + "_" for name in specifics.values()} - exported, set())
            generics = {p + name for name in f08 if not name.endswith("_c")}
            for module, names in ("mpi", {p + name for name in old}), ("mpi_f08", {*generics, *specifics.values()}):
                self.check_syntax(f"use {module}, only: &\n" + ", &\n".join(sorted(names)) + "\nend\n")


if __name__ == "__main__":
    unittest.main()
