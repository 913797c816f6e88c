//! Agreement with the verdicts and counts in `fixtures/engines/`, which real engines gave.

use crate::support::*;
use prunelint::{Engine, Goal, Options, ScanReport, Target};
use serde::Deserialize;

pub(crate) const ENGINES: [&str; 5] = ["hive", "mysql", "postgres", "spark", "trino"];

#[derive(Deserialize)]
pub(crate) struct Case {
    id: String,
    pub sql: String,
    engine: Option<String>,
    /// The engine does something here that deserves no code of its own.
    quirk: Option<serde_json::Value>,
    scans: Vec<Measured>,
}

#[derive(Debug, Deserialize)]
struct Measured {
    table: String,
    alias: Option<String>,
    verdict: String,
    read: Option<u64>,
}

pub(crate) fn suite(name: &str) -> (Project, Vec<Case>) {
    let project = Project::copy_of(&repository("fixtures/engines").join(name));
    let cases = project.text("cases.jsonl");
    let cases: Vec<_> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    (project, cases)
}

/// Hands `judge` each scan that was measured, with prunelint's worst scan of that table.
fn compare(
    project: &Project,
    cases: &[Case],
    mut judge: impl FnMut(&Measured, Option<&ScanReport>) -> Option<String>,
) -> Vec<String> {
    let mut problems = Vec::new();
    for case in cases.iter().filter(|case| case.quirk.is_none()) {
        let engine = case.engine.as_deref().map(|name| Engine::named(name).unwrap());
        let options = Options { engine, ..options(project.folder(), Goal::Explanation) };
        let query = Target::Bytes("query.sql".into(), case.sql.clone().into());
        let scans = lint(&[query], &options).scans;
        for measured in &case.scans {
            let same = scans.iter().filter(|scan| {
                let alias = scan.alias.as_deref().map(str::to_lowercase);
                unqualified(&scan.table) == unqualified(&measured.table)
                    && (measured.alias.is_none() || measured.alias == alias)
            });
            let said = judge(measured, same.max_by_key(|scan| badness(scan.verdict)));
            problems.extend(said.map(|said| {
                format!("{}: said {said}, but {measured:?}\n    {}", case.id, case.sql)
            }));
        }
    }
    problems
}

#[test]
fn verdicts_are_the_engines_own() {
    let mut problems = Vec::new();
    for name in ENGINES.into_iter().chain(["reports"]) {
        let (project, cases) = suite(name);
        let found = compare(&project, &cases, |measured, scan| {
            let said = scan.map_or("no scan".into(), |scan| verdict_name(scan.verdict));
            (said != measured.verdict).then_some(said)
        });
        problems.extend(found.iter().map(|problem| format!("{name}/{problem}")));
    }
    assert_none(&problems);
}

#[test]
fn counts_are_mostly_exact_and_never_too_low() {
    let mut problems = Vec::new();
    for name in ENGINES {
        let (project, cases) = suite(name);
        if project.path("partitions.csv").exists() {
            let config = project.text("prunelint.toml");
            project.write("prunelint.toml", format!("catalog = [\"partitions.csv\"]\n{config}"));
        }
        let (mut exact, mut total) = (0, 0);
        let found = compare(&project, &cases, |measured, scan| {
            let truth = measured.read.filter(|_| measured.verdict == "pruned")?;
            total += 1;
            let read = scan?.cost.reading.read?;
            exact += usize::from(read == truth);
            (read < truth).then(|| read.to_string())
        });
        problems.extend(found.iter().map(|problem| format!("{name}/{problem}")));
        if total == 0 || exact * 10 < total * 9 {
            problems.push(format!("{name}: only {exact} of {total} counts are exact"));
        }
    }
    assert_none(&problems);
}
