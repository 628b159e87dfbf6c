"""mpiexec and `weft status`, as a user meets them."""

import os
import pty
import random
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, LAUNCHED, MPIEXEC, JobTest, mpiexec, read_line, run

CPUS = os.sched_getaffinity(0)
QUICK_REPORT = {"WEFT_DEADLOCK_AFTER": "1"}


def lines(*words: object, **options: object) -> list[str]:
    result = mpiexec(*words, **options)
    assert (result.returncode, result.stderr) == (0, ""), result
    return sorted(result.stdout.splitlines())


class CommandLine(JobTest):
    def test_counts_of_ranks(self) -> None:
        for option in "-n", "-np", "--np":
            self.assertEqual(lines(option, 3, LAUNCHED, "hello"), [f"{rank} of 3 in program 0" for rank in range(3)])
        self.assertEqual(len(lines("echo")), len(CPUS))
        self.assertEqual(len(lines("-n", len(CPUS) + 9, LAUNCHED, "hello")), len(CPUS) + 9)

    def test_several_programs(self) -> None:
        self.assertEqual(
            lines("-n", 1, LAUNCHED, "hello", ":", "-n", 2, LAUNCHED, "hello"),
            ["0 of 3 in program 0", "1 of 3 in program 1", "2 of 3 in program 1"],
        )

    def test_singleton_and_mpirun(self) -> None:
        self.assertEqual(run(LAUNCHED, "hello").stdout, "0 of 1 in program 0\n")
        self.assertEqual(run(BUILD / "bin/mpirun", "-n", 1, LAUNCHED, "hello").stdout, "0 of 1 in program 0\n")

    def test_other_launchers_flags(self) -> None:
        self.assertEqual(lines("--oversubscribe", "--allow-run-as-root", "-n", 1, "echo", "-n", "a", "-x"), ["a -x"])

    def test_variables(self) -> None:
        show = ("sh", "-c", "echo $A $B $C $D")
        words = ("-x", "A=1", "-x", "D", "-genv", "B", 2, "-env", "C", 3, "-env", "A", 5, "-n", 1, *show, ":", *show)
        self.assertEqual(lines(*words, env={"D": "4"}), ["1 2 4", "5 2 3 4"])

    def test_folders(self) -> None:
        self.assertEqual(lines("-wdir", "/usr", "-n", 1, "pwd", "-P", ":", "pwd", "-P", cwd="/"), ["/", "/usr"])
        self.assertEqual(len(lines("-n", 1, LAUNCHED.name, "hello", cwd=LAUNCHED.parent)), 1)

    def test_mistakes(self) -> None:
        for words, status, phrase in (
            ((), 2, "no program"),
            (("-n", 0, "true"), 2, "number of ranks is '0'"),
            (("-n", "1000000", "true"), 2, "from 1 to"),
            (("-n", 1, "true", ":"), 2, "no program"),
            (("--timeout", "soon", "true"), 2, "'soon'"),
            (("--bind-to", "chair", "true"), 2, "'chair'"),
            (("--fly", "true"), 2, "--fly"),
            (("-n", 2, "no-such-program"), 127, "no-such-program"),
            (("-n", 1, "sleep", 1000, ":", "/dev/null"), 126, "rank 1: /dev/null"),
            (("-wdir", "/no/such/folder", "true"), 127, "/no/such/folder"),
        ):
            with self.subTest(words):
                self.assert_result(mpiexec(*words), status, phrase)

    def test_misspelt_settings(self) -> None:
        result = mpiexec("-n", 3, LAUNCHED, "hello", env={"WEFT_EAGER_LIMT": "1"})
        self.assert_result(result, 0)
        self.assertEqual(result.stderr.count("WEFT_EAGER_LIMIT"), 1)
        self.assert_result(mpiexec("-x", "WEFT_WAIT=slep", "true"), 2, "did you mean 'sleep'")
        self.assertIn("did you mean 'sleep'", run(LAUNCHED, "hello", env={"WEFT_WAIT": "slep"}).stderr)


