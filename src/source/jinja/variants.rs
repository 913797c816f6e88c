//! Renders a template each way that its unknown values allow.

use super::{MAX_VARIANTS, Rendered};
use crate::source::{Failure, Mapped, Variant};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::sync::Arc;

/// The usual rendering, and then one for each condition on an unknown value, turned round.
pub(crate) struct Renderings<T> {
    pub all: Vec<(Option<Arc<Variant>>, Mapped, T)>,
    pub gaps: Vec<Failure>,
}

/// `render` is given the conditions to turn round: one, and those that lead to it.
pub(in crate::source) fn each_way<T>(
    template: &str,
    mut render: impl FnMut(&[String]) -> Result<(Rendered, T), Failure>,
) -> Result<Renderings<T>, Failure> {
    let mut found = Renderings { all: Vec::new(), gaps: Vec::new() };
    let (mut pending, mut seen) =
        (VecDeque::from([(Vec::new(), None::<Arc<Variant>>)]), FxHashSet::default());
    while let Some((turned, variant)) = pending.pop_front() {
        let skipped = |reason: &str, help| {
            let start = turned.last().and_then(|condition: &String| {
                template.find(condition.as_str()).map(|at| at..at + condition.len())
            });
            let taken = variant.as_ref().map_or("", |variant| &variant.taken);
            Failure {
                range: start.unwrap_or_default(),
                reason: format!("what the template gives {taken} {reason}"),
                help,
            }
        };
        if seen.len() - pending.len() > MAX_VARIANTS {
            found.gaps.push(skipped(
                &format!("is past the limit of {MAX_VARIANTS} conditions on unknown values"),
                GIVE_VALUES,
            ));
            break;
        }
        let (rendered, extra) = match render(&turned) {
            Ok(rendered) => rendered,
            Err(failure) if variant.is_none() => return Err(failure),
            Err(failure) => {
                found
                    .gaps
                    .push(skipped(&format!("is not known, as {}", failure.reason), GIVE_VALUES));
                continue;
            }
        };
        for (condition, answer) in
            rendered.met.into_iter().filter(|(own, _)| seen.insert(own.clone()))
        {
            let variant = Variant::when(&condition, !answer);
            pending.push_back(([&turned[..], &[condition]].concat(), Some(variant)));
        }
        found.gaps.extend(rendered.gaps);
        if !found.all.iter().any(|(_, sql, _)| sql.text == rendered.sql.text) {
            found.all.push((variant, rendered.sql, extra));
        }
    }
    Ok(found)
}

const GIVE_VALUES: &str = "Give the template's variables values under `[variables]`.";
