"""Expands the `<name>` marks in a shape into random pieces of SQL."""

import re
from random import Random

from fixes.tables import BUSY_DAYS, WORDS

# Choices by name.
Grammar = dict[str, list[str]]

_MARK = re.compile(r"<([a-z_]+)\d?>")

_COMMON: Grammar = {
    "day": [str(day) for day in BUSY_DAYS],
    "date": ["DATE '<day>'", "'<day>'"],
    "year": ["2023", "2024"],
    "word": WORDS,
    "order": ["<", "<=", ">", ">="],
    "op": ["=", "=", "<order>", "<order>", "<order>", "<>"],
    "side": ["s", "k"],
    "join": ["shops s JOIN stock k ON s.dt = k.dt"],
    "left_join": ["shops s LEFT JOIN stock k ON s.dt = k.dt"],
    "pairs": ["SELECT s.id, k.id FROM <join>"],
    "ids": ["SELECT id FROM taps"],
    # What follows a date column to make a filter that PostgreSQL does not carry across a join.
    "range": ["<order> <date>", "BETWEEN '2023-12-29' AND <date>", "IN (<date1>, <date2>)"],
    # A filter on `taps` that becomes two comparisons, so it matters what binds tighter than AND.
    "hidden": [
        "<day_of_ts> = <date>",
        "<day_of_ts> BETWEEN '2023-12-29' AND <date>",
        "extract(year FROM ts) = <year>",
    ],
}
_BY_ENGINE: dict[str, Grammar] = {
    "postgres": {
        "day_of_ts": ["ts::date", "CAST(ts AS date)", "date(ts)", "date_trunc('day', ts)"],
        "a_day": ["1"],
        "client": ["psql"],
        "execute": ["psql -c"],
    },
    "mysql": {
        "day_of_ts": ["date(ts)", "CAST(ts AS date)"],
        "a_day": ["INTERVAL 1 DAY"],
        "client": ["mysql"],
        "execute": ["mysql -e"],
    },
}


def for_engine(engine: str) -> Grammar:
    return _COMMON | _BY_ENGINE[engine]


def expand(shape: str, grammar: Grammar, random: Random) -> str:
    """A mark that is repeated in one shape gets the same text; `<day1>` and `<day2>` are drawn apart."""
    drawn: dict[str, str] = {}

    def draw(mark: re.Match[str]) -> str:
        if mark[0] not in drawn:
            drawn[mark[0]] = expand(random.choice(grammar[mark[1]]), grammar, random)
        return drawn[mark[0]]

    return _MARK.sub(draw, shape)
