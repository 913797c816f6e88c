//! Reports for GitHub, GitLab and the readers of JUnit.

use super::json::array;
use super::{Canvas, full_text, lines, one_line, printable};
use crate::project::fingerprint;
use crate::rules::{Finding, Severity};
use rustc_hash::FxHashMap;
use serde_json::json;

pub(super) fn annotation(finding: &Finding, canvas: Canvas) -> String {
    let data = |text: &str| {
        printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let (start, end) = (finding.place.start(), finding.place.end());
    // GitHub takes columns only for an annotation on one line.
    let columns = if start.line == end.line {
        format!(",col={},endColumn={}", start.column, end.column)
    } else {
        String::new()
    };
    let (file, text) = (property(&canvas.path(&finding.place)), data(&full_text(finding)));
    format!(
        "::{} file={file},line={},endLine={}{columns},title=prunelint ({})::{text}",
        finding.severity, start.line, end.line, finding.rule.name
    )
}

/// For each finding, a name that outlives moved lines and is unique in the report.
pub(super) fn fingerprints(findings: &[Finding], canvas: Canvas) -> impl Iterator<Item = String> {
    let mut copies = FxHashMap::<u64, u64>::default();
    findings.iter().map(move |finding| {
        // FNV-1a, since the value must be the same in every release.
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let hash = fingerprint(finding, canvas.folder)
            .join("\0")
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325, step);
        let copy = copies.entry(hash).or_default();
        *copy += 1;
        format!("{hash:016x}{copy:x}")
    })
}

pub(super) fn gitlab(findings: &[Finding], canvas: Canvas) -> String {
    let issues = findings.iter().zip(fingerprints(findings, canvas)).map(|(finding, fingerprint)| {
        json!({
            "description": finding.message,
            "check_name": finding.rule.name,
            "fingerprint": fingerprint,
            "severity": if finding.severity == Severity::Error { "major" } else { "minor" },
            "location": {
                "path": canvas.path(&finding.place),
                "lines": { "begin": finding.place.start().line, "end": finding.place.end().line },
            },
        })
    });
    array(issues) + "\n"
}

pub(super) fn junit(findings: &[Finding], canvas: Canvas) -> String {
    let xml = |text: &str| {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
    };
    let suite = |findings: &[Finding]| {
        let path = xml(&one_line(&canvas.path(&findings[0].place)));
        let cases = lines(findings, |finding| {
            let (start, rule) = (finding.place.start(), finding.rule.name);
            let (message, text) =
                (xml(&one_line(&finding.message)), xml(&printable(&full_text(finding))));
            let failure = format!(
                "<failure type=\"{}\" message=\"{message}\">{text}</failure>",
                finding.severity
            );
            format!(
                "    <testcase name=\"{rule} at {}:{}\" classname=\"{path}\" file=\"{path}\" line=\"{}\">{failure}</testcase>",
                start.line, start.column, start.line
            )
        });
        format!(
            "  <testsuite name=\"{path}\" tests=\"{0}\" failures=\"{0}\" errors=\"0\">\n{cases}  </testsuite>",
            findings.len()
        )
    };
    // Some readers take a report with no tests for a broken one.
    let passed = "  <testsuite name=\"prunelint\" tests=\"1\" failures=\"0\" errors=\"0\"><testcase name=\"no findings\" classname=\"prunelint\"/></testsuite>\n";
    let suites = if findings.is_empty() {
        passed.to_owned()
    } else {
        lines(findings.chunk_by(|a, b| a.place.file.path == b.place.file.path), suite)
    };
    let (tests, failures) = (findings.len().max(1), findings.len());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"prunelint\" tests=\"{tests}\" failures=\"{failures}\" errors=\"0\">\n{suites}</testsuites>\n"
    )
}
