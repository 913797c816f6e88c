"""Range-partitioned tables whose rows lie on, and just beside, every boundary that a fix could get wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import product


@dataclass(frozen=True)
class Table:
    """Bounds and values are SQL literals. Whatever lies outside the bounds has a partition too."""

    name: str
    type: str
    bounds: Sequence[str]
    values: Sequence[str]
    key: str = "k"
    options: str = ""

    @property
    def columns(self) -> str:
        return f"(id bigint, flag integer, {self.key} {self.type})"

    def rows(self) -> Iterator[str]:
        """Every value of the key, and NULL, comes with every value of `flag`, and NULL."""
        pairs = product(["0", "1", "NULL"], [*self.values, "NULL"])
        return (f"({number}, {flag}, {value})" for number, (flag, value) in enumerate(pairs))


def quoted(values: Iterable[object]) -> list[str]:
    return [f"'{value}'" for value in values]


def _days(first: date, count: int) -> list[date]:
    return [first + timedelta(n) for n in range(count)]


def _moments(days: list[date]) -> list[str]:
    times = ["00:00:00", "00:00:00.000001", "11:59:59.999999", "12:00:00", "12:30:00", "13:00:00"]
    return quoted(f"{day} {time}" for day in days for time in [*times, "23:59:59.5", "23:59:59.999999"])


def _numbers(*numbers: int) -> list[str]:
    return [str(number) for number in numbers]


# Constants come from these days, around a New Year and a leap day. Each has its own partition.
BUSY_DAYS = _days(date(2023, 12, 29), 7) + _days(date(2024, 2, 27), 5)
_COARSE = [date(year, 1, 1) for year in range(2020, 2029)] + [
    date(2023, 12, 1),
    date(2024, 2, 1),
    date(2024, 4, 1),
]
_BOUNDS = quoted(sorted({*_COARSE, *BUSY_DAYS, *(day + timedelta(1) for day in BUSY_DAYS)}))
_NEAR = _days(date(2023, 12, 18), 29) + _days(date(2024, 2, 18), 24)
# Away from the busy days, only the ends of months matter.
_DAYS = [day for day in _days(date(2019, 12, 30), 2931) if day in _NEAR or (day + timedelta(1)).day <= 2]

# Every collation here puts these bounds in the same order, and the words in a different one.
_LETTERS = quoted("bfnt")
WORDS = quoted(["", "a", "A", "a ", "a\t", "ab", "ä", "b", "B", "b ", "e", "E", "é", "n", "N", "z", "Z"])
_TENS = _numbers(0, 10, 20, 100)
_SMALL = _numbers(0, 1, 9, 10, 11, 19, 20, 100, 127)
_SIGNED = _SMALL + _numbers(-32768, -1, 32767)
_INTEGERS = _SIGNED + _numbers(-(2**31), 40000, 2**24, 2**24 + 1, 2**31 - 1)
_LAST_DAYS = [date(1, 1, 1), date(1000, 1, 1), date(9999, 1, 1), date(9999, 12, 30), date(9999, 12, 31)]


def _common(timestamp: str) -> list[Table]:
    return [
        Table("taps", timestamp, _BOUNDS, _moments(_DAYS), key="ts"),
        Table("shops", "date", _BOUNDS, quoted(_DAYS), key="dt"),
        # The missing days leave some rows of a left join without a match.
        Table("stock", "date", _BOUNDS, quoted(day for day in _DAYS if day.day % 4 != 2), key="dt"),
        Table("counters", "integer", _numbers(*range(0, 101, 5)), _numbers(*range(-3, 104)), key="day_id"),
        Table("chars", "char(4)", _LETTERS, WORDS),
        Table("varchars", "varchar(4)", _LETTERS, WORDS),
        Table("smallints", "smallint", _TENS, _SIGNED),
        Table("ints", "integer", _TENS, _INTEGERS),
        Table("bigints", "bigint", _TENS, _INTEGERS + _numbers(3 * 10**9, 2**53 + 1, 2**63 - 1)),
        Table("days", "date", _BOUNDS, quoted(BUSY_DAYS)),
        Table("moments", timestamp, _BOUNDS, _moments(BUSY_DAYS)),
    ]


_BEYOND = quoted(["infinity", "-infinity", "10000-01-01", "0001-12-31 BC"])
POSTGRES = [
    *_common("timestamp"),
    Table("texts", "text", _LETTERS, WORDS),
    Table("unicode_texts", 'text COLLATE "und-x-icu"', _LETTERS, WORDS),
    Table("swedish_texts", 'text COLLATE "sv-x-icu"', _LETTERS, WORDS),
    Table("caseless_texts", "text COLLATE caseless", _LETTERS, WORDS),
    Table("seconds", "timestamp(0)", _BOUNDS, _moments(BUSY_DAYS)),
    Table("instants", "timestamptz", _BOUNDS, _moments(BUSY_DAYS)),
    Table("far_days", "date", _BOUNDS, quoted(BUSY_DAYS + _LAST_DAYS) + _BEYOND),
    Table("far_moments", "timestamp", _BOUNDS, _moments(BUSY_DAYS + _LAST_DAYS) + _BEYOND),
]
MYSQL = [
    *_common("datetime(6)"),
    Table("binary_texts", "varchar(4) COLLATE utf8mb4_bin", _LETTERS, WORDS),
    Table("cased_texts", "varchar(4)", _LETTERS, WORDS, options="COLLATE=utf8mb4_0900_as_cs"),
    Table("latin_texts", "varchar(4) CHARACTER SET latin1", _LETTERS, WORDS),
    Table("latin_tables", "varchar(4)", _LETTERS, WORDS, options="DEFAULT CHARSET=latin1"),
    Table("byte_strings", "varbinary(4)", _LETTERS, WORDS),
    Table("tinyints", "tinyint", _TENS, _SMALL),
    Table("unsigned_ints", "bigint unsigned", _TENS, _SMALL + _numbers(2**63, 2**64 - 1)),
    Table("seconds", "datetime", _BOUNDS, _moments(BUSY_DAYS)),
    Table("far_days", "date", _BOUNDS, quoted(BUSY_DAYS + _LAST_DAYS)),
    Table("far_moments", "datetime(6)", _BOUNDS, _moments(BUSY_DAYS + _LAST_DAYS)),
    Table("zero_days", "date", _BOUNDS, quoted([*BUSY_DAYS, "0000-00-00"])),
    Table("zero_moments", "datetime(6)", _BOUNDS, [*_moments(BUSY_DAYS), "'0000-00-00'"]),
]
