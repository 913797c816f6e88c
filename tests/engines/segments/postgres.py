"""PostgreSQL: the partitions and the index conditions in EXPLAIN."""

from collections.abc import Iterator
from typing import Any

import psycopg

from adapters.postgres import connect
from model import Rejected
from segments import Parcels
from segments.cases import PARTITION_COUNT


def _nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node.get("Plans", []):
        yield from _nodes(child)


class Table(Parcels):
    fill = """
        INSERT INTO parcels SELECT n, n % 997, 'c' || n % 997, n % 30, moment::date, moment
        FROM generate_series(0, 49999) AS n,
          LATERAL (SELECT TIMESTAMP '2023-01-01' + n * INTERVAL '20 minutes') AS t (moment)
    """
    analyze = "ANALYZE parcels"

    def __init__(self) -> None:
        self.db = connect()

    def execute(self, sql: str) -> Any:
        try:
            cursor = self.db.execute(sql.encode())
        except psycopg.Error as error:
            raise Rejected(str(error)) from error
        return cursor.fetchall()[0][0] if cursor.description else None

    def _seeks(self, node: dict[str, Any]) -> bool:
        """A condition on a later column is also shown as an Index Cond, but walks the whole index."""
        if "Index Cond" not in node:
            return False
        index = f"'{node['Index Name']}'::regclass"
        if self.execute(f"SELECT indnkeyatts FROM pg_index WHERE indexrelid = {index}") == 1:
            return True
        return self.execute(f"SELECT pg_get_indexdef({index}, 1, false)") in node["Index Cond"]

    def is_served(self, sql: str) -> bool:
        nodes = list(_nodes(self.execute(f"EXPLAIN (FORMAT JSON) {sql}")[0]["Plan"]))
        partitions = [node for node in nodes if node.get("Relation Name", "").startswith("parcels_")]
        return 0 < len(partitions) < PARTITION_COUNT or any(map(self._seeks, nodes))
