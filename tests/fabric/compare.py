"""Compares `weft fabric optimize` with the five engines of OpenSM, run on ibsim, for the table in docs/fabric.md.

usage: BUILD=build python3 tests/fabric/compare.py FOLDER [FABRIC...]

OpenSM's tables stay in FOLDER, and are used again by later runs.
"""

import random
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from fabrics import Argument, Fabric, irregular, report, simulate, three_levels, two_levels

ENGINES = {"minhop": [], "updn": ["-a", "roots"], "ftree": ["-a", "roots"], "dfsssp": ["-Q"], "nue": ["-Q"]}
FABRICS: dict[str, tuple[Callable[[], Fabric], str]] = {
    "16": (lambda: two_levels(4, 4, 4), "4x2x2"),
    "288": (lambda: two_levels(24, 12, 12), "8x6x6"),
    "288-lost-6": (lambda: two_levels(24, 12, 12).damage(6, 1), "8x6x6"),
    "384-tapered": (lambda: two_levels(24, 16, 8), "8x8x6"),
    "1024": (lambda: three_levels(16, 8), "16x8x8"),
    "1024-lost-20": (lambda: three_levels(16, 8).damage(20, 1), "16x8x8"),
    "12-ring": (lambda: irregular(6, 2, 0), "3x2x2"),
    "128-irregular": (lambda: irregular(32, 4, 64, 1), "8x4x4"),
    # The search was not tuned on these.
    "432-lost-10": (lambda: three_levels(12, 6).damage(10, 2), "12x6x6"),
    "648-doubled-lost-9": (lambda: two_levels(36, 18, 9, 2).damage(9, 3), "9x9x8"),
    "1024-lost-4": (lambda: three_levels(16, 8).damage(4, 4), "16x8x8"),
    "1024-lost-60": (lambda: three_levels(16, 8).damage(60, 5), "16x8x8"),
    "1024-two-levels-lost-16": (lambda: two_levels(32, 32, 32).damage(16, 6), "16x8x8"),
    "120-irregular": (lambda: irregular(20, 6, 60, 7), "6x5x4"),
}


def route(fabric: Fabric, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with simulate(fabric.ibsim(), folder) as simulator:
        for engine, options in ENGINES.items():
            simulator.opensm("-R", engine, *options)
            (folder / "opensm-lfts.dump").rename(folder / engine)
            if engine == "minhop":
                topology = simulator.run("ibnetdiscover")
                guids = {name: guid for guid, name in re.findall(r'Switch.*"S-(\w+)".*"(\w+)"', topology)}
                (folder / "roots").write_text("".join(f"0x{guids[root]}\n" for root in fabric.roots))
    (folder / "topology").write_text(topology)


def compare(folder: Path, title: str, *traffic: Argument) -> None:
    topology = folder / "topology"
    results = {engine: report("analyze", topology, folder / engine, *traffic) for engine in ENGINES}
    best = min(ENGINES, key=lambda engine: (results[engine]["patterns"][0]["mean"], engine != "ftree"))
    start = time.monotonic()
    ours = report("optimize", topology, *traffic, "-o", folder / "weft")["after"]
    seconds = time.monotonic() - start
    others = report("analyze", topology, folder / best, "--pattern", "random:1000")["patterns"][0]["mean"]
    theirs, mean = results[best]["patterns"][0]["mean"], ours[0]["mean"]
    engine = best + (", with a loop" if results[best]["credit_loop"] else "")
    print(
        f"| {folder.name} | {title} | {theirs:.2f} ({engine}) | {mean:.2f} | {ours[0]['lower_bound']:.2f} "
        f"| {theirs / mean:.2f}x | {100 * (ours[1]['mean'] / others - 1):+.1f}% | {seconds:.1f} |",
        flush=True,
    )


def main() -> None:
    print("| Fabric | Pattern | Best engine | Weft | Bound | Gain | Random | Seconds |\n" + "|---" * 8 + "|")
    for name in sys.argv[2:] or FABRICS:
        make, shape = FABRICS[name]
        fabric, folder = make(), Path(sys.argv[1]).resolve() / name
        if not (folder / "topology").exists():
            route(fabric, folder)
        (folder / "shuffled").write_text("\n".join(random.Random(1).sample(fabric.hosts, len(fabric.hosts))))
        compare(folder, "shift", "--pattern", "shift")
        compare(folder, "shuffled stencil", "--pattern", f"stencil:{shape}", "--hostfile", folder / "shuffled")


if __name__ == "__main__":
    main()
