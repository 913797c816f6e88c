//! Adds conditions, and moves them around an outer join. That changes the result, so none of these is safe.

use super::{Editor, Rewrite};
use crate::plan::{ExprKind, Predicate};
use crate::prune::{JoinSite, Scan, Site};
use crate::source::Span;
use crate::syntax::{Cursor, Keyword};
use std::collections::BTreeSet;

type Changes = Vec<(Span, String)>;

impl Editor<'_> {
    pub(crate) fn move_to_on(&self, conditions: &[Span], join: &JoinSite) -> Option<Rewrite> {
        let (mut changes, text) = self.remove(conditions)?;
        changes.extend(self.append(join.on.as_ref()?, &text)?);
        Rewrite::verbatim("Move the filter into ON", changes)
    }

    /// `filter` is as the file would have it.
    pub(crate) fn add_filter(&self, site: &Site, filter: &str) -> Option<Rewrite> {
        let changes = match &site.clause {
            Some(clause) => self.append(clause, filter)?,
            None => vec![self.new_where(site.from, filter)],
        };
        Rewrite::verbatim("Add the filter", changes)
    }

    fn new_where(&self, from: Span, filter: &str) -> (Span, String) {
        (
            from.after(),
            format!("{}{} {filter}", self.before_clause(from), self.cased("WHERE", from.after())),
        )
    }

    pub(crate) fn move_to_where(&self, conditions: &[Span], join: &JoinSite) -> Option<Rewrite> {
        join.on.as_ref()?.span?;
        let (mut changes, text) = self.remove(conditions)?;
        match &join.filter {
            Some(filter) => changes.extend(self.append(filter, &text)?),
            None => changes.push(self.new_where(join.from, &text)),
        }
        Rewrite::verbatim("Move the filter into WHERE", changes)
    }

    pub(crate) fn move_into_subquery(
        &self,
        conditions: &[Span],
        scan: &Scan,
        join: &JoinSite,
    ) -> Option<Rewrite> {
        let table = scan.alias_span.map_or(scan.span, |alias| scan.span.to(alias));
        let is_direct = scan.filters.iter().all(|filter| {
            !conditions.contains(&filter.condition.span) || !filter.condition.is_inherited
        });
        if !is_direct || !join.from.contains(table) {
            return None;
        }
        let name = self.bracketed(table)?.end - 1;
        let (mut changes, text) = self.remove(conditions)?;
        let alias = self.written(self.span_of(name..name + 1))?;
        changes.push((table.before(), self.cased("(SELECT * FROM ", table)));
        changes.push((table.after(), format!("{}{text}) {alias}", self.cased(" WHERE ", table))));
        Rewrite::verbatim("Filter the table in a subquery", changes)
    }

    /// The white space before a FROM, so that a new clause is laid out as that one is.
    fn before_clause(&self, from: Span) -> &str {
        let text = self.script.text();
        let first = self.tokens.partition_point(|token| token.start < from.start);
        let gap = match self.tokens[..first] {
            [.., before, keyword] if keyword.keyword == Keyword::FROM => {
                &text[before.end as usize..keyword.start as usize]
            }
            _ => "",
        };
        let line_break = gap.rfind("\r\n").or(gap.rfind('\n'));
        line_break.map(|at| &gap[at..]).filter(|blank| blank.trim().is_empty()).unwrap_or(" ")
    }

    fn append(&self, clause: &Predicate, text: &str) -> Option<Changes> {
        let span = clause.span?;
        let added = format!("{}{text}", self.cased(" AND ", span));
        Some(match clause.expr.kind {
            ExprKind::Or if clause.expr.span == span => {
                vec![(span.before(), "(".into()), (span.after(), format!("){added}"))]
            }
            _ => vec![(span.after(), added)],
        })
    }

    /// Takes ANDed terms out of their clause, and returns their text. Comments between them stay.
    fn remove(&self, conditions: &[Span]) -> Option<(Changes, String)> {
        let mut removed = BTreeSet::new();
        let (mut changes, mut texts) = (Vec::new(), Vec::new());
        for condition in conditions {
            let term = self.bracketed(*condition)?;
            let span = self.span_of(term.clone());
            let is_bare_or =
                Cursor::new(self.script.text(), &self.tokens[term.clone()]).after("or").is_some();
            let text = self.movable(span)?;
            texts.push(if is_bare_or { format!("({text})") } else { text.to_owned() });
            let before = (0..term.start).rev().find(|at| !removed.contains(at))?;
            let after = (term.end..).find(|at| !removed.contains(at))?;
            let connective = match (self.keyword_at(before), self.keyword_at(after)) {
                (Keyword::OR | Keyword::NOT, _) | (_, Keyword::OR) => return None,
                (Keyword::AND, _) => before,
                (_, Keyword::AND) => after,
                (Keyword::WHERE, _) => before,
                (Keyword::ON, _) => {
                    changes.push((span, "1 = 1".to_owned()));
                    continue;
                }
                _ => return None,
            };
            for tokens in [term, connective..connective + 1] {
                changes.push((
                    self.with_leading_blanks(tokens.start, self.span_of(tokens.clone())),
                    String::new(),
                ));
                removed.extend(tokens);
            }
        }
        Some((changes, texts.join(&self.cased(" AND ", conditions[0]))))
    }

    fn with_leading_blanks(&self, first: usize, span: Span) -> Span {
        let start = self.tokens[first.saturating_sub(1)].end.min(span.start);
        let is_blank = self.script.text()[start as usize..span.start as usize].trim().is_empty();
        let is_followed = self.script.text()[span.end as usize..]
            .starts_with(|c: char| c.is_alphanumeric() || c == '(');
        Some(Span { start, ..span })
            .filter(|wider| is_blank && !is_followed && self.script.extent(*wider).is_some())
            .unwrap_or(span)
    }
}
