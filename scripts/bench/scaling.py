"""Simulates the search on more workers, from the jobs that one real run recorded.

Jobs start in their recorded order, and take their recorded time. The model is cautious in one
way: a job that followed a gain of a tenth or more is taken to exist only because of that gain,
and waits for it. Smaller successes that overlap are merged by one more job, as in the scheduler.
It leaves out the scheduler's own time, and what workers that would wait could find meanwhile.
"""

import heapq
from dataclasses import dataclass
from typing import Any

_LARGE_GAIN = 0.1


@dataclass
class Job:
    seconds: float
    gain: float | None


def from_statistics(jobs: list[dict[str, Any]]) -> list[Job]:
    def gain(job: dict[str, Any]) -> float | None:
        after = job["tokens_after"]
        return None if after is None else 1 - after / job["tokens_before"]

    return [Job(job["seconds"], gain(job)) for job in jobs if not job["pass"].startswith("ptx-")]


def seconds(jobs: list[Job], workers: int, remote_ratio: float = 1) -> float:
    """`remote_ratio` is the measured cost of a remote query over that of a local one."""
    free_at = [0.0] * workers
    barrier = last_success = end = 0.0
    for job in jobs:
        start = max(heapq.heappop(free_at), barrier)
        finish = start + job.seconds
        if job.gain is not None:
            if start < last_success:
                finish = max(finish, last_success) + job.seconds
            last_success = finish
            if job.gain >= _LARGE_GAIN:
                barrier = finish
        heapq.heappush(free_at, finish)
        end = max(end, finish)
    return end * remote_ratio
