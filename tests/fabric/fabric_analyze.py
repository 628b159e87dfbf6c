"""`weft fabric analyze` against a naive model."""

import itertools
import random
import re
import unittest
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

import model
from fabrics import Argument, Case, Fabric, irregular, report, run, three_levels, two_levels


def stencil(x: int, y: int, z: int) -> list[list[model.Flow]]:
    cells = [(i, j, k) for k in range(z) for j in range(y) for i in range(x)]
    steps = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    return [
        [(n, cells.index(((i + a) % x, (j + b) % y, (k + c) % z)), 1) for n, (i, j, k) in enumerate(cells)]
        for a, b, c in steps
    ]


class Analyze(Case):
    def analyze(self, fabric: Fabric, tables: model.Tables, *options: Argument) -> Any:
        files = self.write("topology", fabric.ibnetdiscover()), self.write("tables", model.dump(fabric, tables))
        return report("analyze", *files, *options)

    def check(self, fabric: Fabric, hosts: list[str], pattern: str, phases: list[list[model.Flow]]) -> Any:
        tables, tsv = model.random_tables(fabric, 1), self.folder / "loads"
        hostfile = self.write("hosts", "\n".join(hosts))
        result = self.analyze(fabric, tables, "--hostfile", hostfile, "--pattern", pattern, "--loads", tsv)
        found: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for _, phase, link, load in (line.split("\t") for line in tsv.read_text().splitlines()[1:]):
            found[int(phase)][link] = float(load)
        analysis = result["patterns"][0]
        for number, (flows, summary) in enumerate(zip(phases, analysis["phases"], strict=True)):
            expected = model.loads(fabric, tables, hosts, flows)
            self.assertEqual(found[number], expected, (pattern, number))
            self.assertEqual(summary["busiest"], max(expected.values(), default=0))
            self.assertLessEqual(summary["lower_bound"], summary["busiest"])
        return analysis

    def test_loads_of_each_pattern(self) -> None:
        everyone = range(24)
        patterns: dict[str, list[list[model.Flow]]] = {
            "shift": [[(i, (i + k) % 24, 1) for i in everyone] for k in range(1, 24)],
            "Ring": [[(i, (i + 1) % 24, 1) for i in everyone]],
            "doubling": [[(i, i ^ bit, 1) for i in everyone if i ^ bit < 24] for bit in (1, 2, 4, 8, 16)],
            "stencil:4x3x2": stencil(4, 3, 2),
            "stencil:6x1x4": stencil(6, 4, 1)[:4],
            "collective:bcast_tree": [
                [(i, i + bit, 1) for i in everyone for bit in (1, 2, 4, 8, 16) if i % (2 * bit) == 0 and i + bit < 24]
            ],
        }
        sends = patterns["collective:bcast_tree"][0]
        patterns["collective:bcast_tree"] = [[f for f in sends if f[0].bit_count() == depth] for depth in range(4)]
        patterns["collective:alltoall_pairwise"] = patterns["shift"]
        patterns["collective:allgather_ring"] = patterns["Ring"]
        patterns["collective:barrier_dissemination"] = [patterns["shift"][bit - 1] for bit in (1, 2, 4, 8, 16)]
        for fabric in two_levels(5, 4, 3).damage(2, 1), three_levels(3, 2), irregular(7, 2, 4):
            hosts = random.Random(2).choices(fabric.hosts, k=24)
            for pattern, phases in patterns.items():
                self.check(fabric, hosts, pattern, phases)

    def test_matrix_weighs_phases_by_bytes(self) -> None:
        fabric = two_levels(2, 2, 1)
        matrix = self.write("matrix", "# app\r\n0 2 400\r\n1,3,200 # half\r\n\r\nPHASE\r\n2 0 100\r\n1 1 9999\r\n")
        analysis = self.check(fabric, fabric.hosts, f"matrix:{matrix}", [[(0, 2, 1), (1, 3, 0.5)], [(2, 0, 1)]])
        self.assertAlmostEqual(analysis["slowdown"], 700 / 500)

    def test_every_collective_can_be_planned(self) -> None:
        fabric = two_levels(3, 7, 2)
        refusal = run("analyze", self.write("topology", fabric.ibnetdiscover()), "--pattern", "collective:none")
        names = refusal.stderr.partition("there are")[2].split()
        self.assertIn("allreduce_rabenseifner", names)
        result = self.analyze(fabric, model.random_tables(fabric, 1), *(f"--pattern=collective:{n}" for n in names))
        for analysis in result["patterns"]:
            self.assertGreaterEqual(analysis["mean"], 1, analysis["pattern"])

    def test_random_patterns_are_seeded_permutations(self) -> None:
        fabric = two_levels(4, 4, 4)
        tables = model.random_tables(fabric, 1)
        for pattern in "random:20", "bisection:20":
            runs = [self.analyze(fabric, tables, "--pattern", pattern, "--seed", seed) for seed in "112"]
            self.assertEqual(runs[0], runs[1])
            self.assertNotEqual(runs[0], runs[2])
            self.assertEqual([phase["lower_bound"] for phase in runs[0]["patterns"][0]["phases"]], [1] * 20)

    def test_bound_sees_thin_leaves_and_pods(self) -> None:
        tapered, thin_pod = two_levels(4, 6, 2), three_levels(4, 2)
        thin_pod.cut("mid00_00", 3)
        for fabric, bound in (tapered, 3), (thin_pod, 2):
            phases = self.analyze(fabric, model.random_tables(fabric, 1))["patterns"][0]["phases"]
            self.assertEqual(phases[len(phases) // 2]["lower_bound"], bound)

    def test_a_slow_cable_slows_the_pattern(self) -> None:
        fabric = two_levels(2, 1, 1)
        fabric.speeds["leaf00", 2] = "1xDDR"
        analysis = self.analyze(fabric, model.random_tables(fabric, 1))["patterns"][0]
        self.assertEqual((analysis["mean"], analysis["slowdown"]), (1, 8))

    def test_credit_loops(self) -> None:
        verdicts = set()
        for seed in range(20):
            fabric = irregular(6, 1, seed % 5, seed)
            tables = model.random_tables(fabric, seed)
            loop = self.analyze(fabric, tables)["credit_loop"]
            self.assertEqual(bool(loop), model.has_loop(fabric, tables, fabric.hosts))
            ends = [re.findall(r"\w+(?=\[)", link) for link in loop]
            self.assertTrue(all(a[1] == b[0] for a, b in itertools.pairwise(ends + ends[:1])))
            verdicts.add(bool(loop))
        self.assertEqual(verdicts, {True, False})

    def test_unreachable_pairs(self) -> None:
        fabric = two_levels(3, 2, 1)
        tables, lids = model.random_tables(fabric, 1), fabric.lids()
        del tables["leaf00"][lids["h0005"]]  # two senders meet a hole
        tables["spine00"][lids["h0000"]] = 2  # four go round in a circle
        tables["leaf01"][lids["h0002"]] = 2  # five reach the wrong host
        result = self.analyze(fabric, tables)
        self.assertEqual((result["unreachable_pairs"], result["patterns"][0]["lost_flows"]), (11, 11))
        self.assertEqual(run("analyze", self.folder / "topology", self.folder / "tables").returncode, 1)

    def test_text_and_picture_name_the_worst_link(self) -> None:
        for fabric in two_levels(4, 4, 2, 2), irregular(5, 2, 1):
            worst = self.analyze(fabric, model.random_tables(fabric, 1))["patterns"][0]["worst_links"][0]
            picture = self.folder / "picture.svg"
            text = run("analyze", self.folder / "topology", self.folder / "tables", "--picture", picture).stdout
            self.assertIn(worst["link"], text)
            cables = [path[0].text or "" for path in ElementTree.parse(picture).iterfind(".//{*}path")]
            self.assertEqual(len(cables), len(fabric.trunks()))
            self.assertEqual(max(float(cable.split()[-1]) for cable in cables), worst["worst"])


if __name__ == "__main__":
    unittest.main()
