"""Draws the cases of one run: plain queries, and the other kinds in turn."""

from collections.abc import Iterator
from itertools import cycle, islice
from random import Random

from fixes import awkward, grammar, holes, plain, scripts, templates
from fixes.case import Case, as_written
from fixes.database import Database

PLAIN = "plain"
PLAIN_SHARE = 0.3


def _plain(engine: str, database: Database, random: Random) -> Iterator[Case]:
    generator = plain.Generator(engine, random)
    while True:
        query = generator.query()
        if plain.could_skip_partitions(database, query):
            yield Case(PLAIN, {"query.sql": query.sql}, as_written)


def _shapes(engine: str) -> Iterator[list[Case]]:
    """For each kind, its cases with their marks still to be expanded."""
    for kind, shapes in awkward.shapes(engine).items():
        yield [Case(kind, {"query.sql": shape}, as_written) for shape in shapes]
    yield [Case("holes", {"query.sql": shape}, holes.render) for shape in holes.SHAPES]
    for kind, shapes in templates.SHAPES.items():
        yield [Case(kind, {"query.sql": shape}, templates.render) for shape in shapes]
    yield [Case("dbt", templates.dbt_project(shape), templates.render) for shape in templates.MODELS]
    for kind, shapes in scripts.SHAPES.items():
        yield [Case(kind, {"job.sh": shape}, scripts.render) for shape in shapes]


def _others(engine: str, random: Random) -> Iterator[Case]:
    pieces = grammar.for_engine(engine) | awkward.pieces(engine)
    # Dealt like cards, so that a run repeats no shape before it has tried the others of its kind.
    decks = [cycle(random.sample(shapes, len(shapes))) for shapes in _shapes(engine)]
    for deck in cycle(decks):
        shape = next(deck)
        files = {path: grammar.expand(text, pieces, random) + "\n" for path, text in shape.files.items()}
        yield Case(shape.kind, files, shape.render)


def draw(engine: str, database: Database, seed: int, count: int) -> list[Case]:
    random = Random(seed)
    plain_count = max(1, round(count * PLAIN_SHARE))
    return [
        *islice(_plain(engine, database, random), plain_count),
        *islice(_others(engine, random), count - plain_count),
    ]
