//! The commands, their flags and their exit statuses.

use crate::support::*;
use prunelint::RULES;
use serde_json::json;

const PLACATES: &str = "select amount from orders where ds is not null;\n";

fn query(sql: &str) -> Project {
    Project::with_orders(&[("query.sql", sql)])
}

#[test]
fn a_clean_run_prints_one_line_on_standard_error() {
    let project = query(&format!("{ONE_DAY}select 1 from elsewhere;"));
    let run = project.run("check").exits(0).tells("maxcompute").tells("1 unknown table");
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
}

#[test]
fn errors_fail_and_warnings_fail_on_request() {
    query(FULL_SCAN).run("check").exits(1).prints("missing-partition-filter");
    query(FULL_SCAN).run("explain").exits(0).prints("full");
    query(PLACATES).run("check").exits(0).prints("ineffective-partition-filter");
    query(PLACATES).run("check --fail-on warning").exits(1);
}

#[test]
fn a_bad_argument_is_named() {
    for (arguments, culprit) in [
        ("check --loud", "--loud"),
        ("check --engine sprak", "sprak"),
        ("check --format yaml", "yaml"),
        ("check --today yesterday", "yesterday"),
        ("check --var day", "NAME=VALUE"),
        ("check --config absent.toml", "absent.toml"),
        ("check nowhere.sql", "nowhere.sql"),
        ("explain nowhere.sql", "nowhere.sql"),
        ("rule no-such-rule", "no-such-rule"),
        ("catalog no_such_table", "no_such_table"),
    ] {
        query(ONE_DAY).run(arguments).exits(2).tells(culprit);
    }
}

#[test]
fn a_bad_config_is_named_with_its_fault() {
    for (config, culprit) in [
        ("engin = \"hive\"", "engin"),
        ("engine = \"hvie\"", "hvie"),
        ("encoding = \"klingon\"", "klingon"),
        ("max-partitions = \"many\"", "many"),
        ("exclude = [\"[z-a]\"]", "[z-a]"),
        ("rules.missing-filter = \"off\"", "missing-filter"),
        ("rules.missing-partition-filter = \"loud\"", "loud"),
        ("functions.week_of = \"pure\"", "pure"),
        ("[tables.orders]\npartition-by = [\"ds\"]", "partition-by"),
        ("[[overrides]]\npaths = [\"a\"]\nexclude = []", "exclude"),
        ("engine = ", "engine"),
    ] {
        let project = Project::with_orders(&[("prunelint.toml", config)]);
        project.run("check").exits(2).tells("prunelint.toml").tells(culprit);
    }
    let project = Project::with_orders(&[("prunelint.toml", "catalog = [\"absent.csv\"]")]);
    project.run("check").exits(2).tells("absent.csv");
}

#[test]
fn settings_come_from_pyproject_or_a_named_file() {
    let project = Project::new(&[("ddl.sql", ORDERS), ("query.sql", FULL_SCAN)]);
    project.write("pyproject.toml", "[project]\nname = \"warehouse\"\n");
    project.run("check").exits(1);
    project.write("pyproject.toml", "[tool.prunelint]\nallow-full-scan = [\"orders\"]\n");
    project.run("check").exits(0);
    project.write("strict.toml", "");
    project.run("check --config strict.toml").exits(1);
}

#[test]
fn flags_win_over_the_config() {
    let project = query("select id from ${source} limit 1;");
    project.write("prunelint.toml", "engine = \"maxcompute\"\nvariables.source = \"orders\"");
    project.run("check").exits(1);
    project.run("check --engine spark").exits(0).tells("spark");
    project.run("check --var source=other").exits(0);
}

#[test]
fn engines_answer_to_their_aliases() {
    let aliases =
        [("odps", "maxcompute"), ("databricks", "spark"), ("athena", "trino"), ("presto", "trino")];
    for (alias, engine) in aliases {
        query(ONE_DAY).run(&format!("check --engine {alias}")).exits(0).tells(engine);
    }
}

#[test]
fn an_assumed_engine_is_owned_up_to() {
    let foreign = "select a from t where a @@@ ~~ b;\n".repeat(3);
    Project::new(&[("query.sql", &foreign)]).run("check").tells("assumed").tells("--engine");
    assert!(!query(ONE_DAY).run("check").stderr.contains("assumed"));
}

#[test]
fn today_sets_the_clock() {
    let project = query("select id from orders where ds >= to_char(getdate(), 'yyyymmdd');");
    project.write("prunelint.toml", "catalog = [\"list.csv\"]");
    let listing = "table_name,partition_name\norders,ds=20240101\norders,ds=20240102\n";
    project.write("list.csv", listing);
    for (today, read) in [("2024-01-01", 2), ("2024-01-02", 1)] {
        let report = project.run(&format!("explain --format json --today {today}")).json();
        assert_eq!(report["scans"][0]["partitions"]["read"], read);
    }
}

#[test]
fn standard_input_is_checked_as_the_named_file() {
    let project = query(ONE_DAY);
    let run = project.pipe("check --format json --stdin-filename query.sql -", FULL_SCAN);
    assert_eq!(run.exits(1).places(), ["query.sql:1"]);
    project.pipe("check -", FULL_SCAN).exits(1);
    project.pipe("check -", ONE_DAY).exits(0);
}

