"""The segment cases, and for each engine a table on which to plan their queries."""

from abc import ABC, abstractmethod


class Parcels(ABC):
    """50,000 rows, one every 20 minutes: enough that the planner uses any index that it can."""

    fill: str
    analyze: str

    @abstractmethod
    def execute(self, sql: str) -> object:
        """Raises Rejected if the engine refuses the statement."""

    @abstractmethod
    def is_served(self, sql: str) -> bool:
        """Whether the query seeks an index or skips partitions."""

    def create(self, ddl: list[str]) -> None:
        for sql in ["DROP TABLE IF EXISTS parcels", *ddl, self.fill, self.analyze]:
            self.execute(sql)
