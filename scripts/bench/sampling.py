"""Runs one reducer under a time cap, and samples the size of its result on disk."""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import tokens
from records import Run, Sample

# The file, in the reducer's folder, that gets its standard output.
STDOUT = "stdout"

_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.1
_LOG_CHARACTERS = 4000


def run(command: list[str], folder: Path, results: Callable[[], list[Path]], cap: float) -> Run:
    """`results` lists the files that hold the reducer's best result at that moment."""
    # Adopting orphans puts the CPU time of killed compilers on the reducer's bill.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    scratch = folder / "tmp"
    scratch.mkdir()
    snapshots = _Snapshots(results)
    cpu_before = _children_cpu()

    with (folder / STDOUT).open("w") as stdout, (folder / "stderr").open("w") as stderr:
        start = time.monotonic()
        reducer = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        while reducer.poll() is None and time.monotonic() - start < cap:
            snapshots.take(time.monotonic() - start)
            time.sleep(_POLL_SECONDS)
        seconds = time.monotonic() - start
        exit_code = reducer.poll()
        snapshots.take(seconds)
    finally:
        _stop(reducer)

    return Run(
        seconds=seconds,
        cpu_seconds=_children_cpu() - cpu_before,
        exit_code=exit_code,
        samples=snapshots.samples(),
        log=(folder / "stderr").read_text(errors="replace")[-_LOG_CHARACTERS:],
    )


class _Snapshots:
    """Copies of a result as it changes. They are counted later, to take no core from the run."""

    def __init__(self, results: Callable[[], list[Path]]) -> None:
        self._results = results
        self._last_stamps: list[object] = []
        self._compressed_by_time: dict[float, bytes] = {}

    def take(self, seconds: float) -> None:
        # The reducer may replace a file at this very moment. The next sample gets the new one.
        with contextlib.suppress(FileNotFoundError):
            files = self._results()
            stamps = [_stamp(path) for path in files]
            if files and stamps != self._last_stamps:
                text = b"\n".join(path.read_bytes() for path in files)
                self._compressed_by_time[seconds] = zlib.compress(text, 1)
                self._last_stamps = stamps

    def samples(self) -> list[Sample]:
        samples = []
        for seconds, compressed in self._compressed_by_time.items():
            size = tokens.count(zlib.decompress(compressed))
            # A peer rewrites its file in place, so a sample can catch it empty.
            if size > 0:
                samples.append(Sample(seconds=round(seconds, 2), tokens=size))
        return samples


def _stamp(path: Path) -> object:
    """A value that changes when the file does."""
    status = path.stat()
    return path, status.st_mtime_ns, status.st_size


def _stop(reducer: subprocess.Popen[bytes]) -> None:
    """Kills the reducer's process group, and waits for every process that it has left."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(reducer.pid, signal.SIGKILL)
    reducer.wait()
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
