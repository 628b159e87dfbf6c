"""Files as people save them, and bad ones."""

import gzip
import random
import unittest
from xml.etree import ElementTree

import model
from fabrics import Argument, Case, report, run, two_levels


class Input(Case):
    def setUp(self) -> None:
        super().setUp()
        self.fabric = two_levels(3, 2, 2)
        self.topology_text = self.fabric.ibnetdiscover()
        self.tables_text = model.dump(self.fabric, model.random_tables(self.fabric, 1))
        self.topology, self.tables = self.write("topology", self.topology_text), self.write("tables", self.tables_text)
        self.expected = report("analyze", self.topology, self.tables)

    def refused(self, message: str, *arguments: Argument) -> None:
        result = run(*arguments)
        self.assertEqual((result.returncode, result.stdout), (2, ""), result.stderr)
        self.assertRegex(result.stderr, message)

    def test_line_ends_comments_and_gzip_make_no_difference(self) -> None:
        def saved(name: str, text: str) -> Argument:
            return self.write(name, gzip.compress(("\ufeff" + text.replace("\n", " \r\n\r\n  # note\r\n")).encode()))

        hosts = saved("h", "".join(f"{host.upper()}.example.org # a rank\n" for host in self.fabric.hosts))
        topology = saved("t", 'DR path slid 0; dlid 0; 0 -> new Switch {0} portnum 0 lid 0-0 ""\n' + self.topology_text)
        self.assertEqual(report("analyze", topology, saved("r", self.tables_text), "--hostfile", hosts), self.expected)

    def test_ibroute_files_in_a_folder(self) -> None:
        (self.folder / "routes").mkdir()
        for i, table in enumerate(self.tables_text.split("lids dumped\n")[:-1]):
            ending = "/usr/sbin/ibroute: iberror: failed: dump tables: linear forwarding table get failed\n"
            self.write(f"routes/{i}", table.rpartition("\n")[0] + "\n" + ending)
        self.assertEqual(report("analyze", self.topology, self.folder / "routes"), self.expected)

    def test_a_last_lid_that_dump_fts_drops_is_explained(self) -> None:
        fabric = two_levels(6, 9, 4)
        tables = model.random_tables(fabric, 1)
        for table in tables.values():
            del table[64]
        topology, text = self.write("t", fabric.ibnetdiscover()), model.dump(fabric, tables)
        self.assertEqual(run("analyze", topology, self.write("r", text)).stderr, "")
        result = run("analyze", topology, self.write("r", text.replace("64 lids dumped", "63 valid lids dumped")))
        self.assertRegex(result.stderr, r"^weft: \S*r:65: LID 64 is missing.*dump_fts.*\n$")

    def test_odd_and_repeated_names(self) -> None:
        text = self.topology_text.replace('"leaf00"', '"<a> & "b" # lid 9 é"').replace('"leaf01"', '"leaf02"')
        for host in "h0000", "h0001":
            text = text.replace(f'"{host} HCA-1"', '"MT25408 ConnectX"')
        topology, picture = self.write("odd", text), self.folder / "picture"
        result = report("analyze", topology, self.tables, "--top", "99", "--picture", picture)
        names = {link["link"].partition("[")[0] for link in result["patterns"][0]["worst_links"]}
        guid = f"0x{self.fabric.guids()['h0000'] + 1:016x}"
        self.assertLessEqual({'<a> & "b" # lid 9 ??', guid, f"leaf02 (lid {self.fabric.lids()['leaf01']})"}, names)
        self.assertEqual(result["hosts"], 6)
        ElementTree.parse(picture)
        self.assertEqual(report("analyze", topology, "--hostfile", self.write("h", f"{guid}\nh0004"))["ranks"], 2)

    def test_a_dump_cut_anywhere_is_refused(self) -> None:
        rng = random.Random(1)
        for _ in range(40):
            cut = self.write("cut", self.topology_text[: rng.randrange(200, len(self.topology_text) - 20)])
            self.refused(r"cut:\d+: .*cut off", "analyze", cut, self.tables)
            cut = self.write("cut", self.tables_text[: rng.randrange(1, len(self.tables_text) - 100)])
            self.refused(r"cut:\d+: .*cut off", "analyze", self.topology, cut)
        cut = self.write("cut", gzip.compress(self.tables_text.encode())[:-30])
        self.refused(r"cut:\d+: .*cut off", "analyze", self.topology, cut)

    def test_damaged_files_never_crash(self) -> None:
        rng = random.Random(2)
        for attempt in range(120):
            texts = [bytearray(self.topology_text.encode()), bytearray(self.tables_text.encode())]
            at = rng.randrange(len(texts[attempt % 2]))
            texts[attempt % 2][at : at + rng.randrange(3)] = rng.choice(
                [b"", b"0", b"-", b"9" * 30, b"\0", b'"', b"\n"]
            )
            result = run("analyze", self.write("a", bytes(texts[0])), self.write("b", bytes(texts[1])))
            self.assertIn(result.returncode, (0, 1, 2))
            self.assertNotRegex(result.stderr, "Sanitizer|runtime error")

    def test_tables_from_another_fabric(self) -> None:
        for other in two_levels(4, 2, 2), two_levels(3, 2, 1), two_levels(2, 3, 3):
            tables = self.write("other", model.dump(other, model.random_tables(other, 1)))
            self.refused(r"other:\d+: .*another fabric", "analyze", self.topology, tables)
        self.refused(r"tables:1: .*ibnetdiscover", "analyze", self.tables, self.topology)

    def test_partitioned_fabric(self) -> None:
        self.fabric.cut("leaf02", 3)
        self.fabric.cut("leaf02", 4)
        topology = self.write("split", self.fabric.ibnetdiscover())
        self.refused(r"split:\d+: the fabric is partitioned.*leaf02", "optimize", topology, "-o", self.folder / "out")
        self.assertFalse((self.folder / "out").exists())

    def test_bad_hosts_patterns_and_options(self) -> None:
        cases: list[tuple[str, list[Argument]]] = [
            ("h:3: .*no host 'h9'", ["--hostfile", self.write("h", "h0000\n\nh9\n")]),
            ("slots:1: expected one host", ["--hostfile", self.write("slots", "h0000 slots=4\n")]),
            ("absent: No such file", ["--hostfile", self.folder / "absent"]),
            ("needs 8 ranks, but the placement has 6", ["--pattern", "stencil:2x2x2"]),
            ("must be a number", ["--pattern", "stencil:2xx3"]),
            ("must be a number", ["--pattern", "shift@-1"]),
            ("no pattern 'swift'", ["--pattern", "swift"]),
            ("m:2: there is no rank 6", ["--pattern", f"matrix:{self.write('m', chr(10) + '0 6 1')}"]),
            ("n:1: expected", ["--pattern", f"matrix:{self.write('n', '0 1')}"]),
            ("does not take --worst", ["--worst"]),
            ("--fast is not an option", ["--fast"]),
            ("will not be overwritten", ["--picture", self.tables]),
            ("cannot write", ["--picture", self.folder / "absent" / "picture"]),
        ]
        for message, options in cases:
            self.refused(message, "analyze", self.topology, self.tables, *options)
        self.assertEqual(self.tables.read_text(), self.tables_text)


if __name__ == "__main__":
    unittest.main()
