//! The tokens around a span, and the small rewrites.

use super::Rewrite;
use crate::plan::{Expr, ExprKind, Traits};
use crate::prune::{Condition, Filter, Scan};
use crate::source::{Script, Span};
use crate::syntax::{self, Keyword, Token};
use regex::Regex;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

#[derive(Clone, Copy)]
pub(crate) struct Editor<'a> {
    pub script: &'a Script,
    /// Those of the whole script.
    pub tokens: &'a [Token],
    pub statement: Span,
    /// The scripts of the views that the statement reads.
    pub views: &'a [Arc<Script>],
}

impl<'a> Editor<'a> {
    /// The text as the user wrote it. `None` if a variable or template gave some of it.
    pub(super) fn written(&self, span: Span) -> Option<&'a str> {
        self.script.file.text.get(self.script.editable(span)?)
    }

    /// Text that may be moved or repeated. A positional parameter would be bound to another value.
    pub(super) fn portable(&self, span: Span) -> Option<&'a str> {
        self.movable(span).and(self.written(span))
    }

    /// The same, with any variables and tags as they are written.
    pub(crate) fn movable(&self, span: Span) -> Option<&'a str> {
        let written = self.script.file.text.get(self.script.extent(span)?)?;
        let mut inside = self.tokens[self.indices(span)].iter();
        let is_fixed = !inside.any(|token| is_positional(token.text(self.script.text())));
        is_fixed.then_some(written)
    }

    pub(super) fn indices(&self, span: Span) -> Range<usize> {
        self.tokens.partition_point(|token| token.start < span.start)
            ..self.tokens.partition_point(|token| token.start < span.end)
    }

    /// The tokens of a span, with the brackets that hold nothing else.
    pub(super) fn bracketed(&self, span: Span) -> Option<Range<usize>> {
        if span.script != self.script.id {
            return None;
        }
        let mut range = self.indices(span);
        while self.kind_at(range.start.wrapping_sub(1)) == Some(syntax::TokenKind::Open)
            && self.kind_at(range.end) == Some(syntax::TokenKind::Close)
        {
            range = range.start - 1..range.end + 1;
        }
        (!range.is_empty()).then_some(range)
    }

    pub(super) fn span_of(&self, tokens: Range<usize>) -> Span {
        self.script.span(
            self.tokens[tokens.start].start as usize..self.tokens[tokens.end - 1].end as usize,
        )
    }

    pub(super) fn kind_at(&self, at: usize) -> Option<syntax::TokenKind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    pub(super) fn keyword_at(&self, at: usize) -> Keyword {
        self.tokens.get(at).map_or(Keyword::NoKeyword, |token| token.keyword)
    }

    /// Writes keywords in the letter case of the clause that `near` is in.
    pub(crate) fn cased(&self, words: &str, near: Span) -> String {
        let before = &self.tokens[..self.tokens.partition_point(|token| token.start < near.start)];
        let clause = before.iter().rev().find(|token| {
            matches!(
                token.keyword,
                Keyword::WHERE | Keyword::ON | Keyword::AND | Keyword::OR | Keyword::FROM
            )
        });
        let is_lower = clause
            .is_some_and(|token| token.text(self.script.text()).starts_with(char::is_lowercase));
        if is_lower { words.to_lowercase() } else { words.to_owned() }
    }

    /// How a span reads after a rewrite, on one line.
    pub(crate) fn preview(&self, span: Span, rewrite: &Rewrite) -> String {
        const LONGEST: usize = 600;
        let changes: Vec<_> = rewrite
            .changes
            .iter()
            .filter(|(changed, _)| span.contains(*changed))
            .cloned()
            .collect();
        let text = self.spliced(span, &changes);
        let line = text[..text.floor_char_boundary(LONGEST)]
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        if text.len() > LONGEST { format!("{line} ...") } else { line }
    }

    fn spliced(&self, span: Span, changes: &[(Span, String)]) -> String {
        let part = if span.script == self.script.id { span.range() } else { 0..0 };
        super::spliced(
            self.script.text(),
            part,
            changes.iter().map(|(changed, text)| (changed.range(), text.as_str())),
        )
    }

    pub(crate) fn quote(&self, values: &[Span]) -> Option<Rewrite> {
        if values.iter().any(|span| span.script != self.script.id) {
            return None;
        }
        let quoted = |span: &Span| {
            (*span, format!("'{}'", self.script.text()[span.range()].replace(' ', "")))
        };
        Rewrite::new("Quote the value", values.iter().map(quoted).collect())
    }

    pub(crate) fn replace_value(&self, value: Span, text: String) -> Option<Rewrite> {
        if value.script != self.script.id {
            return None;
        }
        Rewrite::new("Write the date as the table does", vec![(value, text)])
    }

    /// `ds = 'x' AND a OR b` was probably meant as `ds = 'x' AND (a OR b)`.
    pub(crate) fn bracket_or(&self, condition: &Condition, scan: &Scan) -> Option<Rewrite> {
        let or = &condition.expr;
        let is_keyed = |expr: &Expr| scan.key_in(expr).is_some();
        let (first, last) = (or.args.first()?, or.args.last()?);
        let is_bare_and = |branch: &Expr| {
            matches!(branch.kind, ExprKind::And)
                && self
                    .bracketed(branch.span)
                    .is_some_and(|tokens| self.span_of(tokens) == branch.span)
        };
        if !matches!(or.kind, ExprKind::Or)
            || !is_as_written(or)
            || or.args.iter().filter(|branch| is_keyed(branch)).count() != 1
        {
            return None;
        }
        let (from, to) = if is_keyed(first) && is_bare_and(first) {
            (first.args.last().filter(|term| !is_keyed(term))?, last)
        } else {
            (
                first,
                last.args
                    .first()
                    .filter(|term| is_keyed(last) && is_bare_and(last) && !is_keyed(term))?,
            )
        };
        let tokens = self.bracketed(from.span)?.start..self.bracketed(to.span)?.end;
        let depth =
            self.tokens.get(tokens.clone())?.iter().try_fold(0, |depth, token| {
                Some(depth + token.nesting()).filter(|depth| *depth >= 0)
            });
        let inside = (depth == Some(0) && !tokens.is_empty()).then(|| self.span_of(tokens))?;
        Rewrite::new(
            "Bracket the OR",
            vec![(inside.before(), "(".into()), (inside.after(), ")".into())],
        )
    }

    /// Filters that the planner does not carry across an equality, written out for the other side.
    pub(crate) fn repeat(&self, filters: &[&Filter]) -> Option<(String, Option<Rewrite>)> {
        let carried = filters.first()?.condition.carried.as_ref()?;
        let filters: Vec<_> = filters
            .iter()
            .map(|filter| &filter.condition)
            .filter(|own| own.carried.as_ref().is_some_and(|own| own.via == carried.via))
            .collect();
        // USING has no place for a condition, and no name for one side.
        if carried.via.script != self.script.id
            || carried.via == carried.column
            || !carried.via.contains(carried.column)
        {
            return None;
        }
        let column = &self.script.text()[carried.column.range()];
        let restate = |condition: &&Condition| {
            let mut changes = Vec::new();
            condition.expr.find(Traits::COLUMN, &mut |node| {
                changes.extend(node.as_column().map(|_| (node.span, column.to_owned())));
                false
            });
            changes.sort();
            changes.dedup();
            let is_own_text = condition.span.script == self.script.id
                && is_as_written(&condition.expr)
                && changes
                    .iter()
                    .all(|(span, _)| condition.span.contains(*span) && *span != condition.span);
            let text = (is_own_text && !condition.is_branched && !condition.is_implied)
                .then(|| self.spliced(condition.span, &changes))?;
            Some(if matches!(condition.expr.kind, ExprKind::Or) {
                format!("({text})")
            } else {
                text
            })
        };
        let and = self.cased(" AND ", carried.via);
        let text = filters.iter().map(restate).collect::<Option<Vec<_>>>()?.join(&and);

        let is_sound = filters.iter().all(|condition| {
            condition.carried.as_ref().is_some_and(|own| own.may_be_written)
                && self.portable(condition.span).is_some()
                && !condition.expr.has(Traits::UDF | Traits::VOLATILE)
        });
        let equality = self.bracketed(carried.via)?;
        let is_term = matches!(
            self.keyword_at(equality.start.wrapping_sub(1)),
            Keyword::ON | Keyword::AND | Keyword::WHERE
        ) || self.keyword_at(equality.end) == Keyword::AND;
        let is_equality = self
            .written(carried.via)
            .is_some_and(|text| text.contains('=') && !text.contains(['!', ',', '(']));
        let insertion = vec![(self.span_of(equality).after(), format!("{and}{text}"))];
        let rewrite = (is_sound && is_term && is_equality && !self.has_join_mark(self.statement))
            .then(|| {
                let rewrite = Rewrite::new("Repeat the filter across the join", insertion)?;
                Some(Rewrite { is_safe: self.is_all_settled(), ..rewrite })
            });
        Some((text, rewrite.flatten()))
    }
}

/// Whether a token is, or holds, a hole that is filled by its order: `?`, `{}` or `%s`.
fn is_positional(token: &str) -> bool {
    static HOLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\A\?\z|\{([:!][^}]*)?\}|%[-.0-9]*[sd]").expect("valid"));
    let is_date_format = token.contains("%Y");
    HOLE.is_match(token) && !is_date_format
}

/// Whether no NOT has been pushed into the condition.
fn is_as_written(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::And | ExprKind::Or => expr.args.iter().all(|term| is_as_written(term)),
        ExprKind::Test(test) => test.op == test.written,
        kind => !matches!(kind, ExprKind::Not),
    }
}
