"""Random conditions whose verdict does not depend on the data.

Every condition holds for one witness row (id 7, on 20150801 or 2016-01-02, at hour 08), so no two
contradict each other and no join runs empty. Every condition on a key that may stand under an OR
fails for the first partition, so no OR covers them all.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from model import Engine, Rejected

ROWS_PER_PARTITION = 20


@dataclass(frozen=True)
class Key:
    """An expression that carries a partition key. `kind` is the key's name in the schema."""

    sql: str
    kind: str
    is_maximum: bool = False


@dataclass(frozen=True)
class Shapes:
    """Conditions on one kind of key, written with its bare name."""

    equal: str
    at_least: str
    before: str
    plain: list[str]
    computed: list[str] = field(default_factory=list)
    upper_bounds: list[str] = field(default_factory=list)


SHAPES = {
    "ds": Shapes(
        equal="ds = '20150801'",
        at_least="ds >= '20150731'",
        before="ds < '20150730'",
        plain=[
            "'20150801' = ds",
            "ds IN ('20150801', '20150803')",
            "ds IN ('20150730', '20150801', '20150805')",
            "ds > '20150730'",
            "'20150801' <= ds",
            "ds BETWEEN '20150730' AND '20150802'",
            "ds <> '20150728'",
            "ds NOT IN ('20150728', '20150729')",
            "ds NOT BETWEEN '20150701' AND '20150729'",
            "ds LIKE '201508%'",
            "ds LIKE '%01'",
            "ds $null_safe_eq '20150801'",
        ],
        computed=[
            "substr(ds, 1, 6) = '201508'",
            "concat(ds, '00') = '2015080100'",
            "CAST(ds AS $int) >= 20150801",
            "$ds_as_date = DATE '2015-08-01'",
            "coalesce(ds, '19700101') = '20150801'",
            "coalesce(ds, '20150801') = '20150801'",
            "CASE WHEN ds = '20150801' THEN 1 ELSE 0 END = 1",
            "ds = $unquoted_day",
            "ds = concat('201508', '01')",
            "ds >= substr('2015073100', 1, 8)",
            "ds = $ds_days_ago",
            "ds = CASE WHEN $rand < 0.9 THEN '20150801' ELSE '20150802' END",
            "ds = month_start('20150803')",
            "month_start(ds) = '20150801'",
            "ds = $deterministic_udf('20150803')",
            "$deterministic_udf(ds) = '20150801'",
            "ds = $volatile_udf('20150803')",
            "ds >= $stable_udf('20150803')",
            "ds = $sql_udf('20150803')",
            "ds = $python_udf('20150803')",
        ],
        upper_bounds=["ds <= '20150803'", "ds < '20150804'"],
    ),
    "dt": Shapes(
        equal="dt = DATE '2016-01-02'",
        at_least="dt >= DATE '2015-12-31'",
        before="dt < DATE '2015-12-30'",
        plain=[
            "dt IN (DATE '2016-01-02', DATE '2016-01-04')",
            "dt > DATE '2015-12-30'",
            "dt BETWEEN DATE '2015-12-31' AND DATE '2016-01-03'",
            "dt <> DATE '2015-12-27'",
            "dt >= TIMESTAMP '2015-12-31 12:00:00'",
        ],
        computed=[
            "$year_of_dt = 2016",
            "$month_of_dt = 1",
            "$dt_month_start = DATE '2016-01-01'",
            "$dt_formatted = '20160102'",
            "$dt_next_day = DATE '2016-01-03'",
            "CAST(dt AS $string) = '2016-01-02'",
            "coalesce(dt, DATE '1970-01-01') = DATE '2016-01-02'",
            "dt >= $dt_days_ago",
        ],
        upper_bounds=["dt <= DATE '2016-01-03'"],
    ),
    "ts": Shapes(
        equal="ts = TIMESTAMP '2016-01-02 00:30:00'",
        at_least="ts >= TIMESTAMP '2016-01-01 00:00:00'",
        before="ts < TIMESTAMP '2015-12-30 00:00:00'",
        plain=[
            "ts > TIMESTAMP '2015-12-31 00:00:00'",
            "ts BETWEEN TIMESTAMP '2016-01-01 00:00:00' AND TIMESTAMP '2016-01-02 23:59:59'",
        ],
        computed=[
            "CAST(ts AS DATE) = DATE '2016-01-02'",
            "CAST(ts AS DATE) >= DATE '2016-01-01'",
            "date(ts) = DATE '2016-01-02'",
            "$year_of_ts = 2016",
        ],
        upper_bounds=["ts < TIMESTAMP '2016-01-04 00:00:00'"],
    ),
    "day_id": Shapes(
        equal="day_id = 20150801",
        at_least="day_id >= 20150731",
        before="day_id < 20150730",
        plain=[
            "day_id IN (20150801, 20150803)",
            "day_id > 20150730",
            "day_id BETWEEN 20150730 AND 20150802",
            "day_id <> 20150728",
        ],
        computed=[
            "day_id + 1 = 20150802",
            "day_id % 100 = 1",
            "abs(day_id) = 20150801",
            "coalesce(day_id, 0) >= 20150801",
            "day_id = 20150800 + 1",
        ],
        upper_bounds=["day_id <= 20150803"],
    ),
    "hh": Shapes(
        equal="hh = '08'",
        at_least="hh >= '08'",
        before="hh < '08'",
        plain=["hh IN ('08', '16')", "hh <> '00'"],
        computed=["CAST(hh AS $int) >= 8"],
    ),
    # A hash key has no upper bounds, since MySQL would list the values of a short range.
    "user_id": Shapes(
        equal="user_id = 7",
        at_least="user_id >= 3",
        before="user_id < 3",
        plain=["user_id IN (7, 9)"],
        computed=["user_id + 1 = 8"],
    ),
}


