"""The tables on MySQL."""

from collections import Counter

import pymysql

from adapters.mysql import connect
from fixes.database import Database, Failure, Rows
from fixes.tables import MYSQL, Table

OVERFLOW = 1690


def _create(table: Table) -> str:
    ranges = [f"PARTITION p{n} VALUES LESS THAN ({bound})" for n, bound in enumerate(table.bounds)]
    return (
        f"CREATE TABLE {table.name} {table.columns} {table.options} PARTITION BY RANGE COLUMNS ({table.key})"
        f" ({', '.join(ranges)}, PARTITION rest VALUES LESS THAN (MAXVALUE))"
    )


class MySQL(Database):
    tables = MYSQL
    schema = "".join(f"{_create(table)};\n" for table in MYSQL)

    def __init__(self) -> None:
        self.cursor = connect()
        # Zero dates get in under a lax mode, as in an old database. Queries run under the default one.
        contents = ["SET sql_mode = 'STRICT_ALL_TABLES'", *self.inserts(), "SET sql_mode = DEFAULT"]
        for sql in [*map(_create, self.tables), *contents]:
            self.cursor.execute(sql)

    def rows(self, sql: str) -> Rows | Failure:
        try:
            self.cursor.execute(sql)
        except pymysql.Error as error:
            if not self.cursor.connection.open:
                raise  # A lost connection would otherwise pass for the same error before and after.
            code, message = error.args
            return Failure(str(code), message, code == OVERFLOW)
        return Counter(tuple(row.values()) for row in self.cursor.fetchall())

    def partitions(self, sql: str) -> int:
        self.cursor.execute(f"EXPLAIN FORMAT=TRADITIONAL {sql}")
        return sum(len(row["partitions"].split(",")) for row in self.cursor.fetchall() if row["partitions"])
