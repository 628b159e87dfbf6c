"""What mpi.h does with the names that MPI 3.0 removed."""

import os
import subprocess
import unittest
from pathlib import Path

BIN = Path(os.environ["BUILD"]) / "bin"
USE = "int f(MPI_Aint *a) { return MPI_Address(a, a); }\n"
INCLUDE = "#include <mpi.h>\n"


def compile_text(text: str, language: str = "c") -> subprocess.CompletedProcess[str]:
    wrapper = BIN / ("mpicc" if language == "c" else "mpicxx")
    command = [str(wrapper), "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only", "-x", language, "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)


@unittest.skipIf(compile_text("int old __attribute__((unavailable));").returncode, "the compiler is too old")
class RemovedNames(unittest.TestCase):
    def test_use_names_the_replacement(self) -> None:
        uses = USE + "void *g(void) { return (void *)MPI_LB; }\nint h(void) { return MPI_Type_struct(0, 0, 0, 0, 0); }"
        for language in "c", "c++":
            result = compile_text(INCLUDE + uses, language)
            self.assertNotEqual(result.returncode, 0)
            for replacement in "MPI_Get_address", "MPI_Type_create_resized", "MPI_Type_create_struct":
                self.assertIn("use " + replacement, result.stderr)

    def test_a_program_can_supply_its_own(self) -> None:
        define = "#define MPI_Address MPI_Get_address\n"
        own = "static int MPI_Address(void *p, MPI_Aint *a) { return MPI_Get_address(p, a); }\n"
        for text in (
            INCLUDE + define,
            INCLUDE + "#undef MPI_Address\n" + define,
            INCLUDE + f"#ifndef MPI_Address\n{define}#endif\n",
            "#define MPI_Address(p, a) MPI_Get_address(p, a)\n" + INCLUDE,
            "#define WEFT_NO_REMOVED_NAMES\n" + INCLUDE + own,
        ):
            with self.subTest(text):
                self.assertEqual(compile_text(text + USE).stderr, "")

    def test_probes_find_nothing(self) -> None:
        self.assertEqual(compile_text(INCLUDE + "#if defined MPI_UB || defined MPI_Type_lb\n#error\n#endif").stderr, "")
        self.assertNotEqual(compile_text(INCLUDE + "void f(void) { (void)MPI_Type_extent; }").returncode, 0)


if __name__ == "__main__":
    unittest.main()
