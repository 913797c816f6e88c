//! What a run says of what it did not judge, and what it takes from files that it does not check.

use crate::support::*;

fn case(name: &str) -> Project {
    Project::copy_of(&repository("fixtures/cases").join(name))
}

#[test]
fn a_named_file_of_another_kind_and_a_run_with_no_scan_are_told() {
    let ruby = "rows = client.query('SELECT id FROM orders')";
    let project = Project::with_orders(&[
        ("report.rb", ruby),
        ("query.txt", FULL_SCAN),
        ("day.sql", ONE_DAY),
    ]);
    project.run("check report.rb day.sql").exits(0).tells("Not checked").tells("report.rb");
    project.run("check query.txt").exits(1);
    project.run("check ddl.sql").exits(0).tells("No scan was judged");
    assert!(!project.run("check day.sql").exits(0).stderr.contains("note"));
}

#[test]
fn one_file_alone_gets_the_evidence_of_the_rest() {
    let project = case("intent/hive");
    project.write(
        "alone.sql",
        "SELECT 1 FROM raw.clicks;\nINSERT OVERWRITE TABLE totals SELECT 1 FROM shops;",
    );
    let filtered = "SELECT 1 FROM raw.clicks WHERE pt = '${day}';\n";
    project.write("others.sql", filtered.repeat(5));
    let places = || project.run("check alone.sql --format json").exits(1).places();
    assert_eq!(places(), ["alone.sql:1", "alone.sql:2"]);
    project.write("others.sql", filtered.repeat(8) + "SELECT 1 FROM raw.clicks;");
    assert_eq!(places(), ["alone.sql:2"]);
}

#[test]
fn a_macros_fault_is_printed_once_with_its_callers() {
    let run = case("intent/dbt").run("check models/first.sql models/second.sql").exits(1);
    assert_eq!(run.stdout.matches("error[").count(), 1);
    run.prints("macros/recent.sql:2").prints("models/second.sql:2").tells("2 errors");
}

#[test]
fn a_views_fault_is_its_readers_when_the_view_is_not_checked() {
    let view = "create view keyless as select amount from orders;";
    let project =
        Project::with_orders(&[("view.sql", view), ("query.sql", "select 1 from keyless;")]);
    assert_eq!(project.run("check --format json").places(), ["view.sql:1"]);
    project.run("check query.sql").exits(1).prints("does not give out `ds`");
}

#[test]
fn advice_is_pasted_where_it_keeps_an_outer_join() {
    let script = |on: &str, filter: &str| {
        format!(
            "odpscmd -e \"insert overwrite table daily partition (ds = '$day')\n\
             select 1 from orders a left join orders b on a.id = b.id{on} where {filter}\"\n"
        )
    };
    let project = Project::with_orders(&[("job.sh", &script("", "a.id = 1 or a.id = 2"))]);
    project.run("check --fix").exits(1);
    project.run("check --fix --unsafe-fixes").exits(0);
    let mended = script(" and b.ds = '$day'", "(a.id = 1 or a.id = 2) and a.ds = '$day'");
    assert_eq!(project.text("job.sh"), mended);
}

#[test]
fn a_limit_on_branches_or_views_is_told() {
    let branch =
        |at| format!("{{% if p{at} %}} select {at} from orders where ds = '1'; {{% endif %}}\n");
    let view = |at: usize| format!("create view v{} as select * from v{at};\n", at + 1);
    let views = "create view v0 as select * from orders;\n".to_owned()
        + &(0..600).map(view).collect::<String>();
    let project = Project::with_orders(&[
        ("few.sql", &(0..32).map(branch).collect::<String>()),
        ("many.sql", &(0..33).map(branch).collect::<String>()),
        ("views.sql", &views),
        ("near.sql", "select 1 from v400 where ds = '1';"),
        ("far.sql", "select 1 from v600 where ds = '1';"),
    ]);
    project.run("check --fail-on warning few.sql near.sql").exits(0);
    project.run("check --fail-on warning many.sql").exits(1).prints("limit of 32");
    project.run("check --fail-on warning far.sql").exits(1).prints("500 deep");
}

#[test]
fn statistics_sum_bytes_and_money() {
    let project = Project::copy_of(&repository("fixtures/demo"));
    project
        .run("check jobs/workday_pages.sql --statistics")
        .prints("dw.page_views  up to 2.1 TB ($92.67)");
}

#[test]
fn explain_gives_each_condition_one_verdict_and_each_job_a_reason() {
    let sql = "select 1 from (select id, ds from orders union all select id, ds from orders) a join orders b using (ds) \
               where (a.ds = '1' and a.id = 1 or a.ds = '2') and ds > '0';";
    let scans = Project::with_orders(&[("query.sql", sql)]).run("explain --format json").json();
    for scan in scans["scans"].as_array().unwrap() {
        let texts: Vec<_> = scan["conditions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|own| own["sql"].to_string())
            .collect();
        assert_eq!(texts.iter().collect::<std::collections::BTreeSet<_>>().len(), texts.len());
    }
    Project::copy_of(&repository("fixtures/demo")).run("explain").prints("is inside an expression");
}
