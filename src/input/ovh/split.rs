//! A run of an action, as a split.

use super::block::Block;
use super::checks;
use super::schedule::ActionRun;
use crate::input::Surroundings;
use crate::segment::{
    Address, Connector, Duty, PLATFORM, Split, SplitKey, TaskCount, Upsert, Work,
};
use crate::source::Mapped;

impl ActionRun<'_> {
    pub(super) fn work(&self, around: &Surroundings) -> Work {
        let count = TaskCount {
            action: self.name.clone(),
            is_matched: self.action.is_some(),
            tasks: self.tasks(),
            workers: self.preferences.workers.as_ref().map(|workers| workers.value),
        };
        Work { count, split: self.split(around) }
    }

    /// `None` if no block puts a condition in a query.
    pub(super) fn split(&self, around: &Surroundings) -> Option<Split> {
        let connector = self.connector(around.config);
        let engines = match connector {
            Some(Connector::Service(_)) => return None,
            Some(Connector::Database(engine)) => vec![engine],
            None if around.settings.is_engine_known => vec![around.settings.engine],
            None => PLATFORM.engines().collect(),
        };
        let keys: Vec<_> =
            self.preferences.blocks().filter_map(|block| self.key(block, connector)).collect();
        let first = &keys.first()?.expression.place;
        // The query is mapped to the action's file, and a block may come from a workflow's.
        let (action, file) =
            self.action.map_or((None, &first.file), |(action, file)| (Some(action), file));
        let source = action.and_then(|action| action.source.clone());
        let mut select = Mapped::default();
        select.generate(
            &format!(
                "SELECT * FROM {}",
                source.as_ref().map_or(Address::NONE.into(), Address::sql)
            ),
            source.as_ref().map_or(first, |source| &source.place).range_in(file),
        );
        for join in action.iter().flat_map(|action| &action.joins) {
            select.generate(
                &format!(" {} JOIN {}", join.kind, join.table.sql()),
                join.table.place.range_in(file),
            );
            if let Some(on) = &join.condition {
                select.generate(&format!(" ON {}", on.value), on.place.range_in(file));
            }
        }
        let upsert = action.and_then(|action| {
            Some(Upsert {
                kind: action
                    .kind
                    .clone()
                    .filter(|kind| PLATFORM.grouping_actions.contains(kind))?,
                destination: action.destination.clone(),
                group_by: action.group_by.clone(),
                columns: action.columns.clone(),
            })
        });
        let filter = action.and_then(|action| action.condition.clone());
        Some(Split { file: file.clone(), engines, source, select, filter, keys, upsert })
    }

    fn key(&self, block: &Block, connector: Option<Connector>) -> Option<SplitKey> {
        let quote =
            |value: &String| format!("'{}'", value.replace('\'', "''").replace('\\', "\\\\"));
        let values: Vec<_> = self.first_values(block).iter().map(quote).collect();
        let divides = block.role == Duty::Segmentation;
        Some(SplitKey {
            expression: block.var_name.clone()?,
            test: match &values[..] {
                [only] => format!("= {only}"),
                _ => format!("IN ({})", values.join(", ")),
            },
            is_by_date: block.is_by_date(),
            divides,
            is_refused: checks::unsupported(self, block, connector).is_some(),
            advice: divides.then_some("A larger `chunksize` makes fewer scans."),
        })
    }
}