class Predicates:
    def __init__(self, random: Random, engine: Engine) -> None:
        self.random = random
        self.engine = engine

    def write(self, shape: str, key: Key) -> str:
        return re.sub(rf"\b{key.kind}\b", key.sql, self.engine.render(shape))

    def on_key(self, key: Key) -> str:
        shapes = SHAPES[key.kind]
        if key.is_maximum:  # The witness is in its group, but need not be the last there.
            return self.write(shapes.at_least, key)
        groups = [
            [shapes.equal],
            [shapes.at_least],
            [f"NOT ({shapes.before})"],
            shapes.plain,
            shapes.computed,
        ]
        while True:
            (group,) = self.random.choices(groups, [30, 10, 3, 30, 27])
            with suppress(Rejected):  # The dialect lacks that snippet.
                return self.write(self.random.choice(group), key)

    def on_other(self, columns: list[str]) -> str:
        shapes = ["{} >= 1", "{} <= 5000", "{} <> 5001", "{} IS NOT NULL", "coalesce({}, 1) >= 1"]
        return self.random.choice(shapes).format(self.random.choice(columns))

    def any(self, keys: list[Key], columns: list[str], allow_upper_bound: bool) -> str:
        """One conjunct over the given keys and other columns."""
        key, second = self.random.choice(keys), self.random.choice(keys)
        shapes = SHAPES[key.kind]
        a, b = self.on_key(key), self.on_key(second)
        x, y = self.on_other(columns), self.on_other(columns)
        weights = [
            (55, a),
            (12, x),
            (5, f"({a} OR {b})"),
            (4, f"({a} OR {x})"),
            (5, f"(({a} AND {x}) OR ({b} AND {y}))"),
            (2, f"(({a} AND {b}) OR ({self.on_key(key)} AND {self.on_key(second)}))"),
            (1, f"({a} AND {x} OR {y})"),
            (4, f"({a} OR {key.sql} IS NULL)"),
            (1, f"{key.sql} IS NOT NULL"),
            (2, f"NOT ({self.write(shapes.before, key)} OR {self.random.choice(columns)} > 5000)"),
            (1, f"NOT ({self.write(shapes.before, key)} AND {x})"),
            (3, self.engine.render("$rand < 0.99")),
        ]
        if allow_upper_bound and shapes.upper_bounds and not key.is_maximum:
            weights.append((4, self.write(self.random.choice(shapes.upper_bounds), key)))
        return self.random.choices([sql for _, sql in weights], [weight for weight, _ in weights])[0]
