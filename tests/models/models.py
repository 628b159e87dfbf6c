"""Checks each model with spin, and that it fails without its heavy fence."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path


def errors_in(model, *flags):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(model, folder)
        for command in (["spin", *flags, "-a", model.name], ["cc", "-w", "-DSAFETY", "pan.c", "-o", "pan"]):
            subprocess.run(command, cwd=folder, check=True, timeout=100)
        report = subprocess.run(["./pan", "-m100000"], cwd=folder, capture_output=True, text=True, timeout=100).stdout
    assert "max search depth too small" not in report
    return int(re.search(r"errors: (\d+)", report)[1])


class Models(unittest.TestCase):
    def test_handshakes(self):
        for name in ("lock", "sleep"):
            with self.subTest(name):
                model = Path(__file__).with_name(name + ".pml")
                self.assertEqual(errors_in(model), 0)
                self.assertGreater(errors_in(model, "-DNO_FENCE"), 0)


unittest.main()
