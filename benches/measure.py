"""Times commands against each other. Needs Linux or macOS."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

# A child's peak memory counts that of the process which started it, so a small one must do that.
PEAK_MEMORY = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss)
"""


class BenchmarkError(Exception):
    """Something did not do the work that was to be timed."""


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{milliseconds(self.wall)} (CPU {milliseconds(self.cpu)})"


@dataclass(frozen=True)
class Command:
    """Exit statuses 0 and 1 are success: the linters exit 1 on findings, and grep on no match."""

    args: Sequence[str]
    folder: Path
    prepare: Callable[[], object] | None = None
    """Runs, untimed, before each run."""
    slow: bool = False
    """Takes so long that one run, with no warm-up, will do."""

    def output(self) -> str:
        result = subprocess.run(
            self.args, cwd=self.folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        self.require_success(result.returncode, result.stderr)
        return result.stdout.decode(errors="replace")

    def time(self) -> Timing:
        if self.prepare:
            self.prepare()
        with tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            child = subprocess.Popen(
                self.args, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            errors.seek(0)
            self.require_success(child.returncode, errors.read())
        return Timing(wall, usage.ru_utime + usage.ru_stime)

    def peak_megabytes(self) -> float:
        """Peak resident memory. It never reads lower than a bare Python's, about 8 MB."""
        launcher = Command([sys.executable, "-IS", "-c", PEAK_MEMORY, *self.args], self.folder)
        status, peak = map(int, launcher.output().split())
        self.require_success(status, b"")
        return peak * (1 if sys.platform == "darwin" else 1024) / 1e6

    def require_success(self, status: int, errors: bytes) -> None:
        if status not in (0, 1):
            said = errors.decode(errors="replace")[-2000:]
            raise BenchmarkError(f"`{shlex.join(self.args)}` exited {status} in {self.folder}\n{said}")


def compare(commands: Sequence[Command], runs: int) -> list[Timing]:
    """Each command's medians. They take turns, so that a busy machine slows all of them alike."""
    for command in commands:
        if not command.slow:
            command.time()
    samples: list[list[Timing]] = [[] for _ in commands]
    for run in range(runs):
        for command, taken in zip(commands, samples, strict=True):
            if not command.slow or run == runs // 2:
                taken.append(command.time())
    return [Timing(median(t.wall for t in taken), median(t.cpu for t in taken)) for taken in samples]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"
