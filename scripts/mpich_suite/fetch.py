"""Fetches the suite, which is part of Debian's mpich source package, without changing the system's apt state."""

import os
import platform
import re
import shlex
import tempfile
from pathlib import Path

from .common import die, locked, must


def write_source_entries(directory: Path) -> None:
    """Write deb-src twins of the apt entries for this release's main component."""
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    paths = dict(
        word.split("=", 1)
        for word in shlex.split(
            must(["apt-config", "shell", "list", "Dir::Etc::sourcelist/f", "parts", "Dir::Etc::sourceparts/d"])
        )
    )
    lines: list[str] = []
    stanzas: list[str] = []
    for file in [Path(paths["list"]), *Path(paths["parts"]).glob("*.list")]:
        for line in file.read_text().splitlines() if file.exists() else []:
            entry = re.match(r"\s*deb\s+((?:\[.*?\]\s+)?\S+)\s+(\S+)\s+([^#]*)", line)
            if entry and entry[2] == release and "main" in entry[3].split():
                lines.append(f"deb-src {entry[1]} {release} main\n")
    for file in Path(paths["parts"]).glob("*.sources"):
        for stanza in re.split(r"\n\s*\n", re.sub(r"(?m)^#.*\n?", "", file.read_text())):
            fields = {key.lower(): value for key, value in re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t].*)*)", stanza)}
            if release in fields.get("suites", "").split() and "main" in fields.get("components", "").split():
                fields.update(types=" deb-src", suites=f" {release}", components=" main")
                stanzas.append("".join(f"{key}:{value}\n" for key, value in fields.items()))
    if not lines and not stanzas:
        die(f"apt has no source for the main component of {release}")
    (directory / "twin.list").write_text("".join(lines))
    (directory / "twin.sources").write_text("\n".join(stanzas))


def fetch_suite(cache: Path) -> Path:
    """Return the directory of the suite's sources, fetching them if need be."""
    suite = cache / "mpich-tests"
    with locked(cache / "mpich-tests.lock"):
        if suite.exists():
            return suite
        print("fetching Debian's mpich source package")
        with tempfile.TemporaryDirectory(dir=cache) as name:
            state = Path(name)
            for part in "sources", "lists/partial", "cache/archives/partial":
                (state / part).mkdir(parents=True)
            write_source_entries(state / "sources")
            # Read after the system's configuration, so that its hooks are not run.
            (state / "apt.conf").write_text(
                f"""
                Dir::Etc::sourcelist "{os.devnull}"; Dir::Etc::sourceparts "{state}/sources";
                Dir::State::lists "{state}/lists"; Dir::Cache "{state}/cache";
                #clear APT::Update::Pre-Invoke;
                #clear APT::Update::Post-Invoke;
                #clear APT::Update::Post-Invoke-Success;
                """.replace("    ", "")
            )
            apt: list[str | Path] = ["apt-get", "-q", "-c", state / "apt.conf", "-o", "DPkg::Lock::Timeout=300"]
            must([*apt, "--error-on=any", "update"])
            must([*apt, "source", "mpich"], cwd=state)
            next(state.glob("mpich-*/test/mpi")).rename(suite)
    return suite
