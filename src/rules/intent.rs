//! Signs that an author meant to read every partition, and signs of a slip.

use super::Context;
use crate::plan::{Node, Op, Query, Traits};
use crate::prune::{Filter, Purpose, Scan, Verdict};
use crate::syntax::Verb;
use std::sync::Arc;

impl Context<'_> {
    /// Whether a scan with no filter is a fault, however its statement is used.
    pub(super) fn is_slip(&self) -> bool {
        self.refusal().is_some()
            || self.is_snapshot() && self.scan.key_filters().next().is_none()
            || self.look_alikes().any(|(filter, _)| follows_the_run(self, filter))
    }

    /// What a scan with no filter seems to be for, if that needs all of history.
    pub(super) fn need_of_history(&self) -> Option<String> {
        let scan = self.scan;
        let is_same =
            |query: &Arc<Query>| query.tables().iter().any(|table| table.overlaps(&scan.table));
        let looks_up_history = || {
            self.scans
                .iter()
                .any(|other| other.verdict == Verdict::Pruned && other.table.overlaps(&scan.table))
                && scan.site.as_ref().is_some_and(|site| site.beside.iter().any(is_same))
        };
        Some(match () {
            () if self.is_merge_target() => return None,
            () if scan.only_excludes => "It looks for rows that have never been seen.".into(),
            () if scan.purpose == Purpose::Census && self.write.verb == Verb::Select => {
                "It counts the rows of each partition.".into()
            }
            () if looks_up_history() => {
                "It looks up the history of rows that another part of the query takes by day."
                    .into()
            }
            () => format!(
                "It joins by the clustering column `{}`, which skips blocks but no partition.",
                clustered_join(scan)?
            ),
        })
    }
}

/// Whether a filter takes the latest rows, as one on the key would.
fn follows_the_run(context: &Context, filter: &Filter) -> bool {
    // A model's variables are mostly fixed dates.
    let moves = |value: &Node| {
        value.has(Traits::CLOCK | Traits::PARAMETER)
            || context.materialization().is_none() && context.is_supplied(value)
    };
    let comparison = filter.condition.expr.comparison(|operand| operand.has(Traits::COLUMN));
    comparison.is_some_and(|own| {
        matches!(own.op, Op::Eq | Op::In | Op::Ge | Op::Gt | Op::Between | Op::Like)
            && own.values.first().is_some_and(|value| value.is_constant() && moves(value))
    })
}

fn clustered_join(scan: &Scan) -> Option<&str> {
    let joins = scan.filters.iter().filter(|filter| {
        filter.condition.expr.op() == Some(Op::Eq) && !scan.owns(&filter.condition.expr)
    });
    joins.into_iter().find_map(|filter| {
        let names = |name: &&_| {
            filter.condition.expr.any_column(|own| own.source == scan.source && own.name == *name)
        };
        Some(scan.table.clustering.iter().find(names)?.as_str())
    })
}
