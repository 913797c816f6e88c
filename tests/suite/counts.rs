//! Counts against brute force: no partition that holds a matching row may be left out.

use crate::support::*;
use fastrand::Rng;
use jiff::civil::{DateTime, date};
use jiff::{Span, ToSpan};
use prunelint::Target;
use std::fmt::Write;

const SEED: u64 = 20_270_102;
const QUERIES: usize = 300;

/// How an expression of the key is written, and its value for a row, as text that sorts alike.
struct Subject {
    sql: &'static str,
    /// A strftime pattern.
    value: &'static str,
    /// `{}` stands for the value.
    literal: &'static str,
}

const fn subject(sql: &'static str, value: &'static str, literal: &'static str) -> Subject {
    Subject { sql, value, literal }
}

struct Table {
    engine: &'static str,
    ddl: &'static str,
    /// The strftime pattern of a row's partition.
    partition: &'static str,
    subjects: &'static [Subject],
}

const TIMESTAMP: &[Subject] = &[
    subject("k", "%F %T", "TIMESTAMP '{}'"),
    subject("DATE(k)", "%F", "DATE '{}'"),
    subject("TIMESTAMP_TRUNC(k, MONTH)", "%Y-%m-01", "TIMESTAMP '{}'"),
    subject("EXTRACT(YEAR FROM k)", "%Y", "{}"),
];
/// An export of BigQuery's columns, which does not say what the grain is.
const EXPORT: &str = "table_name,column_name,data_type,is_partitioning_column\nt,k,TIMESTAMP,YES\n";

const TABLES: [Table; 7] = [
    Table {
        engine: "trino",
        ddl: "CREATE TABLE t (id bigint, k varchar) WITH (partitioned_by = ARRAY['k'])",
        partition: "k=%F",
        subjects: &[
            subject("k", "%F", "'{}'"),
            subject("substr(k, 1, 7)", "%Y-%m", "'{}'"),
            subject("cast(k AS varchar(7))", "%Y-%m", "'{}'"),
            subject("cast(k AS date)", "%F", "DATE '{}'"),
            subject("replace(k, '-', '')", "%Y%m%d", "'{}'"),
        ],
    },
    Table {
        engine: "hive",
        ddl: "CREATE TABLE t (id BIGINT) PARTITIONED BY (k STRING, hh STRING)",
        partition: "k=%Y%m%d/hh=%H",
        subjects: &[
            subject("k", "%Y%m%d", "'{}'"),
            subject("k", "%Y%m%d", "{}"),
            subject("hh", "%H", "'{}'"),
            subject("concat(k, hh)", "%Y%m%d%H", "'{}'"),
        ],
    },
    Table {
        engine: "spark",
        ddl: "CREATE TABLE t (id BIGINT) PARTITIONED BY (k STRING)",
        partition: "k=%Y%m%d%H",
        subjects: &[subject("k", "%Y%m%d%H", "'{}'"), subject("substr(k, 1, 8)", "%Y%m%d", "'{}'")],
    },
    Table {
        engine: "spark",
        ddl: "CREATE TABLE t (id BIGINT) PARTITIONED BY (k BIGINT)",
        partition: "k=%Y%m%d",
        subjects: &[subject("k", "%Y%m%d", "{}"), subject("k + 0", "%Y%m%d", "{}")],
    },
    Table { engine: "bigquery", ddl: EXPORT, partition: "%Y%m%d%H", subjects: TIMESTAMP },
    Table { engine: "bigquery", ddl: EXPORT, partition: "%Y%m%d", subjects: TIMESTAMP },
    Table { engine: "bigquery", ddl: EXPORT, partition: "%Y%m", subjects: TIMESTAMP },
];

/// One every eight hours, over a New Year and a leap day.
fn rows() -> Vec<DateTime> {
    let step: Span = 8.hours();
    date(2023, 12, 27).at(0, 0, 0, 0).series(step).take(210).collect()
}

/// A condition's SQL, and whether each row meets it.
type Condition = (String, Vec<bool>);

