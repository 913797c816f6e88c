//! Lints a job config, together with the actions or workflows that it goes with.

use super::{Goal, JobPlan, Linter, Outcome, StagePlan, TaskPlan};
use crate::catalog::Relation;
use crate::prune::{Scan, Verdict};
use crate::rules::Finding;
use crate::rules::segment::{self as rules, Setting};
use crate::segment::{self, Action, Address, Job, PLATFORM, Run, Source, Stage, TaskQuery};
use crate::source::{File, Place};
use crate::value::name;
use std::sync::Arc;

impl Linter<'_> {
    pub(super) fn job(&self, file: &Arc<File>, outcome: &mut Outcome) {
        let Some(read) = Job::read(file, self.today).transpose() else { return };
        outcome.counts.files = 1;
        let job = match read {
            Ok(job) => job,
            Err(problem) => {
                return outcome
                    .unreadable_file(problem.place, "job config", &problem.message)
                    .help = problem.help;
            }
        };
        outcome.findings.extend(job.problems.iter().map(rules::invalid));
        let mut plan = JobPlan { place: Place::new(file, 0..0), dates: None, stages: Vec::new() };
        if let Some(action) = &job.action {
            self.action(action, file, &mut plan, outcome);
        }
        for stage in job.workflow.iter().flat_map(|workflow| workflow.schedule(file, (self.jobs)()))
        {
            outcome.findings.extend(too_many_tasks(&stage));
            let mut own = Outcome::default();
            let actions = stage.runs.iter().map(|run| self.run(run, &mut own)).collect();
            // What lies in an action's own file is reported with that file.
            outcome.findings.extend(
                own.findings.into_iter().filter(|finding| Arc::ptr_eq(&finding.place.file, file)),
            );
            let unmatched = stage.runs.iter().filter(|run| run.action.is_none());
            outcome.notes.extend(unmatched.map(|run| format!("The action `{}` cannot be matched to a folder, id or display name, so its tasks may go uncounted.", run.name)));
            plan.dates = plan.dates.or(stage.runs.iter().find_map(|run| run.preferences.dates));
            plan.stages.push(StagePlan { name: Some(stage.name.value.clone()), actions });
        }
        outcome.jobs.extend((self.goal == Goal::Explanation).then_some(plan));
    }

    fn action(&self, action: &Action, file: &Arc<File>, plan: &mut JobPlan, outcome: &mut Outcome) {
        let alone = [Run::alone(action, file)];
        let mut tasks = self.run(&alone[0], outcome);
        plan.dates = action.preferences.dates;
        // A change to an action's chunk size shows in the workflows that run it.
        let jobs = (self.jobs)();
        let workflows = jobs.iter().filter_map(|job| {
            Some((job.workflow.as_ref().filter(|workflow| workflow.runs(action))?, &job.file))
        });
        let mut is_scheduled = false;
        for stage in workflows.flat_map(|(workflow, own)| workflow.schedule(own, jobs)) {
            let Some(run) = stage
                .runs
                .iter()
                .find(|run| run.action.is_some_and(|(_, own)| own.path == file.path))
            else {
                continue;
            };
            is_scheduled = true;
            outcome.findings.extend(too_many_tasks(&stage));
            if plan.dates.is_none() && self.goal == Goal::Explanation {
                (plan.dates, tasks) =
                    (run.preferences.dates, self.run(run, &mut Outcome::default()));
            }
        }
        let block = action.preferences.segmentation.as_ref().filter(|_| !is_scheduled);
        let place = block.map(|block| block.chunk_place.as_ref().unwrap_or(&block.kind.place));
        outcome
            .findings
            .extend(place.and_then(|place| rules::too_many_tasks(&alone, place, "This action")));
        plan.stages.push(StagePlan { name: None, actions: vec![tasks] });
    }

    fn run(&self, run: &Run, outcome: &mut Outcome) -> TaskPlan {
        let action = run.action.map(|(action, _)| action);
        let (source, destination) = (
            action.and_then(|own| own.source.as_ref()),
            action.and_then(|own| own.destination.as_ref()),
        );
        let declared = |address: Option<&Address>| {
            self.config.segments.databases.get_key_value(address?.database.as_ref()?)
        };
        let declared_source = declared(source).and_then(|(_, database)| database.source());
        let engines = match declared_source {
            Some(Source::Service(_)) => Vec::new(),
            Some(Source::Database(engine)) => vec![engine],
            None if self.settings.is_engine_known => vec![self.settings.engine],
            None => PLATFORM.engines().collect(),
        };
        let queries: Vec<_> = engines
            .into_iter()
            .filter_map(|engine| TaskQuery::new(run, engine, self.catalog, self.views))
            .collect();
        let engine = queries.first().map_or(self.settings.engine, |query| query.script.engine);
        let table = destination.map(|address| {
            segment::session(self.catalog, destination, engine)
                .relation(&[name(&address.table)], engine)
        });
        let setting = Setting {
            run,
            declared_source,
            queries: &queries,
            destination: table.as_ref().and_then(Relation::as_table),
            cpus: [source, destination]
                .into_iter()
                .filter_map(declared)
                .filter_map(|(name, database)| Some((name.as_str(), database.cpus?)))
                .collect(),
        };
        outcome.findings.extend(rules::check(&setting));
        let block = run.preferences.blocks().next().filter(|_| self.goal == Goal::Explanation);
        let verdicts: Vec<_> =
            queries.iter().filter_map(|query| Some(query.trial(block?).verdict())).collect();
        match &queries[..] {
            [query] => self.task_query(query, run, outcome),
            [] => {}
            _ => outcome.counts.queries += 1,
        }
        TaskPlan {
            action: run.name.clone(),
            is_matched: action.is_some(),
            tasks: run.tasks(),
            workers: run.preferences.workers.as_ref().map(|workers| workers.value),
            sql: queries.first().map(|query| query.script.text().to_owned()),
            verdict: verdicts
                .first()
                .copied()
                .filter(|first| verdicts.iter().all(|verdict| verdict == first))
                .unwrap_or(Verdict::Unknown),
        }
    }

    /// The tables that the action joins are judged as in any SQL.
    fn task_query(&self, query: &TaskQuery, run: &Run, outcome: &mut Outcome) {
        let script = &query.script;
        outcome.engines.insert(script.engine.name);
        let (scans, views) = match &query.analysis {
            Ok(analysis) => analysis,
            Err(error) => {
                if !query.is_generated(error.range.start) {
                    outcome.unreadable_file(
                        script.place(script.span(error.range.clone())),
                        "action's query",
                        &error.reason,
                    );
                }
                return;
            }
        };
        outcome.counts.queries += 1;
        let split: Vec<_> = run
            .preferences
            .blocks()
            .filter_map(|block| Some(query.trial(block).scan?.span))
            .collect();
        let is_partitioned = |scan: &&Scan| {
            scan.table
                .levels
                .iter()
                .any(|level| script.engine.planner.layouts.contains_key(&level.layout))
        };
        for scan in scans
            .iter()
            .filter(is_partitioned)
            .filter(|scan| self.goal == Goal::Explanation || !split.contains(&scan.span))
        {
            self.judge(
                scan,
                script,
                views,
                script.span(0..script.text().len()),
                &query.tokens,
                outcome,
            );
        }
    }
}

fn too_many_tasks(stage: &Stage) -> Option<Finding> {
    rules::too_many_tasks(
        &stage.runs,
        &stage.name.place,
        &format!("The stage `{}`", stage.name.value),
    )
}
