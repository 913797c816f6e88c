"""Checks that a job's generated query is served exactly when prunelint says, and that its index cures it."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from importlib import import_module
from itertools import product
from pathlib import Path

from linter import report
from model import Rejected, scratch_folder
from segments import Parcels
from segments.cases import SegmentCase, segment_cases

# One value a task gives an equality, and several an IN list.
CHUNK_SIZES = [1, 7]
SUGGESTED_INDEX = re.compile(r"^\s*(CREATE INDEX .*);\s*$", re.MULTILINE)
WORKFLOW = {
    "dateMin": "2023-03-01",
    "dateMax": "2023-03-28",
    "stages": [{"stageName": "s0", "actions": [{"action_conf": "daily"}]}],
}


class Trial:
    """One job, laid out as a project for prunelint and as a table in the engine."""

    def __init__(self, options: Namespace, table: Parcels, case: SegmentCase, chunk_size: int) -> None:
        self.binary: Path = options.bin
        self.table = table
        self.folder = scratch_folder() / "project"
        self.ddl = case.ddl(options.engine)
        self.notes: list[str] = []
        self.indexes_tried = 0
        segmentation = {
            "active": True,
            "type": "workflow_dates",
            "var_name": case.var_name,
            "chunksize": chunk_size,
        }
        if case.values:
            segmentation |= {"type": "predefined_set", "values": case.values}
        action = {
            "action": "load",
            "params": {
                "load_from": [{"source": "dwh/shop/parcels"}],
                "load_to": [{"source": "dwh/mart/parcel_copies"}],
            },
            "environment": {"params": {"segmentation": segmentation}},
        }
        self.write("prunelint.toml", f'engine = "{options.engine}"\n')
        self.write("actions/daily/forepaas.json", json.dumps(action, indent=2))
        self.write("workflows/nightly/forepaas.json", json.dumps(WORKFLOW, indent=2))

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def define(self, ddl: list[str]) -> None:
        self.write("ddl.sql", "".join(f"{statement};\n" for statement in ddl))
        self.table.create(ddl)

    def disagreements(self, must_be_served: bool) -> Iterator[str]:
        segments = report(self.binary, self.folder, "explain")["segments"]
        generated = {(segment["sql"], segment["verdict"]) for segment in segments if segment.get("sql")}
        if not generated:
            yield "explain gives no query"
        for sql, said in generated:
            truth = "pruned" if self.table.is_served(sql) else "full"
            self.notes.append(truth)
            if said != truth:
                yield f"said {said}, truth {truth}: {sql}"
            if must_be_served and truth == "full":
                yield f"the index does not cure the plan: {sql}"

    def faults(self) -> Iterator[str]:
        self.define(self.ddl)
        yield from self.disagreements(must_be_served=False)
        for finding in report(self.binary, self.folder, "check")["findings"]:
            for index in SUGGESTED_INDEX.findall(finding["help"] or ""):
                self.indexes_tried += 1
                self.notes.append(index)
                self.define([*self.ddl, index])
                yield from self.disagreements(must_be_served=True)
                after = report(self.binary, self.folder, "check")["findings"]
                if any(other["rule"] == finding["rule"] for other in after):
                    yield f"the index does not cure {finding['rule']}"


def run(options: Namespace) -> bool:
    table: Parcels = import_module(f"segments.{options.engine}").Table()
    jobs = list(product(segment_cases(options.engine), CHUNK_SIZES))
    failed = indexes_tried = 0
    for case, chunk_size in jobs:
        trial = Trial(options, table, case, chunk_size)
        try:
            faults = list(trial.faults())
        except Rejected as why:
            faults = [f"the engine refused it: {why}"]
        title = f"{'FAILED' if faults else 'ok'}: {case.name}, chunksize {chunk_size}"
        print(f"{title}: {' -> '.join(trial.notes)}", *faults, sep="\n    ", flush=True)
        failed += bool(faults)
        indexes_tried += trial.indexes_tried
    print(f"{options.engine}: {failed} of {len(jobs)} jobs failed; {indexes_tried} suggested indexes tried")
    return failed == 0 and indexes_tried > 0
