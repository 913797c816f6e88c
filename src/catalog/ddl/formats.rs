//! What statements show of how a key's dates are written.

use crate::catalog::DateFormat;
use crate::syntax::{Cursor, TokenKind};
use crate::value::{Name, date_shape, pattern_shape, scheduled_shape};

/// From `PARTITION (ds = '20240105', region)`.
pub(super) fn in_partition(list: Cursor) -> Vec<DateFormat> {
    let format = |mut item: Cursor| {
        let key = item.identifier()?;
        let value = item.after("=").filter(|value| value.tokens.len() == 1)?.take()?;
        let (shape, is_presumed) =
            date_shape(value).map(|shape| (shape, false)).or_else(|| scheduled_shape(value))?;
        Some(DateFormat { key, shape, is_presumed })
    };
    list.items().into_iter().filter_map(format).collect()
}

/// From `COMMENT 'the day, as yyyyMMdd'`.
pub(super) fn in_comment(key: &Name, definition: Cursor) -> Option<DateFormat> {
    let comment = definition
        .after("comment")
        .filter(|rest| rest.kind() == Some(TokenKind::String))?
        .take()?;
    Some(DateFormat { key: key.clone(), shape: pattern_shape(comment)?, is_presumed: false })
}
