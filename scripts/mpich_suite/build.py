"""Builds the suite's programs, as its configure and makefiles would."""

import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .common import Command, capture, digest, locked, must

PARALLEL_BUILDS = 2
FORTRAN = ("f77", "f90", "f08")

# What the suite's configure --enable-strictmpi finds on 64-bit Linux.  Fixing
# it here keeps a library that lacks a feature from switching its tests off.
CONFIG = """
    USE_STRICT_MPI STDC_HEADERS MPIO_USES_MPI_REQUEST USE_LONG_DOUBLE_COMPLEX
    HAVE_MPI_IO HAVE_MPI_SPAWN HAVE_MPI_WIN_CREATE HAVE__BOOL HAVE_LONG_LONG
    HAVE_LONG_DOUBLE HAVE_FLOAT__COMPLEX HAVE_DOUBLE__COMPLEX HAVE_LONG_DOUBLE__COMPLEX
    HAVE_GETRUSAGE HAVE_H_ADDR_LIST HAVE_STRDUP HAVE_USLEEP HAVE_INTTYPES_H
    HAVE_LIMITS_H HAVE_MEMORY_H HAVE_PTHREAD_H HAVE_STDARG_H HAVE_STDINT_H
    HAVE_STDLIB_H HAVE_STRING_H HAVE_STRINGS_H HAVE_SYS_RESOURCE_H HAVE_SYS_STAT_H
    HAVE_SYS_TIME_H HAVE_SYS_TYPES_H HAVE_UNISTD_H POINTERINT_t=long SIZEOF_SHORT=2
    SIZEOF_INT=4 SIZEOF_LONG=8 SIZEOF_LONG_LONG=8 SIZEOF_VOID_P=8
    F77_NAME_LOWER_USCORE THREAD_PACKAGE_NAME=THREAD_PACKAGE_POSIX"""
CONFIG_H = "".join(f"#define {name} {value or 1}\n" for name, value in re.findall(r"(\w+)=?(\w*)", CONFIG))
# DTPools calls two constructors that MPI 3.0 removed; their successors do the same.
DTPOOLS_CONFIG_H = (
    CONFIG_H
    + "#include <mpi.h>\n"
    + "".join(
        f"#undef MPI_Type_{name}\n#define MPI_Type_{name} MPI_Type_create_{name}\n" for name in ("hvector", "hindexed")
    )
)
CFLAGS = ["-O1", "-pthread", "-Werror=implicit-function-declaration"]


FFLAGS = ["-O1", "-w", "-fcray-pointer"]

# Sources that the makefiles copy from another folder.
BORROWED = {"f08/ext/c2f902c.c": "f90/ext", "f08/ext/ctypesfromc.c": "f77/ext", "f08/io/c2f902cio.c": "f90/io"}
# How the makefiles turn the templates of f77/io into those of f90/io.
F90_IO_EDITS = {
    "ioharness.defn": [
        (r'filename="(.*)f\.f"', r'filename="\1f90.f90"'),
        ("include.*iooffset.*", "integer (kind=MPI_OFFSET_KIND) offset"),
    ],
    "ioharness.tlt": [
        ("include.*mpif.*", "use mpi"),
        ("fheader", "f90header"),
        ("(?m)^C", "!"),
        (".*implicit *none.*\n", ""),
    ],
}


