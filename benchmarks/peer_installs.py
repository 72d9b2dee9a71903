"""The peers: how each is installed, and how its output shows that it ran every rule."""

import shutil
import subprocess
import sys
from dataclasses import dataclass

from benchmarks.workloads import WORK


@dataclass(frozen=True)
class Peer:
    packages: tuple[str, ...]
    finished: str
    """A regex for the output of a run that reached its end."""
    broken: str
    """And of one in which some rule did not run."""
    counted: str = ""
    """A regex for numbers in the output that must add up to the rules."""


PEERS = {
    "soda4": Peer(
        ("soda-postgres==4.28.*",),
        r"Checks +\| +\d",
        r"(Runtime Errors|Not Evaluated) +\| +[1-9]|Traceback",
        r"\| Checks +\| +(\d+)",
    ),
    "soda3": Peer(("soda-core-postgres==3.5.*", "setuptools"), r"Oops!|All is good", r"[1-9]\d* errors?\."),
    "dbt": Peer(("dbt-postgres", "dbt-core==1.10.*"), r"Done\. PASS=", r"(Database|Compilation) Error"),
    "gx": Peer(("great-expectations[postgresql]==1.25.*",), r"expect_\w+ \d", r"(?m) None$|Traceback"),
}


def install(name: str) -> None:
    if not (WORK / name / "pyvenv.cfg").exists():
        print(f"Installing {name}", file=sys.stderr)
        try:
            subprocess.run([sys.executable, "-m", "venv", WORK / name], check=True)
            subprocess.run([WORK / name / "bin/pip", "install", "--quiet", *PEERS[name].packages], check=True)
        except BaseException:
            shutil.rmtree(WORK / name, ignore_errors=True)
            raise
