//! Phrases that findings and `explain` share.

use crate::plan::JoinKind;
use crate::prune::{Barrier, Cause, Filter, Verdict};

pub(crate) fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

pub(crate) fn plural(count: u64, noun: &str) -> String {
    let many = match noun {
        "query" => "queries".to_owned(),
        "fix" => "fixes".to_owned(),
        _ => format!("{noun}s"),
    };
    format!("{} {}", thousands(count), if count == 1 { noun } else { &many })
}

pub(super) fn join_name(kind: JoinKind) -> &'static str {
    match kind {
        JoinKind::Left => "LEFT JOIN",
        JoinKind::Right => "RIGHT JOIN",
        JoinKind::Full => "FULL JOIN",
        JoinKind::Anti => "ANTI JOIN",
        JoinKind::Inner | JoinKind::Semi => "JOIN",
    }
}

pub(super) fn barrier_name(barrier: &Barrier) -> &'static str {
    match barrier {
        Barrier::PreservedSide(_) => "a join that keeps this table's unmatched rows",
        Barrier::PaddedSide => "an outer join",
        Barrier::NotCarried => "a join's equality",
        Barrier::Window => "a window that is not partitioned by the key",
        Barrier::RenamedKey => "a window whose select list renames the key",
        Barrier::Limit => "a LIMIT",
        Barrier::Aggregate => "an aggregate",
        Barrier::GroupingSets => "grouping sets",
        Barrier::Having => "the grouping that HAVING follows",
        Barrier::Materialized => "the edge of a materialised CTE",
        Barrier::Except => "an EXCEPT",
        Barrier::VolatileColumn => "a select list with a non-deterministic column",
        Barrier::VolatileFilter => "a filter with a non-deterministic call",
        Barrier::Rescan => "a correlated subquery, for which the table is read again",
        Barrier::Or => "an OR with other columns in it",
        Barrier::PrunedOnce => "the one round of pruning, which a filter by literals ends",
        Barrier::MergeClause => "the clauses of a MERGE",
    }
}

/// What became of a filter, in a few words.
pub(crate) fn fate(filter: &Filter) -> String {
    let condition = &filter.condition;
    if let Some(obstacle) = &condition.obstacle
        && filter.effect.verdict < filter.verdict()
    {
        let verb = if obstacle.is_certain { "does not" } else { "may not" };
        return format!("{verb} pass {}", barrier_name(&obstacle.barrier));
    }
    let fate = match (filter.effect.cause, filter.verdict()) {
        (Some(Cause::Placeholder), _) => "may hold any condition",
        (Some(Cause::Udf), _) => "needs a user function",
        (Some(Cause::Volatile), _) => "is not deterministic",
        (Some(Cause::Conversion), Verdict::Pruned) => "prunes, though the key is converted",
        (Some(Cause::Conversion), _) => "converts the key",
        (Some(Cause::Wrapped), _) => "wraps the key",
        (Some(Cause::Operator), _) => "is not a test that prunes this table",
        (Some(Cause::UnderOr), _) => "has a branch that leaves the key free",
        (Some(Cause::NonConstant), Verdict::Runtime) => "may prune at run time",
        (Some(Cause::NonConstant), _) => "has no constant to prune by",
        (Some(Cause::LaterKey), _) => "needs a filter on another key too",
        (Some(Cause::Ineffective), _) => "leaves out next to nothing",
        (Some(Cause::Statistics), _) => "may skip files by their statistics",
        (Some(Cause::Deferred), _) => "prunes at run time",
        (None, _) if condition.carried.is_some() => "prunes, carried across an equality",
        (None, _) => "prunes",
    };
    fate.to_owned()
}
