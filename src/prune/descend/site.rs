//! A table's place in its select: what it is there for, and where a filter on it can be written.

use crate::plan::{From, JoinKind, Op, Predicate, Select, SourceId};
use crate::prune::judge::Site;

const MOST_NEIGHBOURS: usize = 8;

/// Whether a source serves only to drop the rows that match it.
pub(super) fn only_excludes(select: &Select, source: SourceId) -> bool {
    let wants_no_match = || {
        Predicate::conjuncts(&select.filter).iter().any(|term| {
            term.op() == Some(Op::IsNull)
                && term.args[0].as_column().is_some_and(|own| own.source == source)
        })
    };
    let mut from = select.from.as_ref();
    while let Some(From::Join(join)) = from {
        if join.right_sources.contains(&source) {
            return join.kind == JoinKind::Anti || join.kind == JoinKind::Left && wants_no_match();
        }
        from = Some(&join.left);
    }
    false
}

/// `None` under a FULL JOIN, where only a subquery will do.
pub(super) fn of(select: &Select, source: SourceId) -> Option<Site> {
    let is_alone = select.sources.len() == 1;
    let beside = select
        .sources
        .iter()
        .filter_map(|own| own.input.as_query().cloned())
        .take(MOST_NEIGHBOURS)
        .collect();
    let mut site = Site { clause: select.filter.clone(), from: select.from_span, is_alone, beside };
    let mut from = select.from.as_ref()?;
    while let From::Join(join) = from {
        let is_right = join.right_sources.contains(&source);
        match (join.kind, is_right) {
            (JoinKind::Full, _) => return None,
            (JoinKind::Left | JoinKind::Semi | JoinKind::Anti, true) | (JoinKind::Right, false) => {
                site.clause = Some(join.on.clone()?)
            }
            _ => {}
        }
        from = if is_right { &join.right } else { &join.left };
    }
    Some(site)
}
