//! A baseline tolerates old findings, and only those.

use crate::support::*;

const FILE: &str = "known.json";
const RANDOM: &str = "select id from orders where ds = rand();\n";

fn recorded(files: &[(&str, &str)]) -> Project {
    let project = Project::with_orders(files);
    project.write("prunelint.toml", format!("baseline = \"{FILE}\""));
    project.run("check --update-baseline").exits(0);
    project
}

fn new_findings(project: &Project) -> Vec<String> {
    project.run("check --format json").places()
}

#[test]
fn an_entry_outlives_moves_layout_and_letter_case() {
    let project = recorded(&[("a.sql", RANDOM)]);
    let moved = "-- new\n\nSELECT id\nFROM `Orders`\nWHERE DS=/* why */RAND( );\n";
    project.write("a.sql", format!("{moved}{FULL_SCAN}"));
    assert_eq!(new_findings(&project), ["a.sql:6"]);
}

#[test]
fn an_entry_covers_no_second_copy() {
    let project = recorded(&[("a.sql", FULL_SCAN)]);
    project.write("a.sql", FULL_SCAN.repeat(2));
    project.write("b.sql", FULL_SCAN);
    assert_eq!(new_findings(&project), ["a.sql:2", "b.sql:1"]);
}

#[test]
fn an_update_drops_what_is_fixed_and_keeps_other_files() {
    let project = recorded(&[("a.sql", FULL_SCAN), ("b.sql", FULL_SCAN)]);
    project.write("a.sql", ONE_DAY);
    project.run("check --update-baseline a.sql").exits(0);
    project.write("a.sql", FULL_SCAN);
    assert_eq!(new_findings(&project), ["a.sql:1"]);
}

#[test]
fn the_file_does_not_depend_on_order() {
    let forwards = recorded(&[("a.sql", &[RANDOM, FULL_SCAN].concat()), ("b.sql", RANDOM)]);
    let backwards = recorded(&[("b.sql", RANDOM)]);
    backwards.write("a.sql", [FULL_SCAN, RANDOM].concat());
    backwards.run("check --update-baseline a.sql").exits(0);
    assert_eq!(forwards.text(FILE), backwards.text(FILE));
}

#[test]
fn it_holds_from_any_working_folder() {
    let project = recorded(&[("jobs/a.sql", FULL_SCAN)]);
    Run::of(&mut binary(&project.path("jobs"), "check a.sql"), "").exits(0).tells("baseline");
}

/// Teams have committed files like this one. Never regenerate it.
#[test]
fn version_1_still_loads() {
    let project = Project::copy_of(&repository("fixtures/baseline"));
    assert_eq!(new_findings(&project).len(), 4);
    project.run("check --fail-on warning --baseline version-1.json").exits(0);
}

#[test]
fn a_damaged_or_newer_file_is_refused_and_kept() {
    let project = recorded(&[("a.sql", FULL_SCAN)]);
    let good = project.text(FILE);
    for (text, reason) in [
        ("", "damaged"),
        (&good[..good.len() / 2], "damaged"),
        (&format!("<<<<<<< HEAD\n{good}"), "damaged"),
        (r#"{"findings": []}"#, "damaged"),
        (r#"{"version": 1, "findings": [{"file": "a.sql"}]}"#, "damaged"),
        (r#"{"version": 2, "entries": {}}"#, "newer"),
    ] {
        project.write(FILE, text);
        for command in ["check", "check --update-baseline"] {
            project.run(command).exits(2).tells(FILE).tells(reason);
            assert_eq!(project.text(FILE), text);
        }
    }
}

#[test]
fn a_missing_file_is_no_empty_baseline() {
    Project::with_orders(&[]).run("check --baseline absent.json").exits(2).tells("absent.json");
}
