"""Generated fabrics, the command under test, and the real OpenSM on the ibsim simulator."""

import json
import os
import random
import subprocess
import tempfile
import time
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

End = tuple[str, int]
Argument = str | Path


class Fabric:
    """Hosts are named h0000 onwards, and everything else is a switch."""

    def __init__(self) -> None:
        self.ports: dict[str, dict[int, End]] = {}
        self.roots: list[str] = []
        self.hosts: list[str] = []
        self.speeds: dict[End, str] = {}

    @property
    def switches(self) -> list[str]:
        return [name for name in self.ports if not name.startswith("h")]

    def join(self, one: str, other: str) -> None:
        a, b = (max(self.ports.setdefault(name, {}), default=0) + 1 for name in (one, other))
        self.ports[one][a], self.ports[other][b] = (other, b), (one, a)

    def add_hosts(self, switch: str, count: int) -> None:
        for _ in range(count):
            self.hosts.append(f"h{len(self.hosts):04}")
            self.join(self.hosts[-1], switch)

    def cut(self, name: str, port: int) -> None:
        peer, peer_port = self.ports[name].pop(port)
        del self.ports[peer][peer_port]

    def trunks(self) -> list[End]:
        ends = (((name, port), peer) for name in self.switches for port, peer in self.ports[name].items())
        return [end for end, peer in ends if end < peer and not peer[0].startswith("h")]

    def damage(self, count: int, seed: int) -> "Fabric":
        for end in random.Random(seed).sample(self.trunks(), count):
            self.cut(*end)
        return self

    def lids(self, lmc: int = 0) -> dict[str, int]:
        return {name: (i + 1) << lmc for i, name in enumerate(self.ports)}

    def guids(self) -> dict[str, int]:
        return {name: 0x100000 + 2 * i for i, name in enumerate(self.ports)}

    def ibnetdiscover(self, lmc: int = 0) -> str:
        lid, guid, lines = self.lids(lmc), self.guids(), []
        label = {name: f'"{"H" if name[0] == "h" else "S"}-{guid[name]:016x}"' for name in self.ports}
        for name, ports in self.ports.items():
            if name[0] == "h":
                lines.append(f'\nCa\t2 {label[name]}\t\t# "{name} HCA-1"')
            else:
                lines.append(f'\nSwitch\t64 {label[name]}\t\t# "{name}" base port 0 lid {lid[name]} lmc 0')
            for port, (peer, peer_port) in ports.items():
                own = (f"({guid[name] + 1:x}) ", f"lid {lid[name]} lmc {lmc} ") if name[0] == "h" else ("", "")
                speed = self.speeds.get((name, port)) or self.speeds.get((peer, peer_port), "4xQDR")
                lines.append(
                    f'[{port}]{own[0]}\t{label[peer]}[{peer_port}]\t# {own[1]}"{peer}" lid {lid[peer]} {speed}'
                )
        return "\n".join(lines) + "\n"

    def ibsim(self) -> str:
        blocks = []
        for name in self.hosts + self.switches:
            ports = self.ports[name]
            head = f'{"Hca" if name[0] == "h" else "Switch"}\t{max(ports)} "{name}"\n'
            blocks.append(head + "".join(f'[{port}]\t"{peer}"[{at}]\n' for port, (peer, at) in ports.items()))
        return "\n".join(blocks)


def two_levels(leaves: int, hosts: int, spines: int, cables: int = 1) -> Fabric:
    fabric = Fabric()
    fabric.roots = [f"spine{i:02}" for i in range(spines)]
    for leaf in range(leaves):
        fabric.add_hosts(f"leaf{leaf:02}", hosts)
        for spine in fabric.roots * cables:
            fabric.join(f"leaf{leaf:02}", spine)
    return fabric


