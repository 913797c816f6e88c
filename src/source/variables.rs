//! Puts the values of placeholders into SQL. One with no value stays, as an opaque constant.

use super::{Failure, MAX_BYTES};
use crate::engine::{Dialect, Engine};
use regex::{Captures, Regex};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

pub(crate) type Variables = BTreeMap<String, String>;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pasted = r"(?:\$|@@)?\{([\w.:-]+)\}|\$\[([\w.:-]+)\]|\$(\w+)";
    Regex::new(&format!(r"(?-u){pasted}|%\((\w+)\)s|(?:::|[:@])(\w+)")).expect("valid")
});

static SET: LazyLock<Regex> = LazyLock::new(|| {
    let after_statement = r"(?:\A|;)(?:\s|--[^\n]*\n)*";
    Regex::new(&format!(r"{after_statement}(?i-u:set\s+([\w.:]+)\s*=)([^;]*)")).expect("valid")
});

/// The ranges of `text` to replace, in order, each with its value.
pub(super) fn substitutions(
    text: &str,
    given: &Variables,
    engine: &Engine,
) -> Result<Vec<(Range<usize>, String)>, Failure> {
    let sets: Vec<Captures> = match engine.dialect {
        Dialect::Hive if text.contains("${") && has_set(text) => SET.captures_iter(text).collect(),
        _ => Vec::new(),
    };
    if given.is_empty() && sets.is_empty() {
        return Ok(Vec::new());
    }
    let mut sets = sets.iter().filter_map(|set| set.get(1).zip(set.get(2))).peekable();
    let mut assigned = BTreeMap::new();
    let mut changes: Vec<(Range<usize>, String)> = Vec::new();
    let mut size = text.len();
    for found in PLACEHOLDER.captures_iter(text) {
        let (whole, [name]) = found.extract();
        let range = found.get_match().range();
        while let Some((name, value)) = sets.next_if(|(_, value)| value.end() <= range.start) {
            assigned.insert(unprefixed(name.as_str()), apply(text, value.range(), &changes));
        }
        let own = if whole.starts_with("${") { assigned.get(unprefixed(name)) } else { None };
        let Some(value) = own.or_else(|| given.get(name)).or_else(|| given.get(unprefixed(name)))
        else {
            continue;
        };
        let before = &text[..range.start];
        let value = match whole.as_bytes() {
            [b':', b':', ..] => continue,
            [b':' | b'@' | b'%', next, ..] if *next != b'@' => {
                if before.ends_with(char::is_alphanumeric) {
                    continue;
                }
                bound(value, before)
            }
            _ => value.clone(),
        };
        size += value.len();
        if size > MAX_BYTES {
            return Err(Failure::too_large(0..0));
        }
        changes.push((range, value));
    }
    Ok(changes)
}

/// Spares most files the cost of the full search.
fn has_set(text: &str) -> bool {
    text.as_bytes().windows(4).any(|w| w[3] <= b' ' && w[..3].eq_ignore_ascii_case(b"set"))
}

fn unprefixed(name: &str) -> &str {
    ["hivevar:", "hiveconf:", "var:"].iter().find_map(|p| name.strip_prefix(p)).unwrap_or(name)
}

/// A part of the text, with the latest changes made in it.
fn apply(text: &str, range: Range<usize>, changes: &[(Range<usize>, String)]) -> String {
    let (mut applied, mut done) = (String::new(), range.start);
    let first = changes.partition_point(|(changed, _)| changed.start < range.start);
    for (changed, value) in &changes[first..] {
        applied.extend([&text[done..changed.start], value]);
        done = changed.end;
    }
    applied.push_str(&text[done..range.end]);
    applied.trim().to_owned()
}

/// A driver binds a parameter as a value, where a scheduler pastes text.
fn bound(value: &str, before: &str) -> String {
    let is_date = value.len() >= 8 && value.starts_with(|c: char| c.is_ascii_digit());
    let is_word = value.starts_with(char::is_alphabetic);
    let is_compared = before.trim_end().ends_with(['=', '<', '>']);
    if !before.ends_with(['\'', '"']) && (is_date || is_word && is_compared) {
        return format!("'{}'", value.replace('\'', "''"));
    }
    value.to_owned()
}
