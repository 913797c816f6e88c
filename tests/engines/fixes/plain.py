"""Random queries that hide a key, or filter one side of a join, in ways that `--fix` should mend."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from fixes.database import Database, Failure
from fixes.tables import BUSY_DAYS

KEYS = {"taps": "ts", "shops": "dt", "counters": "day_id"}
UNALIGNED_SHARE = 0.2


@dataclass(frozen=True)
class Query:
    sql: str
    # The table and condition that decide whether a rewrite has any partition to skip.
    table: str
    condition: str


def could_skip_partitions(database: Database, query: Query) -> bool:
    """A condition such as NOT (hour = x) matches in every partition, however it is written."""
    (table,) = (table for table in database.tables if table.name == query.table)
    branches = " ".join(f"WHEN {table.key} < {bound} THEN {n}" for n, bound in enumerate(table.bounds))
    sql = f"SELECT DISTINCT CASE {branches} ELSE 0 END FROM {table.name} t WHERE {query.condition}"
    matched = database.rows(sql)
    if isinstance(matched, Failure):
        raise SystemExit(f"the engine refuses {query.condition}: {matched.message}")
    # What lies outside the bounds may have to be read although nothing there matches.
    unmatched = len(table.bounds) - len({*matched, (0,)})
    # So may a few others when the key is discrete: `dt <> x` does not skip the range [x, x + 1).
    return unmatched >= (1 if query.table == "taps" else 5)


def _start_of(unit: str, day: date) -> date:
    return {
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }.get(unit, day)


class Generator:
    def __init__(self, engine: str, random: Random) -> None:
        self.engine = engine
        self.random = random

    def query(self) -> Query:
        # MySQL carries a range across a join by itself, which leaves nothing to fix.
        if self.engine == "postgres" and self.random.random() < 0.2:
            return self.join()
        (table,) = self.random.choices(list(KEYS), [6, 3, 1])
        alias = self.random.choice(["", "t"])
        key = f"t.{KEYS[table]}" if alias else KEYS[table]
        shapes = {
            "{a}": 50,
            "NOT ({a})": 10,
            "NOT {a}": 3,
            "{a} AND flag = 1": 8,
            "flag = 1 AND {a}": 4,
            "{a} AND {b}": 6,
            "{a} OR {b}": 7,
            "flag = 0 AND ({a} OR {b})": 3,
            "{a} AND flag = 1 OR {b}": 3,
            "NOT ({a} OR {b})": 3,
            "NOT ({a} OR flag = 1)": 3,
        }
        (shape,) = self.random.choices(list(shapes), list(shapes.values()))
        condition = shape.format(a=self.hidden(table, key), b=self.hidden(table, key))
        return Query(f"SELECT id FROM {table} {alias}".strip() + f" WHERE {condition}", table, condition)

    def moment(self, unit: str) -> str:
        """A literal that usually falls on the start of a `unit`."""
        day = self.random.choice(BUSY_DAYS)
        if self.random.random() < UNALIGNED_SHARE:
            # Compared with a date, PostgreSQL drops the time of an untyped literal but not of a typed one.
            forms = ["TIMESTAMP '{} 12:30:00'", "TIMESTAMP '{} 12:30:00'", "'{} 12:30:00'", "DATE '{}'"]
        elif unit == "hour":
            forms = ["TIMESTAMP '{} 12:00:00'", "'{} 12:00:00'"]
        else:
            day = _start_of(unit, day)
            forms = ["DATE '{}'", "DATE '{}'", "'{}'", "TIMESTAMP '{} 00:00:00'"]
        return self.random.choice(forms).format(day)

    def year(self) -> str:
        return self.random.choice(["2022", "2023", "2023", "2024", "2024", "2024", "2025", "2023.5"])

    def number(self) -> str:
        return str(self.random.randint(20, 80)) + (".5" if self.random.random() < 0.1 else "")

    def hidden(self, table: str, key: str) -> str:
        """A comparison that wraps the key."""
        if table == "counters":
            form = self.random.choice(["{} + 1", "{} + 1", "{} - 3", "2 + {}"])
            return self.compare(form.format(key), self.number)
        if self.engine == "mysql":
            return self.hidden_on_mysql(table, key)
        kind = self.random.random()
        if kind < 0.18:
            return self.compare(f"extract(year FROM {key})", self.year)
        if kind < 0.48:
            units = ["day", "day", "month", "month", "month", "year", "year", "week", "quarter"]
            unit = self.random.choice(units + ["hour"] * (table == "taps"))
            return self.compare(f"date_trunc('{unit}', {key})", lambda: self.moment(unit))
        forms = ["{} - 1", "{} + 1", "{} + 7"]
        if table == "taps":
            forms = ["{}::date", "CAST({} AS date)", "date({})"] * 2
            forms += ["{} + interval '1 day'", "{} - interval '1 day'"]
        return self.compare(self.random.choice(forms).format(key), lambda: self.moment("day"))

    def hidden_on_mysql(self, table: str, key: str) -> str:
        """Adding an interval is not plain there: past the year 9999 it gives NULL."""
        if table == "shops" or self.random.random() < 0.3:
            form = self.random.choice(["year({})", "extract(year FROM {})"])
            return self.compare(form.format(key), self.year)
        form = self.random.choice(["date({})", "CAST({} AS date)"])
        return self.compare(form.format(key), lambda: self.moment("day"))

    def compare(self, left: str, literal: Callable[[], str], allow_equal: bool = True) -> str:
        operator = self.random.choice(["="] * 3 * allow_equal + ["<", "<=", ">", ">=", "BETWEEN", "IN"])
        if operator in ("BETWEEN", "IN"):
            low, high = sorted([literal(), literal()], key=lambda text: text.lstrip("DATEIMSP '"))
            return (
                f"{left} BETWEEN {low} AND {high}" if operator == "BETWEEN" else f"{left} IN ({low}, {high})"
            )
        return (
            f"{left} {operator} {literal()}"
            if self.random.random() < 0.75
            else f"{literal()} {operator} {left}"
        )

    def join(self) -> Query:
        """PostgreSQL carries an equality across a join by itself, but not a range or a list."""
        condition = self.compare("t.dt", lambda: f"DATE '{self.random.choice(BUSY_DAYS)}'", allow_equal=False)
        on = f"ON k.flag = s.flag AND {self.random.choice(['k.dt = s.dt', 's.dt = k.dt'])}"
        # The last two filter no row of `shops`, so repeating the range in WHERE would lose rows.
        shapes = {
            ("JOIN", "WHERE", "s"): 4,
            ("JOIN", "WHERE", "k"): 3,
            ("JOIN", "AND", "s"): 2,
            ("LEFT JOIN", "WHERE", "s"): 6,
            ("LEFT JOIN", "AND", "k"): 1,
            ("LEFT JOIN", "AND", "s"): 1,
        }
        ((how, place, side),) = self.random.choices(list(shapes), list(shapes.values()))
        tail = f"{place} {condition.replace('t.dt', f'{side}.dt')}"
        return Query(f"SELECT s.id, k.id FROM shops s {how} stock k {on} {tail}", "shops", condition)
