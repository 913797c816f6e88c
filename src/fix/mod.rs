//! Rewrites of the user's SQL. A safe one returns the same rows for any data.

mod editor;
mod moves;
mod ranges;
mod settled;

pub(crate) use editor::Editor;

use crate::source::Span;
use std::collections::BTreeMap;
use std::ops::Range;

/// A change to a script.
pub(crate) struct Rewrite {
    pub title: &'static str,
    pub is_safe: bool,
    /// Its text is the file's own, with variables and tags as they are written.
    pub is_verbatim: bool,
    pub changes: Vec<(Span, String)>,
}

/// A change to a file.
#[derive(Clone, Debug)]
pub struct Fix {
    pub title: &'static str,
    pub is_safe: bool,
    /// In order.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// Applies as many fixes as do not touch each other. Returns the new text and their number.
pub(crate) fn apply<'f>(text: &str, fixes: impl Iterator<Item = &'f Fix>) -> (String, usize) {
    let mut accepted = BTreeMap::<usize, &Edit>::new();
    let mut count = 0;
    for fix in fixes {
        let touches = |edit: &Edit| {
            accepted
                .range(..=edit.range.end)
                .next_back()
                .is_some_and(|(_, other)| other.range.end >= edit.range.start)
        };
        if !fix.edits.iter().any(touches) {
            accepted.extend(fix.edits.iter().map(|edit| (edit.range.start, edit)));
            count += 1;
        }
    }
    (
        spliced(
            text,
            0..text.len(),
            accepted.values().map(|edit| (edit.range.clone(), edit.text.as_str())),
        ),
        count,
    )
}

/// A part of a text, with changes made that are in order and inside it.
fn spliced<'c>(
    text: &str,
    part: Range<usize>,
    changes: impl Iterator<Item = (Range<usize>, &'c str)>,
) -> String {
    let (mut changed, mut done) = (String::with_capacity(part.len()), part.start);
    for (range, replacement) in changes {
        changed.extend([&text[done..range.start], replacement]);
        done = range.end;
    }
    changed + &text[done..part.end]
}

impl Rewrite {
    fn verbatim(title: &'static str, changes: Vec<(Span, String)>) -> Option<Self> {
        Some(Self { is_verbatim: true, ..Self::new(title, changes)? })
    }

    /// Puts the changes in order, and makes one of those that meet. It is unsafe until shown safe.
    fn new(title: &'static str, mut changes: Vec<(Span, String)>) -> Option<Self> {
        changes.sort_by_key(|(span, _)| *span);
        changes.dedup();
        changes.dedup_by(|(later, text), (earlier, merged)| {
            let meets = earlier.end == later.start;
            if meets {
                earlier.end = later.end;
                merged.push_str(text);
            }
            meets
        });
        let is_apart = changes.windows(2).all(|pair| pair[0].0.end < pair[1].0.start);
        (is_apart && !changes.is_empty()).then_some(Self {
            title,
            is_safe: false,
            is_verbatim: false,
            changes,
        })
    }
}
