"""Range-partitioned tables whose rows lie on, and just beside, every boundary that a fix could get wrong."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise


def _days(first: date, count: int) -> list[date]:
    return [first + timedelta(n) for n in range(count)]


# Constants come from these days, around a New Year and a leap day. Each has its own partition.
BUSY_DAYS = _days(date(2023, 12, 29), 7) + _days(date(2024, 2, 27), 5)
_COARSE = [date(year, 1, 1) for year in range(2020, 2029)] + [
    date(2023, 12, 1),
    date(2024, 2, 1),
    date(2024, 4, 1),
]
_BOUNDS = [f"'{day}'" for day in sorted({*_COARSE, *BUSY_DAYS, *(day + timedelta(1) for day in BUSY_DAYS)})]

_DATES = "SELECT DATE '2019-12-30' + n FROM generate_series(0, 2930) n"
_NEAR = "d BETWEEN '2023-12-18' AND '2024-01-15' OR d BETWEEN '2024-02-18' AND '2024-03-12'"
# Away from the busy days, only the ends of months matter.
_SOME_DATES = f"SELECT d FROM ({_DATES}) t (d) WHERE {_NEAR} OR extract(day FROM d + 1) IN (1, 2)"
_TIMES = "'00:00', '00:00:00.000001', '11:59:59.999999', '12:00', '12:30', '13:00', '23:59:59.999999'"
_MOMENTS = f"SELECT d + t FROM ({_SOME_DATES}) days, unnest(ARRAY[{_TIMES}]::time[]) t"

# Table, key, type, bounds and the key's values.
_TABLES = [
    ("taps", "ts", "timestamp", _BOUNDS, _MOMENTS),
    ("shops", "dt", "date", _BOUNDS, _SOME_DATES),
    ("stock", "dt", "date", _BOUNDS, _SOME_DATES),
    ("counters", "day_id", "integer", [str(n) for n in range(0, 101, 5)], "SELECT generate_series(-3, 103)"),
]
PARTITION_COUNTS = {table: len(bounds) for table, _, _, bounds, _ in _TABLES}


def ddl() -> Iterator[str]:
    for table, key, kind, bounds, _ in _TABLES:
        yield f"CREATE TABLE {table} (id bigint, flag integer, {key} {kind}) PARTITION BY RANGE ({key});\n"
        for n, (start, end) in enumerate(pairwise(bounds)):
            yield f"CREATE TABLE {table}_{n} PARTITION OF {table} FOR VALUES FROM ({start}) TO ({end});\n"
        yield f"CREATE TABLE {table}_rest PARTITION OF {table} DEFAULT;\n"


def contents() -> Iterator[str]:
    """Every value of the key, and NULL, comes with every value of `flag`, and NULL."""
    for table, _, _, _, values in _TABLES:
        yield (
            f"INSERT INTO {table} SELECT row_number() OVER (), flag, k"
            f" FROM ({values} UNION ALL SELECT NULL) keys (k), unnest(ARRAY[0, 1, NULL]) flag"
        )
    # Leaves some rows of a left join without a match.
    yield "DELETE FROM stock WHERE flag = 0 AND extract(day FROM dt)::integer % 2 = 0"
    yield "ANALYZE"
