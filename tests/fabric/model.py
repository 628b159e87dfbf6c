"""A naive model of routes and loads, to check the command against."""

import graphlib
import itertools
import random
from collections import Counter

from fabrics import End, Fabric, read_tables

Tables = dict[str, dict[int, int]]
Flow = tuple[int, int, float]


def random_tables(fabric: Fabric, seed: int) -> Tables:
    """Any shortest path."""
    rng, tables = random.Random(seed), {name: dict[int, int]() for name in fabric.switches}
    for target, lid in fabric.lids().items():
        distance, queue = {target: 0}, [target]
        for name in queue:
            for peer, _ in fabric.ports[name].values():
                if peer not in distance:
                    distance[peer] = distance[name] + 1
                    queue.append(peer)
        for name, table in tables.items():
            nearer = [port for port, (peer, _) in fabric.ports[name].items() if distance[peer] < distance[name]]
            table[lid] = rng.choice(nearer or [0])
    return tables


def dump(fabric: Fabric, tables: Tables) -> str:
    lids, guids, lines = fabric.lids(), fabric.guids(), []
    for name, table in tables.items():
        lines.append(f"Unicast lids [0-{len(lids)}] of switch Lid {lids[name]} guid 0x{guids[name]:016x} ('{name}'):")
        for target, lid in lids.items():
            if lid in table:
                guid = guids[target] + (target in fabric.hosts)
                lines.append(f"0x{lid:04x} {table[lid]:03} # Switch portguid 0x{guid:016x}: '{target}'")
        lines.append(f"{len(lids)} lids dumped")
    return "\n".join(lines) + "\n"


def parse(fabric: Fabric, text: str) -> Tables:
    by_guid, guids = read_tables(text), fabric.guids()
    return {name: by_guid[guids[name]] for name in fabric.switches}


def path(fabric: Fabric, tables: Tables, source: str, target: str, lid: int) -> list[End]:
    """Raises KeyError if it does not arrive."""
    at = source
    links: list[End] = []
    while at != target:
        links.append((at, 1 if at == source and at not in tables else tables[at][lid]))
        if len(links) > len(fabric.ports):
            raise KeyError(target)
        at = fabric.ports[at][links[-1][1]][0]
    return links


def label(fabric: Fabric, link: End) -> str:
    peer, port = fabric.ports[link[0]][link[1]]
    return f"{link[0]}[{link[1]}] -> {peer}[{port}]"


def loads(fabric: Fabric, tables: Tables, hosts: list[str], flows: list[Flow]) -> dict[str, float]:
    lids, total = fabric.lids(), Counter[str]()
    for source, target, volume in flows:
        for link in path(fabric, tables, hosts[source], hosts[target], lids[hosts[target]]):
            total[label(fabric, link)] += volume
    return dict(total)


def has_loop(fabric: Fabric, tables: Tables, nodes: list[str], lmc: int = 0) -> bool:
    """Among the paths between NODES, which must all arrive."""
    lids, graph = fabric.lids(lmc), graphlib.TopologicalSorter[End]()
    for source, target in itertools.permutations(nodes, 2):
        for extra in range(1 if target in tables else 1 << lmc):
            for first, second in itertools.pairwise(path(fabric, tables, source, target, lids[target] + extra)):
                graph.add(second, first)
    try:
        graph.prepare()
    except graphlib.CycleError:
        return True
    return False
