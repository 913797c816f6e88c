"""Some files to fix, and how to get from them the SQL that an engine would be sent."""

from collections.abc import Callable
from dataclasses import dataclass

# Text by relative path.
Files = dict[str, str]
# Gives the statements of every branch, always in the same order.
Renderer = Callable[[Files], list[str]]


class Unrenderable(Exception):
    """The program that reads the files would fail before it sent anything."""


@dataclass(frozen=True)
class Case:
    kind: str
    files: Files
    render: Renderer


def as_written(files: Files) -> list[str]:
    return list(files.values())
