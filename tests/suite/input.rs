//! Which files are checked, and files as editors and spreadsheets save them.

use crate::support::*;

#[test]
fn every_encoding_gives_the_same_finding() {
    let text = "-- 每日汇总\nselect amount, '已支付'\nfrom orders;\n";
    for bytes in [
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        text.replace(' ', "\u{a0}").into(),
        utf16(text, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
        gbk(text),
    ] {
        let project = Project::with_orders(&[]);
        project.write("query.sql", bytes);
        assert_eq!(project.findings(), ["query.sql:3 error missing-partition-filter"]);
    }
}

#[test]
fn a_mark_wins_over_the_configured_encoding() {
    let sql = "select '订单', amount from orders;";
    let project = Project::with_orders(&[("prunelint.toml", "encoding = \"gb18030\"")]);
    project.write("a.sql", gbk(sql));
    project.write("b.sql", format!("\u{feff}{sql}"));
    project.run("check --format concise").prints("a.sql:1:26:").prints("b.sql:1:26:");
}

#[test]
fn extensions_are_found_in_any_letter_case() {
    let names = ["a.SQL", "b.Hql", "c.osql", "d.MS", "e.ddl", "f.cql"];
    let project = Project::with_orders(&names.map(|name| (name, FULL_SCAN)));
    project.write("notes.txt", FULL_SCAN);
    assert_eq!(project.run("check --format json").places(), names.map(|name| format!("{name}:1")));
}

#[test]
fn gitignore_holds_unless_the_file_is_named() {
    let project = Project::with_orders(&[
        (".git/HEAD", ""),
        (".gitignore", "build/\n"),
        ("build/a.sql", FULL_SCAN),
        ("jobs/b.sql", FULL_SCAN),
    ]);
    assert_eq!(project.run("check --format json").places(), ["jobs/b.sql:1"]);
    assert_eq!(project.run("check --format json build/a.sql").places(), ["build/a.sql:1"]);
}

#[test]
fn exclude_holds_even_if_the_file_is_named() {
    let project = Project::with_orders(&[
        ("prunelint.toml", "exclude = [\"old/**\"]"),
        ("old/a.sql", FULL_SCAN),
        ("new/a.sql", FULL_SCAN),
    ]);
    assert_eq!(project.run("check --format json old/a.sql new/a.sql").places(), ["new/a.sql:1"]);
}

#[test]
fn the_project_is_the_configs_folder_or_else_the_git_root() {
    let files = [("ddl/orders.sql", ORDERS), ("jobs/a.sql", FULL_SCAN)];
    Project::new(&files).run("check jobs/a.sql").exits(0).tells("1 unknown table");
    for root in ["prunelint.toml", ".git/HEAD"] {
        let project = Project::new(&files);
        project.write(root, "");
        project.run("check jobs/a.sql").exits(1);
        Run::of(&mut binary(&project.path("jobs"), "check a.sql"), "").exits(1);
    }
}

#[test]
fn a_file_belongs_to_the_nearest_config() {
    let project = Project::with_orders(&[
        ("a.sql", FULL_SCAN),
        ("team/prunelint.toml", "rules.missing-partition-filter = \"warning\""),
        ("team/b.sql", &format!("{ORDERS}{FULL_SCAN}")),
    ]);
    assert_eq!(
        project.findings(),
        ["a.sql:1 error missing-partition-filter", "b.sql:2 warning missing-partition-filter"]
    );
}

#[cfg(unix)]
#[test]
fn a_symlink_loop_is_survived() {
    let project = Project::with_orders(&[("jobs/a.sql", FULL_SCAN)]);
    std::os::unix::fs::symlink("..", project.path("jobs/up")).unwrap();
    assert_eq!(project.run("check --format json").exits(1).places(), ["jobs/a.sql:1"]);
}

#[cfg(unix)]
#[test]
fn an_unreadable_file_is_named_and_the_rest_are_checked() {
    // Permissions do not stop root, and a link to nothing stops everyone.
    let project = Project::with_orders(&[("b.sql", FULL_SCAN)]);
    std::os::unix::fs::symlink("gone.sql", project.path("a.sql")).unwrap();
    let run = project.run("check --format json a.sql b.sql").exits(2).tells("a.sql");
    assert_eq!(run.places(), ["b.sql:1"]);
}

#[test]
fn a_shell_script_is_never_run() {
    let script = "day=$(touch ran)\nhive -e \"select id from orders where id = `touch ran`\"\n";
    let project = Project::with_orders(&[("job.sh", script)]);
    assert_eq!(project.findings(), ["job.sh:2 error missing-partition-filter"]);
    project.run("check").exits(1);
    assert!(!project.path("ran").exists());
}

#[test]
fn a_template_reads_nothing_outside_the_project() {
    let project = Project::new(&[
        ("outside.txt", FULL_SCAN),
        ("inside/inside.txt", FULL_SCAN),
        ("inside/prunelint.toml", ""),
        ("inside/ddl.sql", ORDERS),
    ]);
    for (included, scans) in [("inside.txt", 1), ("../outside.txt", 0), ("outside.txt", 0)] {
        project.write("inside/query.sql", format!("{{% include '{included}' %}}"));
        let report = project.run("explain --format json inside").json();
        assert_eq!(report["scans"].as_array().unwrap().len(), scans, "{included}");
    }
}

fn with_export(bytes: impl AsRef<[u8]>) -> Project {
    let config = ("prunelint.toml", "catalog = [\"columns.csv\"]");
    let project = Project::new(&[config, ("query.sql", FULL_SCAN)]);
    project.write("columns.csv", bytes);
    project
}

#[test]
fn exports_saved_from_a_spreadsheet_are_read() {
    let csv =
        "TABLE_NAME,COLUMN_NAME,IS_PARTITION_KEY\r\norders,amount,FALSE\r\norders,ds,TRUE\r\n";
    for bytes in [
        format!("\u{feff}{csv}").into(),
        csv.replace(',', ";").into(),
        format!("Columns of the warehouse,,\r\n{csv},,\r\n").into(),
        utf16(&csv.replace(',', "\t"), u16::to_le_bytes),
    ] {
        assert_eq!(with_export(bytes).findings(), ["query.sql:1 error missing-partition-filter"]);
    }
}

#[test]
fn a_size_that_is_no_number_is_unknown_and_not_zero() {
    for (size, bytes) in [("7", Some(7)), ("NaN", None), ("-1", None)] {
        let project =
            with_export(format!("table_name,partition_name,data_length\norders,ds=1,{size}\n"));
        let scans = lint_folder(project.folder()).scans;
        assert_eq!(scans[0].cost.reading.bytes, bytes);
    }
}

#[test]
fn an_export_that_cannot_be_read_names_the_cause() {
    for (text, cause) in [
        ("PK\u{3}\u{4}", "workbook"),
        ("name,key\norders,ds\n", "table_name"),
        ("table_name,column_name,is_partition_key\norders,ds,maybe\n", "maybe"),
    ] {
        with_export(text).run("check").exits(2).tells("columns.csv").tells(cause);
    }
}
