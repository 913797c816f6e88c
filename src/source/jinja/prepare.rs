//! Adapts a template to minijinja: it charges for memory, and lets lists and maps be changed.

use super::choices::{CHOOSE, REMEMBER, watched};
use crate::source::Mapped;
use regex::Regex;
use std::sync::LazyLock;

/// A function that takes fuel for the size of its arguments.
pub(super) const SPEND: &str = "__spend";

pub(super) static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\{%([-+]?)\s*((?-u:\w)+)(.*?)([-+]?)%\}").expect("valid"));

/// The condition of `{{ 'a' if condition else 'b' }}`.
static INLINE_IF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\{-? *(?:'[^'\n]*'|"[^"\n]*") if ([^{}\n]+?)(?: else [^{}\n]*| *-?)\}\}"#)
        .expect("valid")
});

pub(in crate::source) fn prepare(source: &Mapped) -> Mapped {
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\{#.*?#\}").expect("valid"));
    let (mut changes, mut comments) = (Vec::new(), COMMENT.find_iter(&source.text).peekable());
    let (mut open_blocks, mut is_unwrapped) = (Vec::new(), false);
    for tag in TAG.captures_iter(&source.text) {
        let (whole, [left, word, rest, right]) = tag.extract();
        let range = tag.get_match().range();
        while comments.next_if(|comment| comment.end() <= range.start).is_some() {}
        if comments.peek().is_some_and(|comment| comment.start() < range.start) {
            continue;
        }
        let changed = match word {
            "set" => {
                let Some((target, value)) = rest.split_once('=') else { continue };
                let is_test =
                    ["==", "!=", " in ", " is ", "not "].iter().any(|sign| value.contains(sign))
                        && !value.trim_start().starts_with(['[', '{']);
                let watched = if is_test { watched(REMEMBER, value) } else { None };
                let value = watched.as_deref().unwrap_or(value);
                let is_collection = value.trim_start().starts_with(['[', '{']);
                let filter = if is_collection { "__mutable" } else { "__charged" };
                format!("{{%{left} set {target} = ({value})|{filter} {right}%}}")
            }
            "if" | "elif" => {
                let Some(condition) = watched(CHOOSE, rest) else { continue };
                format!("{{%{left} {word} {condition} {right}%}}")
            }
            "for" => {
                open_blocks.push(range.end);
                continue;
            }
            "macro" => {
                open_blocks.push(range.end);
                format!("{whole}{{% do {SPEND}(0{}) {right}%}}", parameters(rest))
            }
            "endfor" | "endmacro" => {
                let size = range.start - open_blocks.pop().unwrap_or(0);
                format!("{{%{left} do {SPEND}({size}) %}}{whole}")
            }
            // Jinja takes any expression here, and minijinja only a call.
            "do" => format!("{{%{left} set _ = {rest} {right}%}}"),
            // A template that writes a template is rendered in one go.
            "raw"
                if source.text[range.end..]
                    .split("endraw")
                    .next()
                    .is_some_and(|inside| inside.matches("{%").count() > 1) =>
            {
                is_unwrapped = true;
                String::new()
            }
            "endraw" if std::mem::take(&mut is_unwrapped) => String::new(),
            // dbt's own tags.
            "snapshot" | "endsnapshot" => String::new(),
            "test" | "materialization" | "docs" => "{% if false %}".to_owned(),
            "endtest" | "endmaterialization" | "enddocs" => "{% endif %}".to_owned(),
            _ => continue,
        };
        changes.push((range, changed));
    }
    for found in INLINE_IF.captures_iter(&source.text).filter_map(|tag| tag.get(1)) {
        let condition =
            if found.as_str().contains("loop.") { None } else { watched(CHOOSE, found.as_str()) };
        changes.extend(condition.map(|condition| (found.range(), condition)));
    }
    changes.sort_by_key(|(range, _)| range.start);
    changes.dedup_by(|(later, _), (earlier, _)| later.start < earlier.end);
    source.replace(changes)
}

/// The parameters of `name(a, b=1)` that come before any default, each after a comma.
fn parameters(signature: &str) -> String {
    let list = signature.split(['(', '=', ')']).nth(1).unwrap_or_default();
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| format!(", [{name}]")).collect()
}