class Builder:
    """Builds programs into a cache that belongs to one prefix, and is emptied when its headers or modules change."""

    def __init__(self, suite: Path, cache: Path, prefix: Path, mpicc: str) -> None:
        self.suite, self.prefix = suite, prefix
        self.mpicc, self.mpifort = prefix / "bin" / mpicc, prefix / "bin/mpifort"
        self.root = cache / f"conformance-{prefix.name}-{digest(str(self.mpicc))}"
        self.library = self.root / "libmtest.a"
        includes = (self.root / "include", suite / "include", suite / "dtpools/include")
        self.compile: Command = [self.mpicc, *CFLAGS, *(f"-I{folder}" for folder in includes)]
        self.link: Command = [self.library, "-lm", f"-Wl,-rpath,{prefix}/lib"]

    def build(self, programs: list[str]) -> dict[str, str]:
        """Build what is not cached; return the error of each program that fails."""
        with locked(self.root.with_name(self.root.name + ".lock")), ThreadPoolExecutor(PARALLEL_BUILDS) as pool:
            # Preprocessing covers mpi.h and every header that it includes.
            header = must([self.mpicc, "-E", "-dD", "-P", "-x", "c", "-"], input="#include <mpi.h>\n")
            modules = [
                file.read_bytes()
                for name in ("mpif.h", "mpi*.mod")
                for file in sorted(self.prefix.glob(f"include/{name}"))
            ]
            stamp = self.root / f"stamp-{digest(header, modules, DTPOOLS_CONFIG_H, self.compile, FFLAGS, self.link)}"
            if not stamp.exists():
                shutil.rmtree(self.root, ignore_errors=True)
                self.build_library(pool)
                stamp.touch()
            for language in {program.split("/")[0] for program in programs} & set(FORTRAN):
                self.prepare_fortran(language)
            errors = zip(programs, pool.map(self.build_program, programs), strict=True)
            return {program: error for program, error in errors if error}

    def build_library(self, pool: ThreadPoolExecutor) -> None:
        (self.root / "include").mkdir(parents=True)
        (self.root / "include/mpitestconf.h").write_text(CONFIG_H)
        (self.root / "dtpoolsconf.h").write_text(DTPOOLS_CONFIG_H)
        sources = [self.suite / "util" / name for name in ("mtest.c", "mtest_common.c", "dtypes.c")]
        sources += sorted(self.suite.glob("dtpools/src/*.c"))
        variants = [self.suite / "util" / name for name in ("mtest_single.c", "mtest_thread.c")]
        list(pool.map(lambda source: must([*self.compile, "-c", source], cwd=self.root), sources + variants))
        must(["ar", "rcs", self.library, *(f"{s.stem}.o" for s in sources)], cwd=self.root)

    def prepare_fortran(self, language: str) -> None:
        """Copy a folder of the suite, and add the sources that it generates and its library."""
        top, library = self.root / language, self.root / f"mtest_{language}.o"
        if library.exists():
            return
        shutil.copytree(self.suite / language, top, dirs_exist_ok=True)
        for template in top.glob("*/*.h.in"):
            template.with_suffix("").write_text(re.sub(r"@\w+@", "integer*8", template.read_text()))
        for name, folder in BORROWED.items():
            if name.startswith(language):
                shutil.copy(self.suite / folder / Path(name).name, self.root / name)
        for name, edits in F90_IO_EDITS.items() if language == "f90" else ():
            text = (self.suite / "f77/io" / name).read_text()
            for pattern, replacement in edits:
                text = re.sub(pattern, replacement, text)
            (top / "io" / name).write_text(text)
        merge = top / "testmerge"
        merge.write_text((self.suite / "maint/testmerge.in").read_text().replace("@PERL@", "perl"))
        must(
            ["perl", merge, f"-defn={self.suite}/maint/common.defn", "ioharness.defn", "ioharness.tlt"], cwd=top / "io"
        )
        must([self.mpifort, *FFLAGS, "-c", *self.suite.glob(f"util/mtest_{language}.f*"), "-o", library], cwd=top)

    def commands(self, program: str, scratch: Path) -> list[Command]:
        """What builds a program as SCRATCH/program."""
        language = program.split("/")[0]
        folder = ((self.root if language in FORTRAN else self.suite) / program).parent
        makefile = (folder / "Makefile.am").read_text().replace("\\\n", " ")

        def variable(name: str) -> list[str]:
            values = re.findall(rf"(?m)^{name}\s*\+?=(.*)", makefile)
            return [word for word in " ".join(values).split() if not word.startswith("$")]

        name, suffix = Path(program).name, {"f77": ".f", "f90": ".f90", "f08": ".f90"}.get(language, ".c")
        stem = re.sub(r"\W", "_", name)
        sources = [folder / source for source in variable(f"{stem}_SOURCES") or [name + suffix]]
        in_c, in_fortran = ([s for s in sources if s.suffix in ends] for ends in ((".c",), (".f", ".f90")))
        output = ["-o", str(scratch / "program")]
        if in_fortran:
            objects = [scratch / f"{source.stem}.o" for source in in_c]
            return [
                *([*self.compile, "-c", source, "-o", to] for source, to in zip(in_c, objects, strict=True)),
                [
                    self.mpifort,
                    *FFLAGS,
                    f"-J{scratch}",
                    f"-I{folder}/../attr",
                    *output,
                    *in_fortran,
                    *objects,
                    self.root / f"mtest_{language}.o",
                ],
            ]
        threaded = "Makefile_threads.mtest" in makefile
        flags = [*variable("AM_CPPFLAGS"), *variable(f"{stem}_CPPFLAGS"), *["-DMTEST_USE_THREAD"] * threaded]
        variant = self.root / ("mtest_thread.o" if threaded else "mtest_single.o")
        return [[*self.compile, *flags, *output, *in_c, variant, *self.link]]

    def build_program(self, program: str) -> str | None:
        target = self.root / program
        if target.exists():
            return None
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root) as scratch:
            for command in self.commands(program, Path(scratch)):
                result = capture(command, cwd=(self.suite / program).parent, env={**os.environ, "LC_ALL": "C"})
                if result.returncode:
                    Path(f"{target}.build.log").write_text(result.stdout)
                    first = re.search(r"(?:[Ee]rror: |undefined reference).*", result.stdout)
                    return f"does not build: {first[0] if first else 'see its log'}"
            Path(scratch, "program").rename(target)
        return None
