//! An engine as a script has set it up.

use crate::engine::{Engine, Switch};
use crate::value::Name;

#[derive(Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub engine: &'static Engine,
    pub switches: &'a [Switch],
    /// Columns taken for the key of a table that is not in the catalog.
    pub assumed_keys: &'a [Name],
    /// Whether tables with no partitions are scanned too, to be judged by their indexes.
    pub wants_every_table: bool,
}
