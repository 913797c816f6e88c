"""Measures random queries on the engine and compares prunelint's verdicts."""

import shutil
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path

import adapters
from generator.predicates import ROWS_PER_PARTITION
from generator.queries import queries
from linter import report
from model import FIXTURES, Engine, Rejected, scratch_folder
from verdicts import Json, observe, write_suite

BEST_TO_WORST = ["pruned", "runtime", "unknown", "full"]
WRONG_PERCENT_LIMIT = 0.5


def _is_doubtful(engine: Engine, sql: str, scans: list[Json]) -> bool:
    """A full scan under a join or a subquery, where the missing optimizer might have pruned."""
    is_composed = len(scans) > 1 or sql.count("SELECT") > 1 or " JOIN " in sql
    return engine.understates_pruning and is_composed and any(scan["verdict"] == "full" for scan in scans)


def _measure(engine: Engine, seed: int, count: int) -> list[Json]:
    cases: list[Json] = []
    left_out: Counter[str] = Counter()
    for number, sql in enumerate(queries(engine, seed)):
        try:
            scans = observe(engine, sql)
            if any("note" in scan for scan in scans):
                raise Rejected("a table was not scanned at all")
        except Rejected as why:
            left_out[" ".join(str(why).split())[:70]] += 1
            if left_out.total() > 3 * count + 20:
                raise SystemExit(
                    f"{engine.name} rejects too many queries: {left_out.most_common(3)}"
                ) from why
            continue
        mark = {"quirk": True} if _is_doubtful(engine, sql, scans) else {}
        cases.append({"id": f"seed{seed}-{number}", "group": "random", "sql": sql, "scans": scans, **mark})
        if len(cases) == count:
            break
        if len(cases) % 100 == 0:
            print(f"measured {len(cases)} of {count}", flush=True)
    print(f"{engine.name} {engine.version}: measured {count} queries and left out {left_out.total()}")
    for reason, times in left_out.most_common(8):
        print(f"  {times}: {reason}")
    return cases


def _save(folder: Path, engine: Engine, cases: list[Json]) -> None:
    shutil.copytree(FIXTURES / engine.name, folder, dirs_exist_ok=True)
    write_suite(folder, engine, cases)


def _worst_verdict(scans: list[Json], expected: Json) -> str:
    """A table reached twice, as through a CTE, is as bad as its worst scan."""
    verdicts: list[str] = [
        scan["verdict"]
        for scan in scans
        if scan["table"].lower().rsplit(".", 1)[-1] == expected["table"]
        and expected.get("alias") in (None, (scan.get("alias") or "").lower())
    ]
    return max(verdicts, key=BEST_TO_WORST.index, default="no scan")


def _grade(said: str, truth: str) -> str:
    if said == truth:
        return "exact"
    return "wrong" if said == "no scan" or {said, truth} == {"pruned", "full"} else "inexact"


def _compare(binary: Path, engine: Engine, cases: list[Json]) -> bool:
    project = scratch_folder() / "project"
    _save(project, engine, cases)
    (project / "queries").mkdir()
    for case in cases:
        (project / "queries" / f"{case['id']}.sql").write_text(case["sql"] + "\n")
    scans = defaultdict(list)
    for scan in report(binary, project, "explain", "queries")["scans"]:
        scans[Path(scan["file"]).stem].append(scan)
    grades: Counter[str] = Counter()
    for case in cases:
        for expected in case["scans"]:
            said = _worst_verdict(scans[case["id"]], expected)
            grade = _grade(said, expected["verdict"])
            if grade == "wrong" and case.get("quirk"):
                grade = "inexact"
            grades[grade] += 1
            if grade != "exact":
                print(f"{grade}: {case['id']}: said {said}, truth {expected}\n    {case['sql']}")
    percent = {grade: 100 * grades[grade] / grades.total() for grade in ["exact", "inexact", "wrong"]}
    shares = ", ".join(f"{grades[grade]} {grade} ({share:.2f}%)" for grade, share in percent.items())
    print(f"{engine.name}: {grades.total()} scans in {len(cases)} queries: {shares}")
    return percent["wrong"] < WRONG_PERCENT_LIMIT


def run(options: Namespace) -> bool:
    engine = adapters.load(options.engine, ROWS_PER_PARTITION)
    cases = _measure(engine, options.seed, options.count)
    if options.save:
        _save(options.save, engine, cases)
    return bool(options.no_compare) or _compare(options.bin, engine, cases)
