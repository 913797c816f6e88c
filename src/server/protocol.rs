//! Our types as the protocol writes them. Its columns count UTF-16 units.

use crate::report::full_text;
use crate::rules::{Finding, Severity};
use crate::source::{File, Place};
use serde_json::{Value, json};
use std::path::PathBuf;
use url::Url;

pub(super) fn path_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}

fn position(file: &File, offset: usize) -> Value {
    let line = file.position(offset).line;
    json!({ "line": line - 1, "character": file.text[file.line(line).start..offset].encode_utf16().count() })
}

pub(super) fn offset(file: &File, position: &Value) -> usize {
    let number = |key: &str| position[key].as_u64().unwrap_or(0).min(u32::MAX.into()) as usize;
    let line = file.line(number("line") + 1);
    let mut units = 0;
    let past = file.text[line.clone()].char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > number("character")
    });
    past.map_or(line.end, |(at, _)| line.start + at)
}

pub(super) fn range(place: &Place) -> Value {
    json!({ "start": position(&place.file, place.range.start), "end": position(&place.file, place.range.end) })
}

pub(super) fn diagnostic(finding: &Finding) -> Value {
    let related = finding.related.iter().filter_map(|(place, label)| {
        let uri = Url::from_file_path(&place.file.path).ok()?;
        Some(
            json!({ "location": { "uri": uri.as_str(), "range": range(place) }, "message": label }),
        )
    });
    json!({
        "range": range(&finding.place),
        "severity": if finding.severity == Severity::Error { 1 } else { 2 },
        "code": finding.rule.name,
        "source": "prunelint",
        "message": full_text(finding),
        "relatedInformation": related.collect::<Value>(),
    })
}
