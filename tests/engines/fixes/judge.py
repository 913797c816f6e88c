"""Compares what the engine makes of a case before and after its fix."""

from dataclasses import dataclass, field

from fixes.case import Case, Files, Unrenderable
from fixes.database import Database, Failure, Rows
from fixes.mixture import PLAIN


@dataclass
class Outcome:
    faults: list[str] = field(default_factory=list)
    # A statement failed before the fix, so there were no rows to compare.
    failed_before: bool = False


def _describe(result: Rows | Failure) -> str:
    return f"the error {result.message!r}" if isinstance(result, Failure) else f"{result.total()} rows"


def _difference(before: Rows | Failure, after: Rows | Failure) -> str | None:
    if before == after:
        return None
    # `n + 1 = 10` overflows on the largest n, but only if the plan happens to read that row.
    if isinstance(before, Failure) and before.is_overflow and not isinstance(after, Failure):
        return None
    if isinstance(before, Failure) or isinstance(after, Failure):
        return f"it gives {_describe(after)}, and gave {_describe(before)}"
    return f"it loses {(before - after).total()} rows and adds {(after - before).total()}"


def _pruning_fault(kind: str, before: int, after: int) -> str | None:
    """No fix may read more partitions, and a plain one must read fewer, unless there are none to save."""
    most = max(before - 1, 0) if kind == PLAIN else before
    return f"it reads {after} partitions, and read {before} before" if after > most else None


def judge(database: Database, case: Case, fixed: Files) -> Outcome:
    originals = case.render(case.files)
    try:
        rewritten = case.render(fixed)
    except Unrenderable as why:
        return Outcome([f"it no longer renders: {why}"])
    if len(rewritten) != len(originals):
        return Outcome([f"it sends {len(rewritten)} statements, and sent {len(originals)}"])
    outcome = Outcome()
    for old, new in dict.fromkeys(zip(originals, rewritten, strict=True)):
        before = database.rows(old)
        outcome.failed_before |= isinstance(before, Failure)
        fault = _difference(before, database.rows(new))
        if not fault and not isinstance(before, Failure):
            fault = _pruning_fault(case.kind, database.partitions(old), database.partitions(new))
        if fault:
            outcome.faults.append(fault if new in fixed.values() else f"{fault}: {new}")
    return outcome
