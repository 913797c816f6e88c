//! The findings that a project had when it adopted prunelint, and tolerates until they are mended.

use super::{Home, Options, absolute, relative, write};
use crate::engine::Dialect;
use crate::lint::Goal;
use crate::rules::Finding;
use crate::syntax;
use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const VERSION: u64 = 1;
const LONGEST_CODE: usize = 200;
const DEFAULT_NAME: &str = "prunelint-baseline.json";

#[derive(Deserialize)]
struct Stored {
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    file: String,
    rule: String,
    table: String,
    code: String,
    count: u64,
}

/// File, rule, table and code.
type Key = [String; 4];

pub(super) struct Baseline {
    path: PathBuf,
    counts: BTreeMap<Key, u64>,
}

/// The offending code without its layout, comments, letter case or quoting of names.
/// Stored baselines hold this, so a change to it needs a new version and a migration.
fn code(finding: &Finding) -> String {
    let text = finding.place.text();
    let tokens = syntax::lex(text, Dialect::Hive).tokens;
    let words = tokens
        .iter()
        .map(|token| if token.is_name() { token.content(text) } else { token.text(text) });
    let code =
        if tokens.is_empty() { text.to_owned() } else { words.collect::<Vec<_>>().join(" ") }
            .to_lowercase();
    code[..code.floor_char_boundary(LONGEST_CODE)].to_owned()
}

/// What identifies a finding while the lines around it change.
pub(crate) fn fingerprint(finding: &Finding, folder: &Path) -> Key {
    // A table's qualifier comes from its DDL, which may gain or lose one.
    let table =
        finding.table.as_deref().and_then(|table| table.rsplit('.').next()).unwrap_or_default();
    [
        relative(&finding.place.file.path, folder),
        finding.rule.name.to_owned(),
        table.to_owned(),
        code(finding),
    ]
}

impl Baseline {
    pub(super) fn path(home: &Home, options: &Options) -> Option<PathBuf> {
        let chosen = options.baseline.as_ref().map(|path| absolute(path, &options.folder));
        let configured = home.config.baseline.as_ref().map(|path| absolute(path, &home.folder));
        let default = || {
            Some(home.folder.join(DEFAULT_NAME))
                .filter(|path| options.updates_baseline || path.exists())
        };
        chosen
            .or(configured)
            .or_else(default)
            .filter(|_| options.goal == Goal::Findings && !options.lists_catalog)
    }

    pub(super) fn load(path: &Path, may_be_absent: bool) -> Result<Self> {
        let mut baseline = Self { path: path.to_owned(), counts: BTreeMap::new() };
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                ensure!(
                    may_be_absent,
                    "it does not exist; `prunelint check --update-baseline` writes it"
                );
                return Ok(baseline);
            }
            read => read?,
        };
        let document: serde_json::Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).context("it is damaged")?;
        let version = document["version"]
            .as_u64()
            .filter(|version| *version > 0)
            .context("it is damaged: it has no version")?;
        ensure!(
            version <= VERSION,
            "it has version {version}, from a newer prunelint; this one reads version {VERSION}"
        );
        for Entry { file, rule, table, code, count } in
            serde_json::from_value::<Stored>(document).context("it is damaged")?.findings
        {
            let total = baseline.counts.entry([file, rule, table, code]).or_default();
            *total = total.saturating_add(count);
        }
        Ok(baseline)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Whether an entry is left to cover the finding. If so, it is used up.
    pub(super) fn covers(&mut self, finding: &Finding) -> bool {
        let count = self.counts.get_mut(&fingerprint(finding, self.folder()));
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    /// Replaces the entries of the files that were checked, and drops those of deleted files.
    pub(super) fn update(&mut self, checked: &[PathBuf], findings: &[Finding]) -> Result<()> {
        let folder = self.folder().to_owned();
        // A file that cannot be opened has not been shown to be mended.
        let checked: FxHashSet<_> = checked
            .iter()
            .filter(|path| std::fs::File::open(path).is_ok())
            .map(|path| relative(path, &folder))
            .collect();
        self.counts.retain(|[file, ..], _| {
            !checked.contains(file) && folder.join(file).symlink_metadata().is_ok()
        });
        for key in findings
            .iter()
            .map(|finding| fingerprint(finding, &folder))
            .filter(|[file, ..]| checked.contains(file))
        {
            *self.counts.entry(key).or_default() += 1;
        }
        let line = |(key, count): (&Key, &u64)| {
            let [file, rule, table, code] = key.clone();
            serde_json::to_string(&Entry { file, rule, table, code, count: *count })
                .map(|entry| format!("\n    {entry}"))
        };
        let lines = self.counts.iter().map(line).collect::<Result<Vec<_>, _>>()?.join(",");
        write::atomically(
            &self.path,
            format!("{{\n  \"version\": {VERSION},\n  \"findings\": [{lines}\n  ]\n}}\n")
                .as_bytes(),
        )
    }
}
