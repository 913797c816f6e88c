//! Whether SQL is the same on every run. A fix that is right for one rendering of a variable or
//! placeholder may be wrong for the next.

use super::Editor;
use crate::source::{Script, Span};
use crate::syntax::{Cursor, TokenKind, has_placeholder};
use std::ops::Range;

impl Editor<'_> {
    /// Whether a span and the tokens beside it differ between runs in nothing but values and schemas.
    pub(super) fn is_settled(&self, span: Span) -> bool {
        let own = self.indices(span);
        let (before, after) = (own.start.checked_sub(1), self.tokens.get(own.end));
        let start = before.map_or(0, |at| self.tokens[at].start as usize);
        let end = after.map_or(self.script.text().len(), |token| token.end as usize);
        let mut near = before.unwrap_or(0)..self.tokens.len().min(own.end + 1);
        !near.any(|at| self.is_pasted(at))
            && self.script.holes(start..end).all(|hole| self.is_value(&hole))
    }

    /// Whether that holds for the statement, and for the views that it reads.
    pub(super) fn is_all_settled(&self) -> bool {
        let varies = |view: &Script| {
            view.has_branches() || view.holes(0..view.text().len()).next().is_some()
        };
        self.is_settled(self.statement) && !self.views.iter().any(|view| varies(view))
    }

    /// Whether a table's name means that table on every run.
    pub(super) fn names_one_table(&self, name: Span) -> bool {
        let last = self.indices(name).end.saturating_sub(1);
        name.script == self.script.id
            && !self.is_pasted(last)
            && self.script.holes(self.tokens[last].range()).next().is_none()
    }

    fn is_qualifier(&self, at: usize) -> bool {
        self.kind_at(at + 1) == Some(TokenKind::Dot)
    }

    fn is_pasted(&self, at: usize) -> bool {
        let token = self.tokens[at];
        token.is_name() && has_placeholder(token.text(self.script.text())) && !self.is_qualifier(at)
    }

    /// Whether a hole is inside a string, or is a schema.
    fn is_value(&self, hole: &Range<usize>) -> bool {
        let at = self.tokens.partition_point(|token| (token.end as usize) < hole.end);
        self.tokens.get(at).is_some_and(|token| {
            let Range { start, end } = token.range();
            match token.kind {
                TokenKind::String => start < hole.start && hole.end < end,
                _ => start <= hole.start && !hole.is_empty() && self.is_qualifier(at),
            }
        })
    }

    /// Whether Oracle's `(+)` is in the span or ends it. It makes a condition part of an outer join.
    pub(crate) fn has_join_mark(&self, span: Span) -> bool {
        let own = self.indices(span);
        let rest = Cursor::new(self.script.text(), self.tokens);
        (own.start..=own.end).any(|at| rest.skip(at).at("( + )"))
    }
}
