"""Runs the prunelint binary on a project folder."""

import json
import subprocess
from pathlib import Path

from verdicts import Json


def prunelint(binary: Path, folder: Path, *arguments: str) -> str:
    """Returns standard output. Status 1 only means that there are findings."""
    result = subprocess.run(
        [binary, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    if result.returncode not in (0, 1):
        raise SystemExit(f"prunelint {' '.join(arguments)} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def report(binary: Path, folder: Path, command: str, path: str = ".") -> Json:
    return dict(json.loads(prunelint(binary, folder, command, "--format", "json", path)))