#[test]
fn a_run_with_no_files_says_so() {
    Project::new(&[("notes.txt", "")]).run("check").exits(0).tells("No SQL file");
}

#[test]
fn init_picks_the_engine_and_never_overwrites() {
    for (ddl, engine) in [
        ("CREATE TABLE t (a BIGINT) PARTITIONED BY (ds STRING) LIFECYCLE 7;", "maxcompute"),
        ("CREATE TABLE t (a BIGINT, ds STRING) USING parquet PARTITIONED BY (ds);", "spark"),
        ("CREATE TABLE `p.d.t` (a INT64, ts TIMESTAMP) PARTITION BY DATE(ts);", "bigquery"),
        ("CREATE TABLE t (a bigserial, b jsonb, d date) PARTITION BY RANGE (d);", "postgres"),
    ] {
        let project = Project::new(&[("ddl.sql", ddl)]);
        project.run("init").exits(0).prints(engine).prints("1 partitioned table");
        let config = project.text("prunelint.toml");
        assert!(config.contains(&format!("\nengine = \"{engine}\"\n")), "{config}");
        project.run("check").exits(0);

        project.write("prunelint.toml", "# ours\n");
        project.run("init").exits(2).tells("exists");
        assert_eq!(project.text("prunelint.toml"), "# ours\n");
    }
}

#[test]
fn catalog_gives_origins_unknown_tables_and_conflicts() {
    let project = query("select 1 from elsewhere;");
    project.run("catalog").exits(0).prints("orders").prints("ddl.sql:1").prints("elsewhere");
    project.run("catalog orders").exits(0).prints("amount").prints("ds");
    project.write("old.sql", "CREATE TABLE orders (id BIGINT) PARTITIONED BY (region STRING);");
    project.run("catalog orders").exits(0).prints("ddl.sql:1").prints("old.sql:1");
}

#[test]
fn rule_lists_the_rules_and_prints_their_pages() {
    let project = Project::new(&[]);
    let listing = project.run("rule").exits(0).stdout;
    let names: Vec<_> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, RULES.iter().map(|rule| rule.name).collect::<Vec<_>>());
    project.run("rule udf-in-partition-filter").exits(0).prints("## Flagged");
}

#[test]
fn help_and_completions_know_the_flags() {
    let project = Project::new(&[]);
    project.run("--help").exits(0).prints("Examples:");
    project.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION"));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        project.run(&format!("completions {shell}")).exits(0).prints("update-baseline");
    }
}

#[test]
fn statistics_sum_by_rule_and_by_table() {
    let run = query(&[FULL_SCAN, FULL_SCAN, PLACATES].concat()).run("check --statistics").exits(1);
    run.prints("2  missing-partition-filter").prints("1  ineffective-").prints("3  orders");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    // More than a pipe holds, so that the write fails whenever the reader goes.
    let project = query(&FULL_SCAN.repeat(1_000));
    let mut child = binary(project.folder(), "check --format json").spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let project = query(FULL_SCAN);
    let has_colour = |variables: &[&str]| {
        let mut command = binary(project.folder(), "check");
        let run = Run::of(command.envs(variables.iter().map(|name| (name, "1"))), "");
        (run.stdout + &run.stderr).contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn explain_gives_each_scan_with_its_cost() {
    let project = query("select 1\nfrom orders o where ds = '20240102';");
    project.write("prunelint.toml", "catalog = [\"list.csv\"]");
    project.write(
        "list.csv",
        "table_name,partition_name,data_length\norders,ds=20240101,10\norders,ds=20240102,30\n",
    );
    let scan = &project.run("explain --format json").exits(0).json()["scans"][0];
    assert_eq!(
        json!(["file", "line", "column", "table", "alias", "verdict"].map(|key| &scan[key])),
        json!(["query.sql", 2, 6, "orders", "o", "pruned"])
    );
    assert_eq!(["read", "total", "max_bytes"].map(|key| &scan["partitions"][key]), [1, 2, 30]);
    project.run("explain").exits(0).prints("1 of 2").prints("ds = '20240102'");
}

#[test]
fn explain_gives_a_jobs_dates_tasks_and_query() {
    let project = Project::copy_of(&repository("fixtures/cases/segments/tasks"));
    let run = project.run("explain workflows/monthly").exits(0);
    run.prints("2022-01-01").prints("25 tasks").prints("parcels");
    let plan = &project.run("explain --format json workflows/monthly").json()["segments"][0];
    assert_eq!(plan["tasks"], 25);
    assert!(plan["sql"].as_str().unwrap().contains("ship_day IN ('2022-01-01', "), "{plan}");
}

#[test]
fn an_action_that_cannot_be_matched_is_named() {
    let workflow = r#"{"stages": [{"stageName": "s0", "actions": [{"action_conf": "5f3a9c"}]}]}"#;
    Project::new(&[("forepaas.json", workflow)]).run("check").exits(0).tells("5f3a9c");
}
