"""MySQL: the access type and the partitions in EXPLAIN."""

from typing import Any

import pymysql

from adapters.mysql import connect
from model import Rejected
from segments import Parcels
from segments.cases import PARTITION_COUNT


class Table(Parcels):
    fill = """
        INSERT INTO parcels
        WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 49999),
          moments (n, moment) AS (SELECT n, TIMESTAMP('2023-01-01') + INTERVAL 20 * n MINUTE FROM numbers)
        SELECT n, n % 997, CONCAT('c', n % 997), n % 30, DATE(moment), moment FROM moments
    """
    analyze = "ANALYZE TABLE parcels"

    def __init__(self) -> None:
        self.cursor = connect()
        self.execute("SET cte_max_recursion_depth = 50000")

    def execute(self, sql: str) -> Any:
        try:
            self.cursor.execute(sql)
        except pymysql.Error as error:
            raise Rejected(str(error)) from error
        return self.cursor.fetchall()

    def is_served(self, sql: str) -> bool:
        (row,) = self.execute(f"EXPLAIN FORMAT=TRADITIONAL {sql}")
        prunes = bool(row["partitions"]) and len(row["partitions"].split(",")) < PARTITION_COUNT
        return prunes or row["type"] in ("const", "ref", "range")
