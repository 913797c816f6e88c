//! Dates that are written in another format than a key's.

use super::scan::{Filter, Scan};
use crate::engine::Layout;
use crate::plan::Node;
use crate::prune::values::Bindings;
use crate::value::{Type, Unit, Value, shape};
use jiff::civil::Date;

impl Scan {
    /// Each date that is written unlike any that the table holds, with one that it does hold.
    pub(crate) fn misformatted(&self, today: Date) -> Vec<(&Filter, &Node, Value)> {
        let level = &self.table.levels[0];
        let is_text = self.table.type_of(level.column()).is_none_or(|kind| kind == Type::Text);
        let index = self.table.partitions.index();
        let generated = (level.grain == Some(Unit::Day)).then(|| Value::Text("2024-01-05".into()));
        let Some(example) = index.last_name.clone().or(generated) else { return Vec::new() };
        if level.layout != Layout::Directory || !is_text || example.as_time().is_none() {
            return Vec::new();
        }
        let bindings = Bindings {
            today: Some(today),
            parameter: &|_| Some(Value::Date(today)),
            ..Bindings::NONE
        };
        let is_odd = |value: &Node| {
            let Some(Value::Text(text)) = bindings.value(value) else { return false };
            let (text, is_prefix) = (text.trim_end_matches('%'), text.ends_with('%'));
            let own = shape(text);
            let is_like = |known: &String| *known == own || is_prefix && known.starts_with(&own);
            let is_date = text.bytes().filter(u8::is_ascii_digit).count() >= 6
                && text.bytes().all(|b| b.is_ascii_digit() || b"-/. :".contains(&b));
            is_date && !index.shapes.iter().chain([&shape(&example.to_string())]).any(is_like)
        };
        let odd = self.pruning().filter_map(|filter| {
            let comparison = filter.condition.expr.comparison(|operand| {
                operand.as_column().is_some_and(|column| column.name == level.column())
            })?;
            let first = comparison.values.first()?;
            comparison.values.iter().all(is_odd).then(|| (filter, first, example.clone()))
        });
        odd.collect()
    }
}
