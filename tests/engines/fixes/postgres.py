"""The tables on PostgreSQL."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import psycopg

from adapters.postgres import connect, scan_nodes
from fixes.database import Database, Failure, Rows
from fixes.tables import POSTGRES

OVERFLOWS = ("22003", "22008")


def _ddl() -> Iterator[str]:
    yield "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    for table in POSTGRES:
        name = table.name
        yield f"CREATE TABLE {name} {table.columns} PARTITION BY RANGE ({table.key})"
        for n, (start, end) in enumerate(pairwise(table.bounds)):
            yield f"CREATE TABLE {name}_{n} PARTITION OF {name} FOR VALUES FROM ({start}) TO ({end})"
        yield f"CREATE TABLE {name}_rest PARTITION OF {name} DEFAULT"


class Postgres(Database):
    tables = POSTGRES
    schema = "".join(f"{sql};\n" for sql in _ddl())

    def __init__(self) -> None:
        self.db = connect()
        # In UTC, a fix that confused local time with UTC would pass.
        for sql in ["SET timezone = 'America/New_York'", self.schema, *self.inserts(), "ANALYZE"]:
            self.db.execute(sql.encode())

    def rows(self, sql: str) -> Rows | Failure:
        try:
            return Counter(self.db.execute(sql.encode()).fetchall())
        except psycopg.OperationalError:
            raise  # A lost connection would otherwise pass for the same error before and after.
        except psycopg.Error as error:
            return Failure(str(error.sqlstate), str(error).splitlines()[0], error.sqlstate in OVERFLOWS)

    def partitions(self, sql: str) -> int:
        plan = self.db.execute(f"EXPLAIN (FORMAT JSON) {sql}".encode()).fetchall()[0][0][0]["Plan"]
        return len({node["Relation Name"] for node in scan_nodes(plan)})
