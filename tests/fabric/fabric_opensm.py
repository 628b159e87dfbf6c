"""The real OpenSM and diagnostics, on a fabric that ibsim simulates."""

import json
import subprocess
import unittest

from fabrics import Case, Fabric, irregular, read_tables, report, simulate, three_levels, two_levels, weft_path


class OpenSM(Case):
    def ibdmchk(self, *options: str) -> str:
        """It crashes after its verdict, so only its text counts."""
        command = ["stdbuf", "-oL", "ibdmchk", "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs"]
        return subprocess.run([*command, *options], cwd=self.folder, capture_output=True, text=True, timeout=60).stdout

    def round_trip(self, fabric: Fabric, lmc: str = "0", minhop_deadlocks: bool = False) -> None:
        ours, dumped = self.folder / "ours", self.folder / "opensm-lfts.dump"
        with simulate(fabric.ibsim(), self.folder) as simulator:
            simulator.opensm("-R", "minhop", "-l", lmc)
            topology = self.write("topology", simulator.run("ibnetdiscover"))
            before = report("analyze", topology, dumped)
            self.assertEqual(bool(before["credit_loop"]), minhop_deadlocks)
            self.assertEqual("-E- credit loops" in self.ibdmchk(), minhop_deadlocks)

            listed = self.write("listed", simulator.run("ibnetdiscover", "-p"))
            grouped = self.write("grouped", simulator.run("ibnetdiscover", "-g", "-f"))
            self.assertEqual(report("analyze", listed, self.write("fts", simulator.run("dump_fts"))), before)
            self.assertEqual(report("analyze", grouped, self.write("fts", simulator.run("dump_fts", "-n"))), before)
            if not minhop_deadlocks:
                live = simulator.run(weft_path(), "fabric", "analyze", "--live", "--json")
                self.assertEqual(json.loads(live), before)

            traffic = "--pattern", "doubling", "--hostfile", self.shuffled(fabric)
            report("optimize", listed, *traffic, "--effort", "0.03", "-o", ours)
            self.assertIn("file tables configured", simulator.opensm("-R", "file", "-U", ours, "-l", lmc))
            self.assertEqual(read_tables(simulator.run("dump_fts")), read_tables(ours.read_text()))
        verdict = self.ibdmchk("-a")  # the paths of switches too
        self.assertIn("no credit loops found", verdict)
        self.assertNotIn("-E-", verdict)
        self.assertEqual(report("analyze", topology, ours)["unreachable_pairs"], 0)

    def test_damaged_tree(self) -> None:
        self.round_trip(three_levels(4, 3).damage(2, 1))

    def test_ring(self) -> None:
        self.round_trip(irregular(6, 2, 0), minhop_deadlocks=True)

    def test_two_ports_and_two_lids_each(self) -> None:
        fabric = two_levels(4, 3, 2)
        fabric.join("h0001", "leaf03")
        self.round_trip(fabric, lmc="1")


if __name__ == "__main__":
    unittest.main()
