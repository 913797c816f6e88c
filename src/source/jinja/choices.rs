//! Conditions on values that are not known. A rendering notes each one, and can be told to turn
//! some round.

use minijinja::Environment;
use std::cell::RefCell;

#[derive(Default)]
struct Choices {
    turned: Vec<String>,
    /// Each with the answer that it gave by itself.
    met: Vec<(String, bool)>,
    unknowns: u64,
}

thread_local! {
    /// Macros are rendered in states of their own, and values in none.
    static CHOICES: RefCell<Choices> = RefCell::default();
}

pub(super) fn note_unknown() {
    CHOICES.with_borrow_mut(|choices| choices.unknowns += 1);
}

/// Renders with some conditions turned round. Also gives those that were met.
pub(super) fn turning<T>(
    turned: &[String],
    render: impl FnOnce() -> T,
) -> (T, Vec<(String, bool)>) {
    let outer = CHOICES.replace(Choices { turned: turned.to_vec(), ..Choices::default() });
    let rendered = render();
    (rendered, CHOICES.replace(outer).met)
}

/// The expression, in a call of `function` that learns whether it rests on an unknown value.
pub(super) fn watched(function: &str, expression: &str) -> Option<String> {
    let expression = expression.trim();
    if expression.trim_start_matches("not ") == "is_incremental()" {
        return None;
    }
    let mut names: Vec<_> = Environment::empty()
        .compile_expression(expression)
        .ok()?
        .undeclared_variables(false)
        .into_iter()
        .collect();
    names.sort();
    let text = serde_json::Value::from(expression.split_whitespace().collect::<Vec<_>>().join(" "));
    Some(format!("{function}(__unknowns(), ({expression}), [{}], {text})", names.join(", ")))
}

pub(super) const CHOOSE: &str = "__choose";
pub(super) const REMEMBER: &str = "__remember";

pub(super) fn unknowns() -> u64 {
    CHOICES.with_borrow(|choices| choices.unknowns)
}

/// A condition and its negation turn together.
pub(super) fn is_turned(text: &str, answer: bool) -> bool {
    let negated =
        text.strip_prefix("not ").filter(|rest| !rest.contains(" and ") && !rest.contains(" or "));
    let (text, answer) = negated.map_or((text, answer), |rest| (rest, !answer));
    CHOICES.with_borrow_mut(|choices| {
        if choices.met.len() < super::MAX_VARIANTS * 4
            && !choices.met.iter().any(|(own, _)| own == text)
        {
            choices.met.push((text.to_owned(), answer));
        }
        choices.turned.iter().any(|own| own == text)
    })
}
