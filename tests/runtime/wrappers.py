"""mpicc and mpicxx."""

import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, JobTest, mpiexec, run

SOURCE = "#include <mpi.h>\nint main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n"
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(MPI 5.0 REQUIRED)
add_executable(user user.c)
target_link_libraries(user MPI::MPI_C)
"""


class Wrappers(JobTest):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="a folder "))
        self.addCleanup(shutil.rmtree, self.folder)
        (self.folder / "user.c").write_text(SOURCE)

    def succeed(self, *words: object) -> None:
        self.assert_result(run(*words, cwd=self.folder), 0)

    def test_compiling_and_linking_in_a_moved_prefix(self) -> None:
        for part in "bin", "include", "lib":
            shutil.copytree(BUILD / part, self.folder / part, symlinks=True)
        self.succeed("bin/mpicc", "-Werror", "-c", "user.c")
        self.succeed(*shlex.split(run("bin/mpicc", "-show", "user.o", cwd=self.folder).stdout))
        self.succeed("bin/mpiexec", "-n", 2, "./a.out")

    @unittest.skipUnless(shutil.which("c++"), "there is no C++ compiler")
    def test_cxx(self) -> None:
        self.succeed(BUILD / "bin/mpicxx", "-x", "c++", "user.c")
        self.assert_result(mpiexec("-n", 2, self.folder / "a.out"), 0)

    def test_choosing_the_compiler(self) -> None:
        shown = run(BUILD / "bin/mpicc", "-show", env={"WEFT_CC": "ccache clang"}).stdout
        self.assertRegex(shown, "^ccache clang -I.* -lmpi_abi")
        self.assertNotIn("-lmpi_abi", run(BUILD / "bin/mpicc", "-show", "-c", "user.c").stdout)

    @unittest.skipIf("-fsanitize" in (BUILD / "bin/mpicc").read_text(), "FindMPI drops the sanitizer's link flag")
    def test_cmake_finds_it(self) -> None:
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        self.succeed("cmake", "-B", "build", f"-DMPI_HOME={BUILD}")
        self.succeed("cmake", "--build", "build")
        self.assert_result(mpiexec("-n", 2, self.folder / "build/user"), 0)


if __name__ == "__main__":
    unittest.main()
