"""What the check of fixes needs from an engine."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from fixes.tables import Table

Rows = Counter[tuple[Any, ...]]


@dataclass(frozen=True)
class Failure:
    """Two are the same if their codes are, since a message may quote the query."""

    code: str
    message: str = field(compare=False)
    is_overflow: bool = False


class Database(ABC):
    """Constructing one creates the tables and fills them."""

    tables: list[Table]
    schema: str

    @abstractmethod
    def rows(self, sql: str) -> Rows | Failure: ...

    @abstractmethod
    def partitions(self, sql: str) -> int:
        """How many partitions are in the query's plan."""

    def inserts(self) -> list[str]:
        return [f"INSERT INTO {table.name} VALUES {', '.join(table.rows())}" for table in self.tables]