fn comparison(table: &Table, rows: &[DateTime], random: &mut Rng) -> Condition {
    let Subject { sql, value, literal } = &table.subjects[random.usize(..table.subjects.len())];
    let value = |row: &DateTime| row.strftime(value).to_string();
    let first = random.usize(..rows.len());
    let second = (first + random.usize(..12)).min(rows.len() - 1);
    let [a, b] = [first, second].map(|at| value(&rows[at]));
    let [low, high] = [&a, &b].map(|value| literal.replace("{}", value));
    let (test, holds): (_, fn(&str, &str, &str) -> bool) = match random.u8(..9) {
        0 => (format!("= {low}"), |own, a, _| own == a),
        1 => (format!("<> {low}"), |own, a, _| own != a),
        2 => (format!("< {low}"), |own, a, _| own < a),
        3 => (format!("<= {low}"), |own, a, _| own <= a),
        4 => (format!("> {low}"), |own, a, _| own > a),
        5 => (format!(">= {low}"), |own, a, _| own >= a),
        6 => (format!("IN ({low}, {high})"), |own, a, b| own == a || own == b),
        _ => (format!("BETWEEN {low} AND {high}"), |own, a, b| a <= own && own <= b),
    };
    (format!("{sql} {test}"), rows.iter().map(|row| holds(&value(row), &a, &b)).collect())
}

fn condition(table: &Table, rows: &[DateTime], random: &mut Rng, depth: u8) -> Condition {
    let shape = if depth == 0 { 0 } else { random.u8(..6) };
    if shape < 2 {
        return comparison(table, rows, random);
    }
    let (left, in_left) = condition(table, rows, random, depth - 1);
    if shape == 2 {
        return (format!("NOT ({left})"), in_left.iter().map(|holds| !holds).collect());
    }
    let (right, in_right) = condition(table, rows, random, depth - 1);
    let both = in_left.iter().zip(in_right);
    match shape {
        3 => (format!("({left} OR {right})"), both.map(|(a, b)| *a || b).collect()),
        _ => (format!("({left} AND {right})"), both.map(|(a, b)| *a && b).collect()),
    }
}

fn partitions<'r>(table: &Table, rows: impl Iterator<Item = &'r DateTime>) -> Vec<String> {
    let mut names: Vec<_> = rows.map(|row| row.strftime(table.partition).to_string()).collect();
    names.dedup();
    names
}

fn project(table: &Table, rows: &[DateTime]) -> Project {
    let mut listing = "table_name,partition_name,data_length\n".to_owned();
    for name in partitions(table, rows.iter()) {
        writeln!(listing, "t,{name},100").unwrap();
    }
    let ddl = if table.ddl == EXPORT { "columns.csv" } else { "ddl.sql" };
    let config = format!("engine = '{}'\ncatalog = ['{ddl}', 'partitions.csv']", table.engine);
    Project::new(&[("prunelint.toml", &config), (ddl, table.ddl), ("partitions.csv", &listing)])
}

#[test]
fn no_count_or_size_is_too_low_and_most_are_exact() {
    let (mut random, rows, mut problems) = (Rng::with_seed(SEED), rows(), Vec::new());
    for table in &TABLES {
        let conditions: Vec<_> =
            (0..QUERIES).map(|_| condition(table, &rows, &mut random, 2)).collect();
        let sql: String =
            conditions.iter().map(|(sql, _)| format!("SELECT id FROM t WHERE {sql};\n")).collect();
        let (project, query) =
            (project(table, &rows), Target::Bytes("query.sql".into(), sql.into()));
        let scans = lint(&[query], &options(project.folder())).scans;
        assert_eq!(scans.len(), QUERIES);
        let mut exact = 0;
        for (scan, (sql, holds)) in scans.iter().zip(&conditions) {
            let matching = rows.iter().zip(holds).filter(|(_, holds)| **holds);
            let truth = partitions(table, matching.map(|(row, _)| row)).len() as u64;
            let reading = scan.cost.reading;
            exact += usize::from(reading.read == Some(truth));
            if reading.read.is_some_and(|read| read < truth)
                || reading.bytes.is_some_and(|bytes| bytes < truth * 100)
            {
                problems.push(format!("{}: {reading:?}, but {truth} for {sql}", table.partition));
            }
        }
        if exact * 2 < QUERIES {
            problems.push(format!("{}: only {exact} counts are exact", table.partition));
        }
    }
    assert_none(&problems);
}
