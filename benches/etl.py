"""Generates an ETL project for PostgreSQL: python3 benches/etl.py DIR N

Each job depends only on the seed and its number, so a small project is a prefix of a large one.
The queries keep to SQL that Spark also reads, which lets other generators reuse them.
"""

import argparse
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path
from random import Random

SUBJECTS = ["orders", "payments", "refunds", "shipments", "clicks", "searches", "reviews", "coupons"]
FACTS = [f"ods.{subject}_{market}" for subject in SUBJECTS for market in ["cn", "eu", "in", "jp", "us"]]
DIMENSIONS = {"shop_id": "dim.shops", "user_id": "dim.users", "item_id": "dim.items"}
MARTS = [f"mart.report_{number:02}" for number in range(50)]

# These types, and IF NOT EXISTS below, spare squawk the time that it would spend on warnings.
FACT_COLUMNS = {
    "id": "bigint",
    "shop_id": "bigint",
    "user_id": "bigint",
    "item_id": "bigint",
    "status": "text",
    "channel": "text",
    "quantity": "bigint",
    "amount": "decimal(18, 2)",
    "discount": "decimal(18, 2)",
    "updated_at": "timestamptz",
}
DIMENSION_COLUMNS = {"id": "bigint", "name": "text", "region": "text", "tier": "bigint"}
MART_COLUMNS = {
    "day": "date",
    "entity_id": "bigint",
    "region": "text",
    "total": "decimal(18, 2)",
    "events": "bigint",
    "place": "bigint",
}

MEASURES = [
    "sum({t}.amount)",
    "sum({t}.amount - coalesce({t}.discount, 0))",
    "sum(CASE WHEN {t}.status = 'paid' THEN {t}.amount ELSE 0 END)",
    "round(avg({t}.amount * {t}.quantity), 2)",
    "max({t}.amount / nullif({t}.quantity, 0))",
]
CONDITIONS = [
    "{t}.status IN ('paid', 'shipped', 'done')",
    "{t}.amount > 0",
    "({t}.channel = 'app' OR {t}.quantity >= 2)",
    "{t}.user_id IS NOT NULL",
    "lower({t}.channel) NOT LIKE 'test%'",
    "coalesce({t}.discount, 0) < {t}.amount",
]
FAULTS = [
    "{t}.updated_at >= {first}",
    "{t}.day = CAST({t}.updated_at AS date)",
    "{t}.day = {last} AND {t}.quantity > 1 OR {t}.status = 'open'",
]
# Spark prunes through a function of the key, so these are faults only on PostgreSQL.
POSTGRES_FAULTS = ["extract(year FROM {t}.day) = 2024", "to_char({t}.day, 'YYYYMMDD') = '20240301'"]


@dataclass(frozen=True)
class Period:
    """The days that a job reads, as SQL expressions."""

    first: str
    last: str


def is_faulty(number: int) -> bool:
    """One job in twenty has a pruning fault."""
    return number % 20 == 7


