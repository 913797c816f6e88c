//! The tasks that a workflow makes.

use super::block::Block;
use super::job::{Action, Job, Preferences, StageEntry, Workflow};
use crate::config::{Config, Database};
use crate::segment::{Connector, Duty, PLATFORM};
use crate::source::{File, Located};
use std::sync::Arc;

/// One action, with the preferences that it runs under.
pub(crate) struct ActionRun<'j> {
    pub name: String,
    /// `None` where `action_conf` matches no action.
    pub action: Option<(&'j Action, &'j Arc<File>)>,
    pub preferences: Preferences,
}

pub(crate) struct Stage<'j> {
    pub name: &'j Located<String>,
    pub runs: Vec<ActionRun<'j>>,
}

impl<'j> ActionRun<'j> {
    pub(crate) fn alone(action: &'j Action, file: &'j Arc<File>) -> Self {
        Self {
            name: action.names[0].clone(),
            action: Some((action, file)),
            preferences: action.preferences.clone(),
        }
    }

    /// What the config says of the databases at its two ends, the source first.
    pub(super) fn databases<'c>(
        &self,
        config: &'c Config,
    ) -> [Option<(&'c String, &'c Database)>; 2] {
        let ends =
            self.action.map_or([&None; 2], |(action, _)| [&action.source, &action.destination]);
        ends.map(|address| {
            config.segments.databases.get_key_value(address.as_ref()?.database.as_ref()?)
        })
    }

    /// `None` where the config gives no type for the source's database.
    pub(super) fn connector(&self, config: &Config) -> Option<Connector> {
        self.databases(config)[0]?.1.source()
    }

    /// How many values are shared out among the tasks, if that does not depend on the data.
    fn values(&self, block: &Block) -> Option<u64> {
        let is_pattern = |value: &String| value.contains(['*', '[', '+', '?', '\\']);
        match block.kind.value.as_str() {
            "workflow_dates" => self
                .preferences
                .dates
                .map(|(from, to)| (to.duration_since(from).as_hours() / 24 + 1).unsigned_abs()),
            "predefined_set" => Some(block.values.len() as u64),
            "accounts" | "files"
                if !block.values.is_empty() && !block.values.iter().any(is_pattern) =>
            {
                Some(block.values.len() as u64)
            }
            _ => None,
        }
    }

    pub(crate) fn tasks(&self) -> Option<u64> {
        self.tasks_at(1)
    }

    fn tasks_at(&self, least_chunk: u64) -> Option<u64> {
        match &self.preferences.segmentation {
            Some(block) => Some(self.values(block)?.div_ceil(block.chunk_size.max(least_chunk))),
            None => self.action.map(|_| 1),
        }
    }

    /// The values that the first task is given. A placeholder stands for those not known.
    pub(super) fn first_values(&self, block: &Block) -> Vec<String> {
        const MOST_SHOWN: u64 = 1000;
        let count = if block.role == Duty::Segmentation {
            block.chunk_size.min(MOST_SHOWN)
        } else {
            MOST_SHOWN
        } as usize;
        match (block.kind.value.as_str(), self.preferences.dates) {
            ("workflow_dates", Some((from, to))) => from
                .series(jiff::Span::new().days(1))
                .take_while(|day| *day <= to)
                .take(count)
                .map(|day| day.to_string())
                .collect(),
            ("workflow_dates", None) => vec!["${day}".into()],
            ("predefined_set", _) if !block.values.is_empty() => {
                block.values.iter().take(count).cloned().collect()
            }
            _ => vec!["${value}".into()],
        }
    }

    /// The tasks that are known, and the smallest chunk size that brings them within the limit.
    pub(crate) fn excess(runs: &[Self]) -> Option<(u64, Option<u64>)> {
        let total = |chunk| runs.iter().filter_map(|run| run.tasks_at(chunk)).sum::<u64>();
        let fits = |chunk: &u64| total(*chunk) <= PLATFORM.max_tasks;
        (!fits(&1)).then(|| (total(1), fits(&u64::MAX).then(|| (2..).find(fits)).flatten()))
    }
}

impl Workflow {
    /// An entry's preferences beat its stage's, then the workflow's, then the action's own.
    pub(crate) fn schedule<'j>(&'j self, own_file: &File, jobs: &'j [Job]) -> Vec<Stage<'j>> {
        let nearness = |job: &Job| {
            job.file.path.iter().zip(&own_file.path).take_while(|(a, b)| a == b).count()
        };
        let run = |entry: &StageEntry| {
            let is_named = |action: &&Action| {
                action.names.iter().any(|name| name.eq_ignore_ascii_case(&entry.action))
            };
            let named =
                jobs.iter().filter_map(|job| Some((job.action.as_ref().filter(is_named)?, job)));
            let action =
                named.max_by_key(|(_, job)| nearness(job)).map(|(action, job)| (action, &job.file));
            let own = action.map(|(action, _)| action.preferences.clone()).unwrap_or_default();
            ActionRun {
                name: entry.action.clone(),
                action,
                preferences: entry.preferences.over(&self.preferences).over(&own),
            }
        };
        self.stages
            .iter()
            .map(|(name, entries)| Stage { name, runs: entries.iter().map(run).collect() })
            .collect()
    }

    pub(crate) fn runs(&self, action: &Action) -> bool {
        let mut entries = self.stages.iter().flat_map(|(_, entries)| entries);
        entries
            .any(|entry| action.names.iter().any(|name| name.eq_ignore_ascii_case(&entry.action)))
    }
}
