//! The parts of the Language Server Protocol that are used. Its columns count UTF-16 units.

use crate::report::{encoded_path, full_text};
use crate::rules::{Finding, Severity};
use crate::source::{File, Place};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub(super) enum ErrorCode {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    NotInitialized = -32002,
}

#[derive(Clone, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Uri(String);

impl Uri {
    fn of(path: &Path) -> Self {
        let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        Self(format!("file:///{}", encoded_path(path.trim_start_matches('/'))))
    }

    pub(super) fn path(&self) -> Option<PathBuf> {
        let rest = self.0.strip_prefix("file:")?;
        let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
        let path = percent_decode_str(path).decode_utf8().ok()?;
        // On Windows the drive comes after a slash.
        let path = Path::new(if cfg!(windows) { path.strip_prefix('/')? } else { &path });
        path.is_absolute().then(|| path.components().collect())
    }
}

/// A document, or a file that has changed on disk.
#[derive(Deserialize)]
pub(super) struct Item {
    pub uri: Uri,
    #[serde(default)]
    pub text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DocumentParams {
    pub text_document: Item,
    #[serde(default)]
    pub content_changes: Vec<ContentChange>,
}

#[derive(Deserialize)]
pub(super) struct ContentChange {
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct WatchedParams {
    pub changes: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HoverParams {
    pub text_document: Item,
    pub position: Point,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ActionParams {
    pub text_document: Item,
    pub range: Stretch,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Point {
    line: u32,
    character: u32,
}

impl Point {
    fn at(file: &File, offset: usize) -> Self {
        let line = file.position(offset).line;
        let character = file.text[file.line(line).start..offset].encode_utf16().count();
        Self { line: line as u32 - 1, character: character as u32 }
    }

    pub(super) fn offset(self, file: &File) -> usize {
        let (line, mut units) = (file.line(self.line as usize + 1), 0);
        let past = file.text[line.clone()].char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > self.character as usize
        });
        past.map_or(line.end, |(at, _)| line.start + at)
    }
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub(super) struct Stretch {
    pub start: Point,
    pub end: Point,
}

impl From<&Place> for Stretch {
    fn from(Place { file, range }: &Place) -> Self {
        Self { start: Point::at(file, range.start), end: Point::at(file, range.end) }
    }
}

#[derive(Serialize)]
pub(super) struct Diagnostics<'a> {
    pub uri: &'a Uri,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Diagnostic {
    range: Stretch,
    severity: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'static str>,
    source: &'static str,
    message: String,
    related_information: Vec<Related>,
}

#[derive(Serialize)]
struct Related {
    location: Location,
    message: String,
}

#[derive(Serialize)]
struct Location {
    uri: Uri,
    range: Stretch,
}

impl Diagnostic {
    pub(super) fn error(place: &Place, message: String) -> Self {
        let related_information = Vec::new();
        Self {
            range: place.into(),
            severity: 1,
            code: None,
            source: "prunelint",
            message,
            related_information,
        }
    }
}

impl From<&Finding> for Diagnostic {
    fn from(finding: &Finding) -> Self {
        let related = finding.related.iter().map(|(place, label)| Related {
            location: Location { uri: Uri::of(&place.file.path), range: place.into() },
            message: label.clone(),
        });
        Self {
            severity: if finding.severity == Severity::Error { 1 } else { 2 },
            code: Some(finding.rule.name),
            related_information: related.collect(),
            ..Self::error(&finding.place, full_text(finding))
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CodeAction {
    title: String,
    kind: &'static str,
    is_preferred: bool,
    diagnostics: [Diagnostic; 1],
    edit: WorkspaceEdit,
}

#[derive(Serialize)]
struct WorkspaceEdit {
    changes: BTreeMap<Uri, Vec<TextEdit>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TextEdit {
    range: Stretch,
    new_text: String,
}

impl CodeAction {
    pub(super) fn fixing(finding: &Finding, uri: &Uri) -> Option<Self> {
        let fix = finding.fix.as_ref()?;
        let edits = fix.edits.iter().map(|edit| TextEdit {
            range: (&Place::new(&finding.place.file, edit.range.clone())).into(),
            new_text: edit.text.clone(),
        });
        Some(Self {
            title: format!(
                "{}{}",
                fix.title,
                if fix.is_safe { "" } else { " (may change the result)" }
            ),
            kind: "quickfix",
            is_preferred: fix.is_safe,
            diagnostics: [finding.into()],
            edit: WorkspaceEdit { changes: [(uri.clone(), edits.collect())].into() },
        })
    }
}

#[derive(Serialize)]
pub(super) struct Hover {
    contents: Markup,
    range: Stretch,
}

#[derive(Serialize)]
struct Markup {
    kind: &'static str,
    value: String,
}

impl Hover {
    pub(super) fn plain(place: &Place, value: String) -> Self {
        Self { contents: Markup { kind: "plaintext", value }, range: place.into() }
    }
}
