"""Judges how well prunelint's verdicts and counts agree with an engine's."""

from collections import Counter
from dataclasses import dataclass

from verdicts import Json

BEST_TO_WORST = ["pruned", "runtime", "unknown", "full"]
WRONG_PERCENT_LIMIT = 0.5
# `unknown` is never wrong, so without a floor it would pass as the answer to everything.
EXACT_PERCENT_FLOOR = 95
LOWER_FLOORS = {
    # Measured without its cost-based optimizer, it narrows no outer join; the profile assumes that it does.
    "hive": 80,
}


@dataclass(frozen=True)
class Pair:
    """One measured mention of a table, and prunelint's scans of it: several if a CTE is used twice."""

    case: Json
    truth: Json
    scans: list[Json]

    @property
    def verdict(self) -> str:
        """A table reached twice is as bad as its worst scan."""
        verdicts: list[str] = [scan["verdict"] for scan in self.scans]
        return max(verdicts, key=BEST_TO_WORST.index, default="no scan")

    @property
    def count(self) -> int | None:
        """The engine's figure is also that of its largest scan."""
        counts = [(scan.get("partitions") or {}).get("read") for scan in self.scans]
        return None if None in counts else max(count or 0 for count in counts)

    def show(self, grade: str, said: object) -> None:
        print(f"{grade}: {self.case['id']}: said {said}, truth {self.truth}\n    {self.case['sql']}")


def _is_scan_of(scan: Json, truth: Json) -> bool:
    table, alias = scan["table"].lower().rsplit(".", 1)[-1], (scan.get("alias") or "").lower()
    return table == truth["table"] and truth.get("alias") in (None, alias)


def _grade_verdict(pair: Pair) -> str:
    if pair.verdict == pair.truth["verdict"]:
        return "exact"
    is_wrong = pair.verdict == "no scan" or {pair.verdict, pair.truth["verdict"]} == {"pruned", "full"}
    return "wrong" if is_wrong and not pair.case.get("quirk") else "inexact"


def _grade_count(pair: Pair) -> str:
    if pair.count is None:
        return "unknown"
    if pair.count == pair.truth["read"]:
        return "exact"
    return "too low" if pair.count < pair.truth["read"] else "too high"


def _percent(grades: Counter[str], grade: str) -> float:
    return 100 * grades[grade] / max(grades.total(), 1)


def _shares(grades: Counter[str], *names: str) -> str:
    return ", ".join(f"{grades[name]} {name} ({_percent(grades, name):.2f}%)" for name in names)


def _verdicts_agree(engine: str, pairs: list[Pair]) -> bool:
    grades = Counter(map(_grade_verdict, pairs))
    for pair in pairs:
        if (grade := _grade_verdict(pair)) != "exact":
            pair.show(grade, pair.verdict)
    print(f"{engine}: {len(pairs)} verdicts: {_shares(grades, 'exact', 'inexact', 'wrong')}")
    floor = LOWER_FLOORS.get(engine, EXACT_PERCENT_FLOOR)
    passed = _percent(grades, "exact") >= floor and _percent(grades, "wrong") < WRONG_PERCENT_LIMIT
    if not passed:
        print(f"FAILED: at least {floor}% must be exact, and under {WRONG_PERCENT_LIMIT}% wrong")
    return passed


def _counts_agree(engine: str, pairs: list[Pair]) -> bool:
    pairs = [pair for pair in pairs if pair.verdict == pair.truth["verdict"] == "pruned"]
    pairs = [pair for pair in pairs if "read" in pair.truth]
    grades = Counter(map(_grade_count, pairs))
    for pair in pairs:
        if _grade_count(pair) == "too low":
            pair.show("too low", pair.count)
    print(f"{engine}: {len(pairs)} counts: {_shares(grades, 'exact', 'too high', 'unknown', 'too low')}")
    if grades["too low"]:
        print("FAILED: no count may be below the engine's")
    return not grades["too low"]


def agrees(engine: str, cases: list[Json], scans: dict[str, list[Json]]) -> bool:
    """Prints each disagreement and the totals. `scans` holds prunelint's, by the id of their case."""
    pairs = [
        Pair(case, truth, [scan for scan in scans.get(case["id"], []) if _is_scan_of(scan, truth)])
        for case in cases
        for truth in case["scans"]
    ]
    return all([_verdicts_agree(engine, pairs), _counts_agree(engine, pairs)])