def three_levels(pods: int, width: int) -> Fabric:
    """Each pod has WIDTH leaves of WIDTH hosts."""
    fabric = Fabric()
    fabric.roots = [f"spine{plane:02}_{i:02}" for plane in range(width) for i in range(width)]
    for pod in range(pods):
        for leaf in range(width):
            fabric.add_hosts(f"leaf{pod:02}_{leaf:02}", width)
            for plane in range(width):
                fabric.join(f"leaf{pod:02}_{leaf:02}", f"mid{pod:02}_{plane:02}")
        for i, spine in enumerate(fabric.roots):
            fabric.join(f"mid{pod:02}_{i // width:02}", spine)
    return fabric


def irregular(switches: int, hosts: int, chords: int, seed: int = 0) -> Fabric:
    """A ring, and CHORDS further cables between random switches."""
    fabric, rng = Fabric(), random.Random(seed)
    names = [f"switch{i:02}" for i in range(switches)]
    fabric.roots = names[:1]
    for name in names:
        fabric.add_hosts(name, hosts)
    for i, name in enumerate(names):
        fabric.join(name, names[(i + 1) % switches])
    for _ in range(chords):
        fabric.join(*rng.sample(names, 2))
    return fabric


def weft_path() -> Path:
    return Path(os.environ.get("BUILD", "build")).resolve() / "bin" / "weft"


def run(*arguments: Argument) -> subprocess.CompletedProcess[str]:
    return subprocess.run([weft_path(), "fabric", *arguments], capture_output=True, text=True, timeout=120)


def report(*arguments: Argument) -> Any:
    result = run(*arguments, "--json")
    assert result.returncode in (0, 1) and result.stdout and "Sanitizer" not in result.stderr, result.stderr
    return json.loads(result.stdout)


def read_tables(text: str) -> dict[int, dict[int, int]]:
    """Ports by switch GUID and LID."""
    tables: dict[int, dict[int, int]] = {}
    for words in map(str.split, text.splitlines()):
        if words[:1] == ["Unicast"]:
            table = tables[int(words[words.index("guid") + 1], 16)] = {}
        elif words and words[0].startswith("0x"):
            table[int(words[0], 16)] = int(words[1])
    return tables


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def shuffled(self, fabric: Fabric, ranks_each: int = 1) -> Path:
        hosts = random.Random(1).sample(fabric.hosts, len(fabric.hosts))
        return self.write("hosts", "".join(f"{host}\n" * ranks_each for host in hosts))


class Simulator:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        own = {"IBSIM_SOCKNAME": f"weft{os.getpid()}", "OSM_CACHE_DIR": str(folder), "OSM_TMP_DIR": str(folder)}
        self.environment = os.environ | own | {"PATH": os.environ["PATH"] + ":/usr/sbin"}

    def run(self, *command: Argument) -> str:
        return subprocess.run(
            ["ibsim-run", *command],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=90,
            check=True,
        ).stdout

    def opensm(self, *options: Argument) -> str:
        """Routes the fabric once, leaves opensm-lfts.dump in the folder, and returns the log."""
        log = self.folder / "opensm.log"
        self.run("opensm", "-o", "-e", "-D", "0x47", "-f", log, "--dump_files_dir", self.folder, *options)
        return log.read_text()


@contextmanager
def simulate(network: str, folder: Path) -> Iterator[Simulator]:
    simulator = Simulator(folder)
    (folder / "ibsim.net").write_text(network)
    command = ["ibsim", "-s", "-n", "-N", "4096", "-S", "512", "-P", "20000", str(folder / "ibsim.net")]
    log = folder / "ibsim.log"
    with log.open("w") as out, subprocess.Popen(command, env=simulator.environment, stdout=out, stderr=out) as process:
        try:
            deadline = time.monotonic() + 30
            while f"@{simulator.environment['IBSIM_SOCKNAME']}:ctl" not in Path("/proc/net/unix").read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-1000:]
                time.sleep(0.02)
            yield simulator
        finally:
            process.kill()
