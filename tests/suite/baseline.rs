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

#[test]
fn an_entry_covers_no_other_kind_of_statement_nor_another_target() {
    let project = recorded(&[("a.sql", "insert into dw.totals select id from orders;")]);
    for (sql, is_new) in [
        ("INSERT OVERWRITE TABLE `totals` SELECT id, amount FROM orders;", false),
        ("insert into archive select id from orders;", true),
        ("select id from orders;", true),
        ("delete from orders where id = 4;", true),
        ("create table totals as select id from orders;", true),
    ] {
        project.write("a.sql", sql);
        assert_eq!(new_findings(&project).len(), usize::from(is_new), "{sql}");
    }
}

#[test]
fn an_update_keeps_what_it_could_not_judge() {
    let view = ("view.sql", "create view amounts as select amount, ds from orders;");
    let query = "select amount from amounts;";
    let unpartitioned = "CREATE TABLE orders (id BIGINT);";
    for (file, broken, mended) in [
        ("a.sql", "select amount from amounts where ((;", query),
        ("a.sql", "{% if %}", query),
        ("view.sql", "create view amounts as select amount from orders where ((;", view.1),
        ("stale.sql", unpartitioned, ""),
        ("ddl.sql", "", ORDERS),
    ] {
        let project = recorded(&[view, ("a.sql", query)]);
        project.write(file, broken);
        project.run("check --update-baseline");
        project.write(file, mended);
        assert_eq!(new_findings(&project), [""; 0], "{broken}");
    }
}

#[test]
fn an_update_drops_what_is_mended_beside_what_it_could_not_judge() {
    let other = "select a from elsewhere where ((;";
    let project = recorded(&[("a.sql", &format!("{FULL_SCAN}{other}"))]);
    project.write("a.sql", format!("{ONE_DAY}{other}"));
    project.run("check --update-baseline");
    assert!(!project.text(FILE).contains("missing-partition-filter"));
}

#[test]
fn updates_side_by_side_keep_each_others_entries() {
    let project = recorded(&[]);
    let names: Vec<_> = (0..12).map(|number| format!("{number}.sql")).collect();
    names.iter().for_each(|name| project.write(name, FULL_SCAN));
    let update =
        |name| binary(project.folder(), &format!("check --update-baseline {name}")).spawn();
    for mut child in names.iter().map(update).collect::<Result<Vec<_>, _>>().unwrap() {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(new_findings(&project), [""; 0]);
}

/// Teams have committed files like these. Never regenerate them.
#[test]
fn every_version_still_loads_and_survives_an_update() {
    for stored in ["version-1.json", "version-2.json"] {
        let project = Project::copy_of(&repository("fixtures/baseline"));
        assert_eq!(new_findings(&project).len(), 4);
        let check = format!("check --fail-on warning --baseline {stored}");
        project.run(&check).exits(0).tells("hides 4");
        project.run(&format!("{check} --update-baseline ddl.sql")).exits(0);
        project.run(&check).exits(0).tells("hides 4");
        project.run(&format!("{check} --update-baseline")).exits(0);
        assert_eq!(project.text(stored), project.text("version-2.json"));
    }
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
        (r#"{"version": 3, "entries": {}}"#, "newer"),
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