class Binding(JobTest):
    def shares(self, *words: object) -> list[set[int]]:
        output = lines(*words, sys.executable, "-c", "import os; print(*os.sched_getaffinity(0))")
        return [set(map(int, line.split())) for line in output]

    def test_default_divides_all_cpus(self) -> None:
        for ranks in {1, min(2, len(CPUS))}:
            self.assertEqual(sorted(cpu for share in self.shares("-n", ranks) for cpu in share), sorted(CPUS))

    def test_choices(self) -> None:
        self.assertEqual(self.shares("-n", 2, "--bind-to", "none"), [CPUS, CPUS])
        self.assertEqual([len(share) for share in self.shares("-n", 2, "--bind-to", "hwthread")], [1, 1])
        for what in "core", "l3cache", "numa", "socket":
            self.assertLessEqual(self.shares("-n", 1, "--bind-to", what)[0], CPUS)

    def test_keeps_to_the_allowed_cpus(self) -> None:
        self.addCleanup(os.sched_setaffinity, 0, CPUS)
        os.sched_setaffinity(0, {max(CPUS)})
        self.assertEqual(self.shares("-n", 2), [{max(CPUS)}] * 2)


class Streams(JobTest):
    def test_whole_lines(self) -> None:
        script = "for i in $(seq 200); do printf a$WEFT_RANK; printf b$WEFT_RANK; echo; done"
        self.assertEqual(lines("-n", 4, "sh", "-c", script), [f"a{r}b{r}" for r in range(4) for _ in range(200)])

    def test_long_lines_and_a_last_unfinished_one(self) -> None:
        self.assertEqual(lines("-n", 3, "printf", "%01000000d\\n", 0), ["0" * 1000000] * 3)
        self.assertEqual(mpiexec("-n", 1, "printf", "end").stdout, "end")

    def test_tags(self) -> None:
        result = mpiexec("--tag-output", "-n", 2, "sh", "-c", "echo a; echo b; echo c >&2")
        self.assertEqual(sorted(result.stdout.splitlines()), ["[0] a", "[0] b", "[1] a", "[1] b"])
        self.assertEqual(sorted(result.stderr.splitlines()), ["[0] c", "[1] c"])

    def test_input_reaches_rank_0_alone(self) -> None:
        data = random.Random(1).randbytes(3 << 20)
        self.assertEqual(mpiexec("-n", 3, "cat", input=data, text=False).stdout, data)

    def test_a_prompt_shows_on_a_terminal(self) -> None:
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        job = self.start(MPIEXEC, "--timeout", 60, "-n", 1, "sh", "-c", "[ -t 1 ] && printf ?; read x", stdout=theirs)
        os.close(theirs)
        self.assertEqual(os.read(ours, 1), b"?")
        job.stdin.write(b"\n")
        self.finish(job, 0)

    def test_a_reader_that_leaves_ends_the_job(self) -> None:
        self.assertEqual(run("sh", "-c", '"$0" -n 2 yes | head -1', MPIEXEC).stdout, "y\n")

    def test_lost_output_is_a_failure(self) -> None:
        self.assert_result(run("sh", "-c", '"$0" -n 1 echo a >/dev/full', MPIEXEC), 1, "No space left")


class Failures(JobTest):
    def test_the_rank_and_the_cause_are_named(self) -> None:
        for behaviour, status, phrase in (
            ("crash", 128 + signal.SIGKILL, "rank 2 was ended by signal 9"),
            ("abort", 7, "rank 2 aborted the job with code 7"),
            ("abort-256", 1, "with code 256"),
            ("exit", 3, "rank 2 exited with status 3"),
            ("exit-0", 1, "rank 2 exited with status 0 without calling MPI_Finalize"),
            ("no-init", 1, "rank 1 exited without calling MPI_Init"),
            ("status-after-finalize", 9, ""),
            ("bad-rank", 6, "MPI_Send on rank 2: dest is 99"),
            ("truncate", 15, "MPI_Recv on rank 2: a message of 400 bytes from rank 0, tag 7, does not fit in 40"),
        ):
            with self.subTest(behaviour):
                result = mpiexec("-n", 3, LAUNCHED, behaviour)
                self.assert_result(result, status, phrase)
                self.assert_all_end([int(word) for word in result.stdout.split()[1::2]])

    def test_a_wrapper_does_not_hide_a_failure(self) -> None:
        for behaviour, status, phrase in ("abort", 7, "rank 1 aborted"), ("crash", 1, "rank 1 ended without calling"):
            with self.subTest(behaviour):
                result = mpiexec("-n", 2, "sh", "-c", f'"$0" {behaviour}; sleep 1000', LAUNCHED)
                self.assert_result(result, status, phrase)

    def test_another_launchers_ranks_are_refused(self) -> None:
        self.assertIn("another launcher", run(LAUNCHED, "hello", env={"PMI_SIZE": "4"}).stderr)


