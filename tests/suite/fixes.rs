//! `--fix`. Each `.before` in `fixtures/cases/fixes/<engine>/` becomes the `.after` beside it.

use crate::support::*;

const YEAR: &str = "select name from shops where extract(year from day) = 2024;\n";
const RANGE: &str =
    "select name from shops where day >= DATE '2024-01-01' and day < DATE '2025-01-01';\n";

fn shops(query: impl AsRef<[u8]>) -> Project {
    let project = Project::copy_of(&repository("fixtures/cases/fixes/postgres"));
    project.write("query.sql", query);
    project
}

/// Hands `judge` a project that holds `query.sql`, and the text that it should become.
fn each_pair(folder: &str, judge: impl Fn(&Project, &str) -> Option<String>) {
    let mut pairs = files_under(&repository("fixtures/cases/fixes"));
    pairs.retain(|file| {
        file.extension().unwrap() == "before" && file.parent().unwrap().ends_with(folder)
    });
    assert!(!pairs.is_empty());
    let problems = pairs.iter().filter_map(|before| {
        let project = Project::copy_of(before.ancestors().nth(2).unwrap());
        project.write("query.sql", read(before));
        let after = before.with_extension("after");
        let after = read(if folder == "none" { before } else { &after });
        judge(&project, &after).map(|problem| format!("{}: {problem}", before.display()))
    });
    assert_none(&problems.collect::<Vec<_>>());
}

fn fix_twice(project: &Project, flags: &str, expected: &str) -> Option<String> {
    ["once", "twice"].into_iter().find_map(|times| {
        let run = project.run(&format!("check --fail-on warning --format concise {flags}"));
        let fixed = project.text("query.sql");
        (fixed != expected || run.status != Some(0))
            .then(|| format!("fixed {times}, it is\n{fixed}{}", run.stdout))
    })
}

fn stays_flagged(project: &Project, flags: &str) -> Option<String> {
    let before = project.text("query.sql");
    let run = project.run(&format!("check --fail-on warning {flags}"));
    let after = project.text("query.sql");
    (after != before || run.status != Some(1) || run.stdout.contains("unreadable-input"))
        .then(|| format!("`{flags}` exits {:?} and leaves\n{after}", run.status))
}

#[test]
fn safe_fixes_leave_a_clean_file() {
    each_pair("safe", |project, after| fix_twice(project, "--fix", after));
}

#[test]
fn unsafe_fixes_need_their_flag() {
    each_pair("unsafe", |project, after| {
        stays_flagged(project, "--fix")
            .or_else(|| fix_twice(project, "--fix --unsafe-fixes", after))
    });
}

#[test]
fn what_has_no_sound_fix_is_left_alone() {
    each_pair("none", |project, _| stays_flagged(project, "--fix --unsafe-fixes"));
}

#[test]
fn encoding_mark_and_line_ends_survive() {
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replacen('\n', "\r\n", 1).into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for save in savers {
        let project = shops(save(&format!("-- 每日汇总 🚀\n{YEAR}")));
        project.run("check --fix").exits(0);
        assert_eq!(project.bytes("query.sql"), save(&format!("-- 每日汇总 🚀\n{RANGE}")));
    }
}

#[test]
fn gbk_is_fixed_only_once_it_is_declared() {
    let before = gbk(&format!("-- 每日汇总\n{YEAR}"));
    let project = shops(&before);
    project.run("check --fix").exits(1).tells("encoding");
    assert_eq!(project.bytes("query.sql"), before);

    project.write("prunelint.toml", "engine = \"postgres\"\nencoding = \"gb18030\"\n");
    project.run("check --fix").exits(0);
    assert_eq!(project.bytes("query.sql"), gbk(&format!("-- 每日汇总\n{RANGE}")));
}

#[cfg(unix)]
#[test]
fn permissions_and_links_survive() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let project = shops(YEAR);
    let (file, link) = (project.path("query.sql"), project.path("link.sql"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("query.sql", &link).unwrap();
    project.run("check --fix link.sql").exits(0);
    assert!(link.is_symlink());
    assert_eq!(project.text("query.sql"), RANGE);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[cfg(unix)]
#[test]
fn a_read_only_file_is_left_alone_with_the_reason() {
    use std::os::unix::fs::PermissionsExt;

    let project = shops(YEAR);
    std::fs::set_permissions(project.path("query.sql"), PermissionsExt::from_mode(0o444)).unwrap();
    project.run("check --fix").exits(1).tells("read-only");
    assert_eq!(project.text("query.sql"), YEAR);
}

#[test]
fn sql_in_a_shell_script_is_fixed_in_place() {
    let script = |sql| format!("#!/bin/sh\npsql <<END\n{sql}END\necho done\n");
    let project = shops("");
    project.write("job.sh", script(YEAR));
    project.run("check --fix").exits(0);
    assert_eq!(project.text("job.sh"), script(RANGE));
}

#[test]
fn a_fix_does_not_end_the_quotes_of_a_shell_string() {
    let project = shops("");
    project.write("job.sh", format!("psql -c '{}'\n", YEAR.trim()));
    project.run("check --fix").tells("1 query");
    assert!(!project.text("job.sh").contains("DATE '2024"), "{}", project.text("job.sh"));
}

#[test]
fn diff_shows_the_change_and_writes_nothing() {
    let project = shops(YEAR);
    project.run("check --diff").exits(1).prints("query.sql").prints(&format!("-{YEAR}+{RANGE}"));
    assert_eq!(project.text("query.sql"), YEAR);
}

#[test]
fn fixed_standard_input_goes_to_standard_output() {
    let project = shops(YEAR);
    for input in [YEAR, RANGE] {
        let run = project.pipe("check --fix --stdin-filename query.sql -", input).exits(0);
        assert_eq!(run.stdout, RANGE);
    }
    assert_eq!(project.text("query.sql"), YEAR);
}

#[test]
fn a_finding_shows_its_fix_unasked() {
    let project = shops(YEAR);
    project.run("check").exits(1).prints("2025-01-01").tells("--fix");
    assert_eq!(project.run("check --format json").json()["findings"][0]["fix"]["safe"], true);
    assert_eq!(project.text("query.sql"), YEAR);
}
