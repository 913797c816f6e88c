//! Binds pipe syntax, as far as its steps are those of one select.

use super::Binder;
use crate::plan::{Expr, ExprKind, Output, Predicate, SubqueryForm, UNRESOLVED};
use sqlparser::ast::{PipeOperator, Select};

impl Binder<'_> {
    pub(super) fn pipe(&mut self, start: &Select, steps: &[PipeOperator]) {
        self.select(start);
        let mut is_plain = start.projection.is_empty();
        for step in steps {
            match step {
                PipeOperator::Where { expr } if is_plain => self.where_clause(Some(expr)),
                // After a step that reshapes the rows, what a filter reaches is not worked out.
                PipeOperator::Where { expr } => {
                    let span = self.expr(expr).span;
                    let unseen = Expr::parameter("${pipe}", span);
                    let earlier = self.frame().select.filter.take().map(|filter| filter.expr);
                    let expr =
                        Expr::junction(ExprKind::And, earlier.into_iter().chain([unseen]), span);
                    self.frame().select.filter = Some(Predicate { expr, span: None });
                }
                PipeOperator::Join(join) => {
                    let Some(from) = self.frame().select.from.take() else { continue };
                    let sources = self.frame().select.sources[0].id..self.next_source;
                    self.frame().select.from =
                        Some(self.join_onto((from, sources), std::slice::from_ref(join)).0);
                }
                PipeOperator::Union { queries, .. }
                | PipeOperator::Intersect { queries, .. }
                | PipeOperator::Except { queries, .. } => {
                    queries
                        .iter()
                        .for_each(|query| drop(self.subquery(query, SubqueryForm::Scalar)));
                    is_plain = false;
                }
                PipeOperator::OrderBy { .. } | PipeOperator::Drop { .. } => {}
                _ => is_plain = false,
            }
        }
        self.frame().outputs = vec![Output::Rest(UNRESOLVED)];
    }
}
