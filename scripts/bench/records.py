"""What the benchmark measures. measure.py fills these records, and report.py reads them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Sample:
    """The size of a reducer's result on disk, some time after its start."""

    seconds: float
    tokens: int


@dataclass
class Checks:
    """What the compilers say of a result of offrepro."""

    fails: bool
    # None if no release is known to have a fix.
    is_clean_with_fix: bool | None

    def passed(self) -> bool:
        return self.fails and self.is_clean_with_fix is not False


@dataclass
class Run:
    """One run of one reducer."""

    seconds: float
    cpu_seconds: float
    # None if the run was stopped at its cap.
    exit_code: int | None
    samples: list[Sample]
    # The end of what the reducer printed.
    log: str
    queries: int | None = None
    result: str | None = None
    # What offrepro printed for --json, if it finished.
    summary: dict[str, Any] | None = None
    checks: Checks | None = None

    def seconds_until(self, tokens: float) -> float | None:
        """When the result first had at most this many tokens."""
        for sample in self.samples:
            if sample.tokens <= tokens:
                return sample.seconds
        return None


@dataclass
class Measurement:
    """Everything that was measured on one case."""

    case: str
    kept_aside: bool
    jobs: int
    # The time of the case's own failing command, which is the unit of the figures in "builds".
    build_seconds: float
    input_tokens: int
    # By reducer: "offrepro", and any of "baseline", "cvise" and "creduce".
    runs: dict[str, Run] = field(default_factory=dict)
    # Further runs that an option has asked for, by its name: "workarounds", "one-worker", "slurm"
    # and "residue".
    extras: dict[str, Run] = field(default_factory=dict)

    def builds(self, seconds: float) -> float:
        return seconds / self.build_seconds

    def tokens_left(self, run: Run) -> int:
        """A run that saved nothing has left the whole input."""
        return run.samples[-1].tokens if run.samples else self.input_tokens
