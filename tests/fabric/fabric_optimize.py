"""`weft fabric optimize` and `place`."""

import random
import unittest
from typing import Any

import model
from fabrics import Argument, Case, Fabric, irregular, report, three_levels, two_levels


class Optimize(Case):
    def optimize(self, fabric: Fabric, *options: Argument, lmc: int = 0) -> Any:
        topology = self.write("topology", fabric.ibnetdiscover(lmc))
        return report("optimize", topology, *options, "--effort", "0.03", "-o", self.folder / "new")

    def new_tables(self, fabric: Fabric) -> model.Tables:
        return model.parse(fabric, (self.folder / "new").read_text())

    def test_tables_are_complete_and_cannot_deadlock(self) -> None:
        for seed in range(24):
            fabric = [
                two_levels(5, 2, 4).damage(3, seed),
                three_levels(2, 3).damage(5, seed),
                irregular(5 + seed, 1, seed // 2, seed),
            ][seed % 3]
            if seed % 4 == 0:
                fabric.add_hosts(fabric.roots[0], 1)
            worst = ["--worst"] if seed % 5 == 0 else []
            self.optimize(fabric, "--hostfile", self.shuffled(fabric), "--pattern", "doubling", *worst, lmc=seed % 2)
            self.assertFalse(model.has_loop(fabric, self.new_tables(fabric), list(fabric.ports), seed % 2), seed)

    def test_whole_trees_in_natural_order_have_no_contention(self) -> None:
        for fabric in two_levels(8, 4, 4), two_levels(6, 6, 3, 2), three_levels(6, 3):
            self.assertEqual(self.optimize(fabric)["after"][0]["mean"], 1)

    def test_damaged_tree_comes_near_the_bound(self) -> None:
        shift = self.optimize(three_levels(8, 4).damage(6, 1))["after"][0]
        self.assertLess(shift["mean"], 1.1 * shift["lower_bound"])

    def test_irregular_fabrics_take_detours(self) -> None:
        self.assertLess(self.optimize(irregular(6, 2, 0))["after"][0]["mean"], 3)  # the best of up-down paths
        result = self.optimize(irregular(12, 4, 24))
        self.assertLess(result["after"][0]["mean"], 0.8 * result["before"][0]["mean"])

    def test_shuffled_stencil_gains_and_others_do_not_lose(self) -> None:
        fabric = two_levels(16, 8, 8)
        traffic: list[Argument] = ["--hostfile", self.shuffled(fabric), "--pattern", "stencil:8x4x4"]
        result = self.optimize(fabric, *traffic)
        (before, others_before), (after, others_after) = result["before"], result["after"]
        self.assertLessEqual(2 * after["mean"], before["mean"])
        self.assertLess(others_after["mean"], 1.05 * others_before["mean"])
        read_back = report("analyze", self.folder / "topology", self.folder / "new", *traffic)
        self.assertEqual(read_back["patterns"][0]["mean"], after["mean"])
        first = (self.folder / "new").rename(self.folder / "first")
        self.assertLessEqual(self.optimize(fabric, first, *traffic, "--seed", "2")["after"][0]["mean"], after["mean"])
        self.optimize(fabric, *traffic)
        self.assertEqual(first.read_text(), (self.folder / "new").read_text())

    def test_a_mix_follows_its_weights(self) -> None:
        fabric = two_levels(8, 6, 6)
        hosts = self.shuffled(fabric)
        means = []
        for one, other in ("100", "1"), ("1", "100"):
            mix = "--pattern", f"stencil:4x4x3@{one}", "--pattern", f"random:6@{other}"
            means.append([pattern["mean"] for pattern in self.optimize(fabric, "--hostfile", hosts, *mix)["after"]])
        self.assertLess(means[0][0], means[1][0])
        self.assertLess(means[1][1], means[0][1])

    def test_traffic_avoids_a_slow_cable(self) -> None:
        fabric = two_levels(4, 2, 3)
        fabric.speeds["leaf00", 3] = "1xSDR"
        self.assertLessEqual(self.optimize(fabric)["after"][0]["slowdown"], 2)

    def test_further_lids_take_other_paths(self) -> None:
        fabric = two_levels(3, 2, 2)
        self.optimize(fabric, lmc=1)
        table, lid = self.new_tables(fabric)["leaf00"], fabric.lids(1)["h0005"]
        self.assertNotEqual(table[lid], table[lid + 1])

    def test_worst_tables_share_one_cable(self) -> None:
        self.assertEqual(self.optimize(two_levels(6, 5, 5), "--worst")["after"][0]["worst"], 5)

    def test_place_reorders_the_same_hosts(self) -> None:
        fabric = two_levels(12, 6, 6)
        topology = self.write("topology", fabric.ibnetdiscover())
        tables = self.write("tables", model.dump(fabric, model.random_tables(fabric, 1)))
        for ranks_each, pattern in (1, "stencil:4x4x3"), (2, "stencil:8x4x3"):
            hosts = sorted(random.Random(1).sample(fabric.hosts, 48) * ranks_each)
            given, placed = self.write("given", "\n".join(hosts)), self.folder / "placed"
            common = topology, tables, "--pattern", pattern, "--hostfile"
            result = report("place", *common, given, "--effort", "0.1", "-o", placed)
            self.assertEqual(sorted(placed.read_text().split()), hosts)
            self.assertLess(result["after"][0]["mean"], 0.85 * result["before"][0]["mean"])
            self.assertEqual(report("analyze", *common, placed)["patterns"][0]["mean"], result["after"][0]["mean"])


if __name__ == "__main__":
    unittest.main()
