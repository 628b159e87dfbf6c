"""The launcher's promises to spawned processes, to programs started without it, and to jobs that connect."""

import signal
import socket
import subprocess
import unittest

from harness import BUILD, LAUNCHED, MPIEXEC, JobTest, mpiexec, read_line, run

TWO_JOBS = BUILD / "tests/bin/test_two_jobs"


def launcher(ranks: int) -> tuple[object, ...]:
    """No ranks stands for no launcher."""
    return (MPIEXEC, "--timeout", 60, "-n", ranks) if ranks else ()


class Spawning(JobTest):
    def test_without_a_launcher(self) -> None:
        result = run(BUILD / "tests/bin/test_spawn")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_a_childs_failure_ends_the_job(self) -> None:
        phrase = "rank 3 (rank 1 of a world that rank 0 spawned)"
        self.assert_result(mpiexec("-n", 2, LAUNCHED, "spawn", "abort"), 7, phrase)
        self.assert_result(mpiexec("-n", 2, LAUNCHED, "spawn", "no-init"), 1, phrase, "without calling MPI_Init")
        self.assert_result(run(LAUNCHED, "spawn", "crash"), -signal.SIGTERM, "rank 2 (rank 1 of")

    def test_children_do_not_outlive_a_killed_job(self) -> None:
        for ranks in 0, 1:
            job = self.start(*launcher(ranks), LAUNCHED, "spawn", "wait")
            pids = self.ready(job, 3)
            job.kill()
            self.finish(job, -signal.SIGKILL)
            self.assert_all_end(pids)

    def test_waiting_for_children_that_have_gone_is_a_deadlock(self) -> None:
        settings = {"WEFT_DEADLOCK_AFTER": "1", "WEFT_DEADLOCK": "abort"}
        result = mpiexec("-n", 1, LAUNCHED, "spawn", "hello", env=settings)
        self.assert_result(result, 125, "waiting for rank 2", "ranks 1-2: has finalised")


class Connecting(JobTest):
    def serve(self, ranks: int, role: str = "serve") -> tuple[subprocess.Popen[bytes], str]:
        server = self.start(*launcher(ranks), TWO_JOBS, role)
        return server, read_line(server.stdout)

    def test_clients_come_and_go(self) -> None:
        for ranks in 0, 2:
            server, port = self.serve(ranks)
            for client_ranks in 0, 3, 1:
                server.stdin.write(b"\n")
                self.assert_result(run(*launcher(client_ranks), TWO_JOBS, "call", port), 0)
            self.assertEqual(self.finish(server, 0), "worked\n" * 3)
            self.assertIn("MPI_ERR_PORT", run(TWO_JOBS, "call", port).stderr)

    def test_three_jobs_in_one_communicator(self) -> None:
        server, port = self.serve(2, "host")
        second = self.start(*launcher(2), TWO_JOBS, "cohost", port)
        self.assertEqual(read_line(server.stdout), "merged")
        self.assert_result(run(*launcher(2), TWO_JOBS, "call", port), 0)
        self.finish(server, 0)
        self.finish(second, 0)

    def test_join(self) -> None:
        jobs = []
        for ranks, end in enumerate(socket.socketpair()):
            with end:
                jobs.append(self.start(*launcher(ranks), TWO_JOBS, "join", end.fileno(), pass_fds=[end.fileno()]))
        for job in jobs:
            self.assertEqual(self.finish(job, 0), "worked\n")

    def test_a_client_may_finish_at_once(self) -> None:
        for _ in range(10):
            server, port = self.serve(4, "collect")
            self.assert_result(run(TWO_JOBS, "drop-off", port), 0)
            self.finish(server, 0)

    def test_a_launcher_that_the_library_starts_keeps_no_socket_open(self) -> None:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                job = self.start(TWO_JOBS, "hang-up", theirs.fileno(), pass_fds=[theirs.fileno()])
            ours.settimeout(60)
            self.assertEqual(ours.recv(1), b"")
        self.finish(job, 0)

    def test_a_failure_ends_the_jobs_that_are_connected(self) -> None:
        server, port = self.serve(2)
        server.stdin.write(b"\n")
        self.assert_result(run(*launcher(1), TWO_JOBS, "crash", port), 128 + signal.SIGKILL)
        self.assertIn("this job is connected, has failed", self.finish(server, 1))

    def test_a_client_that_gives_up_does_no_harm(self) -> None:
        server, port = self.serve(1)
        self.assert_result(mpiexec("--timeout", 1, "-n", 1, TWO_JOBS, "call", port), 124)
        server.stdin.write(b"\n")
        self.assert_result(run(TWO_JOBS, "call", port), 0)
        self.finish(server, 0)

    def test_a_server_that_ends_refuses_those_who_wait(self) -> None:
        server, port = self.serve(1)
        client = self.start(*launcher(2), TWO_JOBS, "call", port)
        self.assertEqual(read_line(client.stdout), "calling")
        self.finish(server, 0)
        self.assertIn("MPI_ERR_PORT", client.communicate(timeout=60)[1].decode())

    def test_names_reach_other_jobs_only_when_asked(self) -> None:
        # In a network namespace of its own, the search sees no jobs but this test's.
        isolated = ("unshare", "--map-root-user", "--net")
        if run(*isolated, "true").returncode:
            self.skipTest("namespaces are not available")
        script = 'echo | "$0" serve | { read port; "$0" look-up; WEFT_NAME_SCOPE=user "$0" look-up; cat; }'
        result = run(*isolated, "sh", "-c", script, TWO_JOBS)
        self.assert_result(result, 0, "is not published in this job")
        self.assertEqual(result.stdout, "worked\n" * 2)


if __name__ == "__main__":
    unittest.main()
