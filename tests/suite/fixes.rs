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

/// A project that holds a `.before` as `file`, and the text that it should become.
struct Pair {
    project: Project,
    file: &'static str,
    after: String,
}

fn each_pair(folder: &str, judge: impl Fn(&Pair) -> Option<String>) {
    let mut pairs = files_under(&repository("fixtures/cases/fixes"));
    pairs.retain(|file| {
        file.extension().unwrap() == "before" && file.parent().unwrap().ends_with(folder)
    });
    assert!(!pairs.is_empty());
    let problems = pairs.iter().filter_map(|before| {
        let project = Project::copy_of(before.ancestors().nth(2).unwrap());
        let file = if read(before).starts_with("#!") { "query.sh" } else { "query.sql" };
        project.write(file, read(before));
        let after = before.with_extension("after");
        let after = read(if folder == "none" { before } else { &after });
        judge(&Pair { project, file, after })
            .map(|problem| format!("{}: {problem}", before.display()))
    });
    assert_none(&problems.collect::<Vec<_>>());
}

fn fix_twice(Pair { project, file, after }: &Pair, flags: &str) -> Option<String> {
    ["once", "twice"].into_iter().find_map(|times| {
        let run = project.run(&format!("check --fail-on warning --format concise {flags}"));
        let fixed = project.text(file);
        // Another branch may have a fault of its own.
        let is_clean = run.status == Some(0) || fixed.contains(" if ") || *file == "query.sh";
        (fixed != *after || !is_clean)
            .then(|| format!("fixed {times}, it is\n{fixed}{}", run.stdout))
    })
}

fn stays_flagged(Pair { project, file, .. }: &Pair, flags: &str) -> Option<String> {
    let before = project.text(file);
    let run = project.run(&format!("check --fail-on warning {flags}"));
    let after = project.text(file);
    (after != before || run.status != Some(1) || run.stdout.contains("unreadable-input"))
        .then(|| format!("`{flags}` exits {:?} and leaves\n{after}", run.status))
}

#[test]
fn safe_fixes_leave_a_clean_file() {
    each_pair("safe", |pair| fix_twice(pair, "--fix"));
}

#[test]
fn unsafe_fixes_need_their_flag() {
    each_pair("unsafe", |pair| {
        stays_flagged(pair, "--fix").or_else(|| fix_twice(pair, "--fix --unsafe-fixes"))
    });
}

#[test]
fn what_has_no_sound_fix_is_left_alone() {
    each_pair("none", |pair| stays_flagged(pair, "--fix --unsafe-fixes"));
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

#[cfg(unix)]
#[test]
fn a_hard_link_is_left_whole_with_the_reason() {
    let project = shops(YEAR);
    std::fs::hard_link(project.path("query.sql"), project.path("twin.txt")).unwrap();
    project.run("check --fix").exits(1).tells("hard link");
    assert_eq!([project.text("query.sql"), project.text("twin.txt")], [YEAR, YEAR]);
}

#[test]
fn a_dbt_models_fix_holds_for_its_full_refresh_too() {
    let model = |on: &str, always: &str, sometimes: &str| {
        format!(
            "{{{{ config(materialized='incremental') }}}}\n\
             select s.id from {{{{ source('public', 'shops') }}}} s join stock k on k.day = s.day{on}\n\
             where {always} {{% if is_incremental() %}} and {sometimes} {{% endif %}}\n"
        )
    };
    let (range, other) = ("s.day >= DATE '2024-01-05'", "s.id > 0");
    let project = shops("");
    project.write("dbt_project.yml", "name: shop");
    project.write("models/always.sql", model("", range, other));
    project.write("models/sometimes.sql", model("", other, range));
    project.run("check --fix").exits(1);
    let repeated = " and k.day >= DATE '2024-01-05'";
    assert_eq!(project.text("models/always.sql"), model(repeated, range, other));
    assert_eq!(project.text("models/sometimes.sql"), model("", other, range));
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
