//! Where a filter on one table of a select can be written without changing the others' rows.

use crate::plan::{From, JoinKind, Select, SourceId};
use crate::prune::judge::Site;

/// `None` under a FULL JOIN, where only a subquery will do.
pub(super) fn of(select: &Select, source: SourceId) -> Option<Site> {
    let is_alone = select.sources.len() == 1;
    let mut site = Site { clause: select.filter.clone(), from: select.from_span, is_alone };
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
