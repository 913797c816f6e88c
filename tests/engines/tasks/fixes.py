"""Checks on PostgreSQL that each safe fix keeps the rows, reads fewer partitions and is final."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg

from adapters.postgres import connect, scan_nodes
from fixes import tables
from fixes.queries import Generator, Query
from linter import prunelint
from model import scratch_folder


class Database:
    def __init__(self) -> None:
        self.db = connect()
        for sql in [*tables.ddl(), *tables.contents()]:
            self.db.execute(sql.encode())

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return list(self.db.execute(sql.encode()).fetchall())

    def partitions(self, sql: str) -> int:
        plan = self.rows(f"EXPLAIN (FORMAT JSON) {sql}")[0][0][0]["Plan"]
        return len({node["Relation Name"] for node in scan_nodes(plan)})

    def could_skip_partitions(self, query: Query) -> bool:
        """A condition such as NOT (hour = x) matches in every partition, however it is written."""
        rows = f"{query.table} t WHERE {query.condition}"
        matched = self.rows(f"SELECT DISTINCT tableoid::regclass::text FROM {rows}")
        # The default partition may have to be read although nothing in it matches.
        unmatched = tables.PARTITION_COUNTS[query.table] - len({*matched, (f"{query.table}_rest",)})
        # So may a few others when the key is discrete: `dt <> x` does not skip the range [x, x + 1).
        return unmatched >= (1 if query.table == "taps" else 5)


def _generate(database: Database, seed: int, count: int) -> list[str]:
    generator = Generator(seed)
    queries: list[str] = []
    while len(queries) < count:
        query = generator.query()
        if database.could_skip_partitions(query):
            queries.append(f"{query.sql};\n")
    return queries


def _fix(binary: Path, project: Path, files: list[Path]) -> list[str]:
    prunelint(binary, project, "check", "--fix", "queries")
    return [file.read_text() for file in files]


def _faults(database: Database, original: str, fixed: str) -> Iterator[str]:
    try:
        before, after = Counter(database.rows(original)), Counter(database.rows(fixed))
    except psycopg.Error as error:
        yield f"the engine refuses it: {error}"
        return
    if before != after:
        yield f"it loses {(before - after).total()} rows and adds {(after - before).total()}"
    read_before, read_after = database.partitions(original), database.partitions(fixed)
    # Where filters contradict each other, PostgreSQL may read nothing to begin with.
    if read_after >= read_before > 0:
        yield f"it reads {read_after} partitions, and read {read_before} before"


def run(options: Namespace) -> bool:
    database = Database()
    originals = _generate(database, options.seed, options.count)
    project = scratch_folder() / "project"
    (project / "queries").mkdir(parents=True)
    (project / "prunelint.toml").write_text('engine = "postgres"\n')
    (project / "schema.sql").write_text("".join(tables.ddl()))
    files = [project / "queries" / f"{number}.sql" for number in range(len(originals))]
    for file, sql in zip(files, originals, strict=True):
        file.write_text(sql)
    fixed_once = _fix(options.bin, project, files)
    fixed_twice = _fix(options.bin, project, files)

    changed = failed = 0
    for original, once, twice in zip(originals, fixed_once, fixed_twice, strict=True):
        faults = list(_faults(database, original, once)) if once != original else []
        if twice != once:
            faults.append(f"a second --fix gives {twice.strip()}")
        if faults:
            print(f"FAILED: {original.strip()}", f"became {once.strip()}", *faults, sep="\n    ")
        changed += once != original
        failed += bool(faults)
    enough = 2 * changed >= len(originals)
    if not enough:
        unchanged = [sql.strip() for sql, once in zip(originals, fixed_once, strict=True) if sql == once]
        print("FAILED: fewer than half were changed. Some that were not:", *unchanged[:20], sep="\n    ")
    print(f"postgres: {changed} of {len(originals)} queries changed, {failed} faulty")
    return enough and failed == 0
