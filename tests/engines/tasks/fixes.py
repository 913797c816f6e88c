"""Checks that each safe fix keeps the rows and is final, and that plain queries come to read less."""

from argparse import Namespace
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

from adapters import CLASSES
from fixes.case import Case, Files
from fixes.database import Database
from fixes.judge import Outcome, judge
from fixes.mixture import PLAIN, draw
from linter import prunelint
from model import scratch_folder

COLUMNS = ["cases", "changed", "failed before", "faulty"]


def _write(project: Path, engine: str, schema: str, cases: list[Case]) -> None:
    project.mkdir()
    (project / "prunelint.toml").write_text(f'engine = "{engine}"\n')
    (project / "schema.sql").write_text(schema)
    for number, case in enumerate(cases):
        for path, text in case.files.items():
            file = project / "cases" / str(number) / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)


def _fix(binary: Path, project: Path, cases: list[Case]) -> list[Files]:
    prunelint(binary, project, "check", "--fix", "cases")
    return [
        {path: (project / "cases" / str(number) / path).read_text() for path in case.files}
        for number, case in enumerate(cases)
    ]


def _text(files: Files) -> str:
    return "\n".join(text.strip() for text in files.values()).replace("\n", "\n        ")


def _print_table(tallies: dict[str, Counter[str]]) -> None:
    print(" " * 16, *(f"{column:>13}" for column in COLUMNS))
    for kind, tally in tallies.items():
        print(f"{kind:16}", *(f"{tally[column]:13}" for column in COLUMNS))


def run(options: Namespace) -> bool:
    # Imported on demand, since only the chosen engine's driver is installed.
    database: Database = getattr(import_module(f"fixes.{options.engine}"), CLASSES[options.engine])()
    cases = draw(options.engine, database, options.seed, options.count)
    project = scratch_folder() / "project"
    _write(project, options.engine, database.schema, cases)
    fixed_once = _fix(options.bin, project, cases)
    fixed_twice = _fix(options.bin, project, cases)

    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for case, once, twice in zip(cases, fixed_once, fixed_twice, strict=True):
        changed = once != case.files
        outcome = judge(database, case, once) if changed else Outcome()
        if twice != once:
            outcome.faults.append(f"a second --fix gives {_text(twice)}")
        if outcome.faults:
            lines = [f"FAILED ({case.kind}): {_text(case.files)}", f"became {_text(once)}", *outcome.faults]
            print(*lines, sep="\n    ")
        marks = [True, changed, outcome.failed_before, bool(outcome.faults)]
        tallies[case.kind].update(column for column, mark in zip(COLUMNS, marks, strict=True) if mark)

    # Only plain queries count: the others are often right to leave alone.
    enough = 2 * tallies[PLAIN]["changed"] >= tallies[PLAIN]["cases"]
    if not enough:
        pairs = zip(cases, fixed_once, strict=True)
        left = [_text(once) for case, once in pairs if case.kind == PLAIN and once == case.files]
        print("FAILED: under half of the plain queries were changed. Not these:", *left[:20], sep="\n    ")
    _print_table(tallies)
    total = sum(tallies.values(), Counter[str]())
    print(f"{options.engine}: {total['changed']} of {len(cases)} cases changed, {total['faulty']} faulty")
    return enough and not total["faulty"]
