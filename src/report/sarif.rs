//! SARIF 2.1.0.

use super::ci::fingerprints;
use super::json::array;
use super::{Canvas, encoded_path, full_text};
use crate::project::Report;
use crate::rules::{Finding, RULES};
use crate::source::Place;
use serde_json::{Value, json};

/// Results are written one by one, since a tree of them all would be large.
pub(super) fn log(report: &Report, canvas: Canvas) -> String {
    let findings = &report.outcome.findings;
    let named = findings.iter().zip(fingerprints(findings, canvas));
    let results = array(named.map(|(finding, fingerprint)| result(finding, &fingerprint, canvas)));
    let (tool, invocation) = (tool(), invocation(&report.failures));
    format!(
        r#"{{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{{
"tool": {tool},
"invocations": [{invocation}],
"columnKind": "unicodeCodePoints",
"results": {results}}}]}}
"#
    )
}

fn tool() -> Value {
    let rules = RULES.iter().map(|rule| {
        json!({
            "id": rule.name,
            "shortDescription": { "text": rule.summary() },
            "fullDescription": { "text": rule.summary() },
            "help": { "text": rule.summary(), "markdown": rule.page() },
            "defaultConfiguration": { "level": rule.severity },
        })
    });
    let (rules, version) = (rules.collect::<Value>(), env!("CARGO_PKG_VERSION"));
    json!({ "driver": { "name": "prunelint", "version": version, "rules": rules } })
}

fn invocation(failures: &[String]) -> Value {
    let notification = |failure: &String| json!({ "level": "error", "message": message(failure) });
    json!({
        "executionSuccessful": failures.is_empty(),
        "toolExecutionNotifications": failures.iter().map(notification).collect::<Value>(),
    })
}

fn result(finding: &Finding, fingerprint: &str, canvas: Canvas) -> Value {
    let related = finding.related.iter().enumerate().map(|(id, (place, label))| {
        json!({ "id": id, "physicalLocation": location(place, canvas), "message": message(label) })
    });
    json!({
        "ruleId": finding.rule.name,
        "ruleIndex": RULES.iter().position(|rule| rule.name == finding.rule.name),
        "level": finding.severity,
        "message": message(&full_text(finding)),
        "locations": [{ "physicalLocation": location(&finding.place, canvas) }],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": { "prunelint/v1": fingerprint, "primaryLocationLineHash": fingerprint },
    })
}

fn location(place: &Place, canvas: Canvas) -> Value {
    let (start, end) = (place.start(), place.end());
    let uri = encoded_path(&canvas.path(place));
    json!({
        "artifactLocation": { "uri": uri },
        "region": {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        },
    })
}

/// Braces mark a message's arguments, and square brackets its links.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]");
    json!({ "text": text })
}
