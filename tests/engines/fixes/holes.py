"""Queries with holes that a program fills in order, so that a fix may not move, drop or repeat one."""

import re

from fixes.case import Files, Unrenderable

_HOLES = ["'{}'", "{}", "'%s'", "%s", "?"]
# The program was written for the original query, so it passes two values whatever the fix does.
_VALUES = ("'2024-01-02'", "'2024-02-28'")
_QUERIES = [
    "<pairs> WHERE <side>.dt >= HOLE AND <side>.dt < HOLE",
    "SELECT s.id, k.id FROM <left_join> WHERE s.dt BETWEEN HOLE AND HOLE",
    "<pairs> WHERE <side>.dt IN (HOLE, HOLE)",
    "<pairs> AND k.dt <> HOLE WHERE s.dt <order> HOLE",
    "<ids> WHERE <day_of_ts> <op> HOLE AND ts <> HOLE",
    "<ids> WHERE <day_of_ts> BETWEEN HOLE AND HOLE",
    "<ids> WHERE ts <> HOLE AND <hidden> AND ts < HOLE",
]
SHAPES = [query.replace("HOLE", hole) for query in _QUERIES for hole in _HOLES]


def render(files: Files) -> list[str]:
    (text,) = files.values()
    try:
        return [re.sub("|".join(map(re.escape, _HOLES)), "%s", text) % _VALUES]
    except TypeError as error:
        raise Unrenderable(error) from error
