//! `catalog`: what is known of each table, and where it was learnt.

use super::{BOLD, Canvas, DIM, YELLOW, lines, one_line};
use crate::catalog::{Basis, Key, Level, Relation, Table};
use crate::project::Report;
use crate::rules::plural;
use crate::source::Place;
use crate::syntax::split_name;
use crate::value::Name;

const MAX_NAME_WIDTH: usize = 48;

/// `None` if `wanted` names no table that is known or read.
pub(crate) fn catalog(report: &Report, wanted: Option<&str>, canvas: Canvas) -> Option<String> {
    let wanted: Option<Vec<_>> = wanted.map(|name| split_name(name).collect());
    let is_wanted = |name: &[Name]| {
        wanted
            .as_ref()
            .is_none_or(|wanted| wanted.iter().rev().zip(name.iter().rev()).all(|(a, b)| a == b))
    };
    let known: Vec<_> = report.catalog.iter().filter(|(name, _)| is_wanted(name)).collect();
    let unknown: Vec<_> = report
        .outcome
        .unknown_tables
        .iter()
        .filter(|name| is_wanted(&split_name(name).collect::<Vec<_>>()))
        .collect();
    if wanted.is_some() && known.is_empty() && unknown.is_empty() {
        return None;
    }
    let origin = |place: Option<&Place>| {
        let location =
            place.map(|place| format!("{}:{}", one_line(&canvas.path(place)), place.start().line));
        canvas.paint(DIM, location.unwrap_or("prunelint.toml".into()))
    };
    let widths = known.iter().map(|(name, _)| name.join(".").chars().count());
    let width = widths.max().unwrap_or(0).min(MAX_NAME_WIDTH);
    let entries = lines(known, |(name, relation)| {
        let name = canvas.paint(BOLD, format!("{:width$}", one_line(&name.join("."))));
        match relation {
            Relation::Table(table) => {
                let details = if wanted.is_some() { details(table) } else { String::new() };
                format!(
                    "{name}  {}  {}{details}",
                    one_line(&partitioning(table)),
                    origin(table.place.as_ref())
                )
            }
            Relation::View(view) => format!("{name}  view  {}", origin(Some(&view.place))),
            Relation::Conflict(claims) => {
                let claims: String = claims
                    .iter()
                    .map(|claim| {
                        format!("\n    {}  {}", one_line(&claim.text), origin(claim.place.as_ref()))
                    })
                    .collect();
                format!(
                    "{name}  {}{claims}",
                    canvas.paint(YELLOW, "unknown, as its definitions conflict")
                )
            }
            Relation::Unknown => name,
        }
    });
    let heading = if unknown.is_empty() {
        String::new()
    } else {
        format!("\n{}\n", canvas.paint(BOLD, "Read but unknown:"))
    };
    Some(entries + &heading + &lines(unknown, |name| format!("    {}", one_line(name))))
}

fn keys(level: &Level) -> String {
    level.keys.iter().map(Key::text).collect::<Vec<_>>().join(", ")
}

fn partitioning(table: &Table) -> String {
    let basis = match table.basis {
        Basis::Insert => ", as an INSERT shows",
        Basis::Dbt => ", from dbt",
        _ => "",
    };
    match (table.levels.is_empty(), table.partitions.len() as u64) {
        (true, _) => format!("not partitioned{basis}"),
        (false, 0) => format!("partitioned by {}{basis}", table.key_texts().join(", ")),
        (false, count) => format!(
            "partitioned by {}, {}{basis}",
            table.key_texts().join(", "),
            plural(count, "partition")
        ),
    }
}

fn details(table: &Table) -> String {
    let columns: Vec<_> = table.columns.iter().map(|column| column.name.as_str()).collect();
    let columns = (!columns.is_empty()).then(|| {
        format!(
            "columns: {}{}",
            columns.join(", "),
            if table.is_complete { "" } else { ", and perhaps others" }
        )
    });
    let levels = table.levels.iter().map(|level| {
        format!("key: {} ({})", keys(level), format!("{:?}", level.layout).to_lowercase())
    });
    let primary = (!table.primary_key.is_empty())
        .then(|| format!("primary key: {}", table.primary_key.join(", ")));
    let indexes = table.indexes.iter().map(|index| format!("index: {}", keys(index)));
    columns
        .into_iter()
        .chain(levels)
        .chain(primary)
        .chain(indexes)
        .map(|line| format!("\n    {}", one_line(&line)))
        .collect()
}
