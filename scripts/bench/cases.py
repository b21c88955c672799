"""The benchmark's cases, as cases.toml lists them, and their commands."""

import os
import shlex
import shutil
import subprocess
import time
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OFFREPRO = Path(os.environ.get("OFFREPRO") or ROOT / "target/release/offrepro").resolve()


@dataclass
class Case:
    """cases.toml explains the fields."""

    name: str
    source: str = ""
    linked: list[str] = field(default_factory=list)
    peer_phase: str = ""
    peer_status: int = 0
    kept_aside: bool = False
    fixed_by: str | None = None
    preprocess: str = "-x cu -E -Xcompiler -P"
    peer_file: str = "x.cup"
    peer_message: str = ""

    def copy_to(self, folder: Path) -> None:
        shutil.copytree(ROOT / "tests/cases" / self.name, folder, dirs_exist_ok=True)

    def command(self) -> list[str]:
        """The failing command, which is the last line of the case's build.sh."""
        script = (ROOT / "tests/cases" / self.name / "build.sh").read_text()
        return _words(script.splitlines()[-1])

    def driver(self) -> str:
        return self.command()[0]

    def fixed_driver(self) -> list[str] | None:
        return _words(self.fixed_by) if self.fixed_by else None

    def driver_and_options(self) -> list[str]:
        """The command without its language, phase, input and output."""
        words = iter(self.command())
        kept = []
        for word in words:
            if word in ("-x", "-o"):
                next(words)
            elif word not in ("-c", "-dlink", self.source, *self.linked):
                kept.append(word)
        return kept

    def time_build(self, folder: Path) -> float:
        """The shorter of two runs, because the first one also fills the page cache."""
        times = []
        for _ in range(2):
            start = time.monotonic()
            build = subprocess.run(self.command(), cwd=folder, capture_output=True)
            times.append(time.monotonic() - start)
            if build.returncode == 0:
                raise SystemExit(f"{self.name} does not fail on this toolchain")
        return min(times)

    def preprocessed(self, folder: Path) -> bytes:
        """For a link, this is the text of all its sources."""
        text = b""
        for source in self.linked or [self.source]:
            command = [*self.driver_and_options(), *self.preprocess.split(), source]
            text += subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        return text


def load() -> dict[str, Case]:
    table = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
    return {name: Case(name=name, **fields) for name, fields in table.items()}


def _words(line: str) -> list[str]:
    """Splits a line of shell, and expands its variables, such as $TC."""
    return [os.path.expandvars(word) for word in shlex.split(line)]
