//! `prunelint init`.

use crate::engine::Engine;
use crate::project::{BaselineUse, Options, Target, likely_engine, run};
use crate::rules::plural;
use anyhow::{Result, ensure};
use std::path::Path;

const NAME: &str = "prunelint.toml";

/// Writes the config, and returns what was found.
pub(super) fn write_config(folder: &Path) -> Result<String> {
    let path = folder.join(NAME);
    ensure!(!path.exists(), "{NAME} exists already, and was left as it is");
    let options = Options::new(folder.to_owned());
    let (engine, reason) = likely_engine(&options).unwrap_or_else(|| {
        (Engine::known("maxcompute"), "the default, as nothing points to another".into())
    });
    let options = Options {
        engine: Some(engine),
        lists_catalog: true,
        baseline_use: BaselineUse::Ignore,
        ..options
    };
    let report = run(&[Target::Path(".".into())], &options, &|_, _| ())?;
    let engines: Vec<_> = Engine::all().map(|engine| engine.name).collect();
    let engines = textwrap::fill(
        &format!("The engines are {}.", engines.join(", ")),
        textwrap::Options::new(90).initial_indent("# ").subsequent_indent("# "),
    );
    let config = format!(
        r#"{engines}
engine = "{}"

# Files that are neither checked nor learnt from.
# exclude = ["archive/**"]

# Small tables that may be read whole.
# allow-full-scan = ["dim_*"]

# DDL or exports that are kept outside this folder.
# catalog = ["../ddl", "exports/partitions.csv"]
"#,
        engine.name
    );
    std::fs::write(&path, config)?;
    let partitioned = report
        .catalog
        .iter()
        .filter(|(_, relation)| relation.as_table().is_some_and(|table| !table.levels.is_empty()));
    let (counts, findings) = (report.outcome.counts, report.outcome.findings.len() as u64);
    let next = if findings > 0 {
        "`prunelint check` shows them, and `prunelint check --update-baseline` tolerates them.\n"
    } else {
        ""
    };
    Ok(format!(
        "Wrote {NAME} with engine = \"{}\": {reason}.\nFound {}, {} and {}, with {}.\n{next}",
        engine.name,
        plural(counts.files, "file"),
        plural(counts.queries, "query"),
        plural(partitioned.count() as u64, "partitioned table"),
        plural(findings, "finding"),
    ))
}
