"""Reads the suite's lists of tests."""

import collections
import dataclasses
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

DEFAULT_LIMIT = 180  # seconds, as in the suite's runtests
MAX_GIB = 2

# Programs that are neither built nor run, by pattern, with the reason.
SKIP = {
    "coll/nonblocking[23]": "keeps datatype handles in int arrays, which only MPICH allows",
    "datatype/pack_external": "switches on datatype handles, which only MPICH makes integers",
    "errhan/adderr": "calls MPICH's MPIX_Delete_error_class, _code and _string",
    "errors/spawn/badport": "would try to connect to a host outside the job",
    "errors/spawn/connect_timeout_*": "needs MPICH's connect timeout",
    "init/timeout": "needs a launcher that obeys MPIEXEC_TIMEOUT",
    "mpi_t/qmpi_test": "needs MPICH's QMPI interface",
    "rma/win_large_shm": "needs many GiB",
    # docs/fortran.md says more about these.
    "f??/init/baseenvf*": "refuses an MPI_VERSION above 4",
    "f??/datatype/allctypesf*": "uses MPI_LB and MPI_UB, which MPI 3.0 removed",
    "f77/datatype/typecntsf": "uses MPI_COMBINER_HINDEXED_INTEGER, which MPI 3.0 removed",
    "f[79]?/datatype/hindex1f*": "calls MPI_TYPE_HINDEXED, which MPI 3.0 removed",
    "f90/datatype/get_elem_u": "calls MPI_TYPE_EXTENT, which MPI 3.0 removed",
    "f77/rma/aintf": "declares MPI_AINT_ADD, which mpif.h has declared",
    "f90/coll/alltoallvf90": "passes an array for one datatype, which the mpi module refuses",
    "f90/coll/split_typef90": "passes an array for one datatype, which the mpi module refuses",
    "f90/profile/profile1f90": "defines MPI_SEND while using the mpi module's interface of that name",
    "f08/spawn/spawnargvf*": "expects a leading blank in an argument, which the standard strips",
}
# Marked strict=false by the suite, but standard since MPI 4.0.
NOW_STANDARD = "coll/p_*"

# What the suite's configure would substitute in testlist.in; "#" drops a line.
SUBSTITUTIONS = {
    "iodir": "io",
    "partdir": "part",
    "rmadir": "rma",
    "spawndir": "spawn",
    "comm_overlap": "",
    "largetest": "",
    "namepub_tests": "",
    "cxxdir": "#",
    "f77dir": "#",
    "f90dir": "#",
    "faultsdir": "#",
    "F77SPAWNARGTEST": "",
    "F03SPAWNARGTEST": "",
    "ALLOCMEMF": "allocmemf 1",
    "ALLOCMEMFC": "allocmemf90 1",
}
# The (type signature, count) pairs each DTPools test is run with.
DTPOOLS_CASES = [("MPI_INT", "1"), ("MPI_INT", "512"), ("MPI_INT:4+MPI_DOUBLE:8", "17")]


@dataclasses.dataclass(frozen=True)
class Test:
    program: str  # relative to the suite's root
    ranks: str
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    result_test: str = ""
    limit: float = dataclasses.field(default=DEFAULT_LIMIT, compare=False)
    skip: str = ""  # the reason, if it is not to be run

    def __str__(self) -> str:
        return " ".join([self.program, self.ranks, *self.args])


def parse_test(directory: str, words: list[str], needs_gpu: bool = False) -> Test:
    program = f"{directory}/{words[0]}"
    keys = collections.defaultdict(list)
    for key, _, value in (word.partition("=") for word in words[1:]):
        keys[key].append(value)

    def last(key: str, default: str = "") -> str:
        return (keys[key] or [default])[-1]

    listed = [why for pattern, why in SKIP.items() if fnmatch.fnmatch(program, pattern)]
    if needs_gpu:
        skip = "needs a GPU"
    elif listed:
        skip = listed[0]
    elif last("strict").lower() == "false" and not fnmatch.fnmatch(program, NOW_STANDARD):
        skip = "marked by the suite as not strict MPI"
    elif keys["xfail"]:
        skip = "marked by the suite as an expected failure"
    elif keys["mpiexecarg"]:
        skip = "needs options of MPICH's launcher"
    elif float(last("mem", "0")) > MAX_GIB:
        skip = "needs many GiB"
    else:
        skip = ""
    return Test(
        program,
        words[1] if words[1:] and words[1].isdigit() else "2",
        tuple(keys["arg"]),
        tuple(item for item in keys["env"] if not item.startswith("MPIR_CVAR_")),
        last("resultTest"),
        float(last("timeLimit", str(DEFAULT_LIMIT))),
        skip,
    )


def list_lines(file: Path | None) -> list[list[str]]:
    text = file.read_text() if file and file.exists() else ""
    text = re.sub(r"@(\w+)@", lambda match: SUBSTITUTIONS[match[1]], text)
    return [words for line in text.splitlines() if (words := line.split("#")[0].split())]


def dtpools_tests(suite: Path, directory: str) -> Iterator[Test]:
    """Yield a few configurations of each DTPools test in a directory."""
    seen = set()
    for words in list_lines(suite / "maint/dtp-test-config.txt"):
        program, args, counts, _, ranks, size = " ".join(words).split(":")[:6]
        if os.path.dirname(program) != directory or program in seen:
            continue
        seen.add(program)
        names = ["sendcnt", "recvcnt"] if directory in ("pt2pt", "part") else ["count"]
        for seed, (signature, count) in enumerate(DTPOOLS_CASES, 1):
            if count not in counts.split():
                count = counts.split()[0]
            yield Test(
                program,
                ranks,
                (
                    f"-type={signature}",
                    *(f"-{n}={count}" for n in names),
                    f"-seed={seed}",
                    f"-testsize={size}",
                    *args.split(),
                ),
            )


def testlist(directory: Path) -> Path | None:
    return next((file for file in (directory / "testlist.in", directory / "testlist") if file.exists()), None)


def read_tests(suite: Path, directory: str) -> Iterator[Test]:
    for words in list_lines(testlist(suite / directory)):
        if (suite / directory / words[0]).is_dir():
            yield from read_tests(suite, f"{directory}/{words[0]}")
        else:
            yield parse_test(directory, words)
    yield from dtpools_tests(suite, directory)
    for words in list_lines(suite / directory / "testlist.gpu"):
        yield parse_test(directory, words, needs_gpu=True)