class QueryWriter:
    """Writes one query. Every CTE gives day, the entity's id, total and events, so any two can be joined."""

    def __init__(self, number: int, seed: int = 0, period: Period | None = None) -> None:
        """With a period given, the query is for any engine. Otherwise it is for PostgreSQL."""
        self.random = Random(f"{seed}:{number}")
        last = date(2024, 2, 1) + timedelta(self.random.randrange(330))
        self.period = period or Period(f"DATE '{last - timedelta(7)}'", f"DATE '{last}'")
        self.entity = self.random.choice(list(DIMENSIONS))
        self.faulty = is_faulty(number)
        self.faults = FAULTS if period else FAULTS + POSTGRES_FAULTS

    def query(self) -> str:
        ctes = {"base": self.aggregate(self.fault("f") if self.faulty else self.days("f"))}
        shapes = [self.totals, self.inner_join, self.left_join, self.latest_rows, self.union, self.semi_join]
        for _ in range(self.random.randint(4, 13)):
            shape = self.random.choice(shapes)
            ctes[f"{shape.__name__}_{len(ctes)}"] = shape()
        bodies = ",\n".join(f"{name} AS (\n{body}\n)" for name, body in ctes.items())
        return f"WITH {bodies}\n{self.report(list(ctes)[1:])}"

    def table(self) -> str:
        return self.random.choice(FACTS)

    def days(self, alias: str) -> str:
        first, last = self.period.first, self.period.last
        return self.random.choice(
            [
                f"{alias}.day = {last}",
                f"{alias}.day BETWEEN {first} AND {last}",
                f"{alias}.day >= {first} AND {alias}.day < {last}",
                f"{alias}.day IN ({first}, {last})",
            ]
        )

    def fault(self, alias: str) -> str:
        return self.random.choice(self.faults).format(t=alias, first=self.period.first, last=self.period.last)

    def condition(self, alias: str) -> str:
        return self.random.choice(CONDITIONS).format(t=alias)

    def aggregate(self, where: str, source: str | None = None) -> str:
        return f"""\
  SELECT f.day, f.{self.entity},
         {self.random.choice(MEASURES).format(t="f")} AS total,
         count(DISTINCT f.id) AS events
  FROM {source or f"{self.table()} f"}
  WHERE {where}
    AND {self.condition("f")}
  GROUP BY f.day, f.{self.entity}"""

    def totals(self) -> str:
        return self.aggregate(self.days("f")) + "\n  HAVING count(*) > 1"

    def inner_join(self) -> str:
        source = f"{self.table()} f\n  JOIN {self.table()} g ON g.id = f.id AND g.day = f.day"
        return self.aggregate(f"f.day = {self.period.last} AND {self.condition('g')}", source)

    def left_join(self) -> str:
        source = f"{self.table()} f\n  LEFT JOIN {self.table()} g ON g.id = f.id\n    AND {self.days('g')}"
        return self.aggregate(f"{self.days('f')} AND g.id IS NULL", source)

    def latest_rows(self) -> str:
        source = f"""(
    SELECT r.*, row_number() OVER (PARTITION BY r.id ORDER BY r.updated_at DESC) AS recency
    FROM {self.table()} r
    WHERE {self.days("r")}
  ) f"""
        return self.aggregate("f.recency = 1", source)

    def union(self) -> str:
        source = (
            f"(\n    SELECT * FROM {self.table()}\n    UNION ALL\n    SELECT * FROM {self.table()}\n  ) f"
        )
        return self.aggregate(self.days("f"), source)

    def semi_join(self) -> str:
        inner = f"SELECT 1 FROM {self.table()} g\n      WHERE g.user_id = f.user_id AND {self.days('g')}"
        return self.aggregate(f"{self.days('f')}\n    AND EXISTS (\n      {inner}\n    )")

    def report(self, ctes: list[str]) -> str:
        key = self.entity
        aliases = [f"c{number}" for number in range(1, len(ctes) + 1)]
        total = "".join(f"\n         + coalesce({alias}.total, 0)" for alias in aliases)
        joins = "".join(
            f"\nLEFT JOIN {cte} {alias} ON {alias}.{key} = b.{key} AND {alias}.day = b.day"
            for cte, alias in zip(ctes, aliases, strict=True)
        )
        return f"""\
SELECT b.day, b.{key}, d.region,
       b.total{total} AS total,
       sum(b.events) OVER (PARTITION BY b.{key} ORDER BY b.day) AS events,
       rank() OVER (PARTITION BY b.day, d.region ORDER BY b.total DESC) AS place
FROM base b
JOIN {DIMENSIONS[key]} d ON d.id = b.{key}{joins}
WHERE d.tier <= {self.random.randint(1, 5)}"""


def job(number: int, seed: int = 0, period: Period | None = None) -> str:
    query = QueryWriter(number, seed, period).query()
    return f"-- Daily report {number}.\nINSERT INTO {MARTS[number % len(MARTS)]}\n{query};\n"


def job_path(number: int, suffix: str = ".sql") -> str:
    return f"jobs/{number // 100:03}/job_{number:05}{suffix}"


def create_table(name: str, columns: dict[str, str], clause: str = "") -> str:
    lines = ",\n".join(f"  {column} {kind}" for column, kind in columns.items())
    return f"CREATE TABLE IF NOT EXISTS {name} (\n{lines}\n){clause};\n"


def create_fact(name: str) -> str:
    return create_table(name, FACT_COLUMNS | {"day": "date"}, " PARTITION BY RANGE (day)")


def create_months(name: str) -> str:
    starts = [date(2024 + month // 12, month % 12 + 1, 1) for month in range(13)]
    return "".join(
        f"CREATE TABLE IF NOT EXISTS {name}_{start:%Y%m} PARTITION OF {name}\n"
        f"  FOR VALUES FROM ('{start}') TO ('{end}');\n"
        for start, end in pairwise(starts)
    )


def unpartitioned_ddl() -> dict[str, str]:
    return {
        "ddl/dim.sql": "\n".join(create_table(name, DIMENSION_COLUMNS) for name in DIMENSIONS.values()),
        "ddl/mart.sql": "\n".join(create_table(name, MART_COLUMNS) for name in MARTS),
    }


def schema() -> dict[str, str]:
    """The config and the DDL, by path."""
    return unpartitioned_ddl() | {
        "prunelint.toml": 'engine = "postgres"\n',
        "ddl/ods.sql": "\n".join(create_fact(name) + create_months(name) for name in FACTS),
    }


def project(jobs: int, seed: int = 0) -> dict[str, str]:
    return schema() | {job_path(number): job(number, seed) for number in range(jobs)}


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Generates an ETL project for PostgreSQL.")
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("jobs", metavar="N", type=int, help="the number of job files")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write(options.folder, project(options.jobs, options.seed))


if __name__ == "__main__":
    main()
