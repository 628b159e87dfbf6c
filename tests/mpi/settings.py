"""Protocols, profiles and speculation, as WEFT_STATS shows them."""

import collections
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
PROFILE = "weft-profile 1\n0 1 MPI_COMM_WORLD 5 256K- read\n* * * 5-6 * write\n"
DEFAULT_TRAFFIC = ("5:300000:3:0", "5:200000:2:0", "6:300000:4:0")


def run(*traffic, **settings):
    environment = {**os.environ, "WEFT_STATS": "1", **{f"WEFT_{name}": value for name, value in settings.items()}}
    command = [BUILD / "bin/mpiexec", "--timeout", "60", "-n", "2", BUILD / "tests/bin/test_traffic", *traffic]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=80)


def counters(*traffic, **settings):
    job = run(*traffic, **settings)
    assert job.returncode == 0, job.stderr
    total = collections.Counter()
    for name, value in re.findall(r"(\w+)=(\d+)", job.stderr):
        total[name] += int(value)
    return total


def with_profile(action, text):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(text.encode())
        return action(*DEFAULT_TRAFFIC, PROFILE=file.name)


class Settings(unittest.TestCase):
    def need_kernel_copy(self):
        if not counters("1:300000:1:0", PROTOCOL="read")["read_transfers"]:
            self.skipTest("this machine denies cross-memory attach")

    def test_each_protocol_can_be_forced(self):
        self.need_kernel_copy()
        for protocol, counter in [
            ("pipeline", "pipelined_transfers"),
            ("read", "read_transfers"),
            ("write", "written_transfers"),
            ("buffered", "buffered_sends"),
            ("split", "split_transfers"),
        ]:
            self.assertEqual(counters("1:300000:3:0", "1:300000:2:1", PROTOCOL=protocol)[counter], 5, protocol)

    def test_small_messages_are_eager(self):
        total = counters("1:8:10:0", "1:100000:10:0")
        self.assertEqual((total["rendezvous_sends"], total["eager_sends"]), (0, 40))

    def test_first_matching_rule_wins_however_the_file_was_saved(self):
        self.need_kernel_copy()
        untidy = "\ufeff# tuned\r\n\r\nWeft-Profile 1\r\n0\t1 MPI_COMM_WORLD 5 256k-  READ # big\r\n* * * 5-6 * Write"
        for text in PROFILE, untidy:
            total = with_profile(counters, text)
            self.assertEqual((total["read_transfers"], total["written_transfers"]), (3, 6))

    def test_bad_profiles_name_their_line(self):
        for text, cause in [
            ("", "begins with 'weft-profile 1'"),
            ("weft-profile 2\n", "line 1: the format is version 2"),
            (PROFILE + "* * * x * read\n", "line 4: 'x' is not a number"),
            (PROFILE + "* * * * * teleport\n", "line 4: the protocol is 'teleport'"),
            (PROFILE + "* * read\n", "line 4: a rule has 6 fields"),
        ]:
            job = with_profile(run, text)
            self.assertNotEqual(job.returncode, 0)
            self.assertIn(cause, job.stderr)

    def test_early_receives_are_used(self):
        self.assertEqual(counters("1:300000:20:1")["speculation_hits"], 20)
        self.assertEqual(counters("1:300000:20:1", SPECULATION="never")["speculation_hits"], 0)

    def test_speculation_stops_and_starts_again(self):
        total = counters("1:8:2000:1", "1:300000:20:1")
        self.assertLess(total["speculation_misses"], 20)
        self.assertGreaterEqual(total["speculation_hits"], 19)

    def test_queue_depths_are_counted(self):
        self.assertGreaterEqual(counters("1:8:5:0")["unexpected_depth"], 1)
        self.assertGreaterEqual(counters("1:8:5:1")["posted_depth"], 1)


unittest.main()