class Signals(JobTest):
    # Each rank ignores SIGTERM, and leaves a process in a session of its own.
    STUBBORN = ("sh", "-c", 'trap "" TERM; setsid sleep 1000 & echo ready $!; exec "$0" wait', LAUNCHED)

    def test_forwarding(self) -> None:
        script = 'trap "echo got; exit" USR1; echo ready $$; while :; do sleep 0.05; done'
        job = self.start(MPIEXEC, "-n", 2, "sh", "-c", script)
        self.ready(job, 2)
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(self.finish(job, 0), "got\ngot\n")

    def test_signals_that_end_the_job(self) -> None:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            default = ("env", f"--default-signal={number}")
            job = self.start(*default, MPIEXEC, "-n", 2, LAUNCHED, "wait")
            pids = self.ready(job, 2)
            job.send_signal(number)
            self.finish(job, 128 + number)
            self.assert_all_end(pids)

    def test_nothing_outlives_a_killed_launcher_or_agent(self) -> None:
        for victim in "launcher", "agent":
            with self.subTest(victim), tempfile.TemporaryDirectory() as folder:
                job = self.start(MPIEXEC, "-n", 2, *self.STUBBORN, cwd=folder, env={"TMPDIR": folder})
                pids = self.ready(job, 4)
                agent = int(Path(f"/proc/{pids[-1]}/stat").read_text().rpartition(")")[2].split()[1])
                os.kill(job.pid if victim == "launcher" else agent, signal.SIGKILL)
                self.finish(job, -signal.SIGKILL if victim == "launcher" else 128 + signal.SIGKILL)
                self.assert_all_end([*pids, agent])
                self.assertEqual(os.listdir(folder), [])

    def test_the_time_limit_ends_stubborn_ranks(self) -> None:
        result = mpiexec("--timeout", 0.3, "-n", 2, *self.STUBBORN)
        self.assert_result(result, 124, "time limit of 0.3 s")
        self.assert_all_end([int(word) for word in result.stdout.split()[1::2]])


class Hangs(JobTest):
    VIEW = (
        "rank 0: in MPI_Recv, receiving with tag 12 on halo, waiting for rank 1",
        "holds an unmatched message of 4 bytes from rank 0 with tag 11 on halo",
        "ranks 2-4: in MPI_Recv, receiving with tag 13 on MPI_COMM_WORLD, waiting for rank 0",
        "cycle: rank 0 -> 1 -> 0",
    )

    def test_a_report_comes_once_and_the_job_waits_on(self) -> None:
        job = self.start(MPIEXEC, "-n", 5, LAUNCHED, "deadlock", env=QUICK_REPORT)
        self.assertIn("deadlock", read_line(job.stderr))
        status = run(BUILD / "bin/weft", "status", job.pid)
        job.terminate()
        rest = self.finish(job, 128 + signal.SIGTERM)
        self.assertNotIn("deadlock:", rest)
        self.assertIn(f"job {job.pid}, 5 ranks", status.stdout)
        for phrase in self.VIEW:
            self.assertIn(phrase, rest)
            self.assertIn(phrase, status.stdout)
        self.assert_result(run(BUILD / "bin/weft", "status", job.pid), 1, "no such job")

    def test_abort_on_deadlock(self) -> None:
        result = mpiexec("-n", 5, LAUNCHED, "deadlock", env=QUICK_REPORT | {"WEFT_DEADLOCK": "abort"})
        self.assert_result(result, 125, *self.VIEW)

    def test_a_rank_that_computes_is_no_deadlock(self) -> None:
        self.assertEqual(lines("-n", 3, LAUNCHED, "slow", env=QUICK_REPORT), [])

    def test_the_time_limit_shows_the_view(self) -> None:
        self.assert_result(mpiexec("--timeout", 3, "-n", 5, LAUNCHED, "deadlock"), 124, *self.VIEW)


if __name__ == "__main__":
    unittest.main()
