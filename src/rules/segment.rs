//! The `segment-*` rules.

use super::{Finding, plural};
use crate::catalog::Table;
use crate::engine::{Dialect, Engine};
use crate::prune::Verdict;
use crate::segment::{
    Action, Block, Fit, Located, PLATFORM, Problem, Role, Run, Service, Source, TaskQuery, Trial,
};
use crate::source::Place;
use crate::syntax::{self, Kind};
use crate::value::{Type, name};

/// A run, with what the project knows of its two ends.
pub(crate) struct Setting<'a> {
    pub run: &'a Run<'a>,
    /// `None` where the config gives no type for the source's database.
    pub declared_source: Option<Source>,
    /// One, or one for each database of the platform where the engine is not known.
    pub queries: &'a [TaskQuery],
    pub destination: Option<&'a Table>,
    /// Each database that has a number of CPUs, with that number.
    pub cpus: Vec<(&'a str, u64)>,
}

pub(crate) fn invalid(problem: &Problem) -> Finding {
    Finding::new(
        "segment-invalid",
        problem.place.clone(),
        problem.message.clone(),
        "here",
        problem.help.clone(),
    )
}

pub(crate) fn too_many_tasks(runs: &[Run], place: &Place, what: &str) -> Option<Finding> {
    let (tasks, chunk_size) = Run::excess(runs)?;
    let message = format!(
        "{what} makes {}, and the platform advises at most {}",
        plural(tasks, "task"),
        PLATFORM.max_tasks
    );
    let help = chunk_size.map_or("Split the stage in several.".into(), |size| {
        format!("Let each task take more values: \"chunksize\": {size}")
    });
    let mut finding =
        Finding::new("segment-too-many-tasks", place.clone(), message, plural(tasks, "task"), help);
    let sizes = runs.iter().filter_map(|run| {
        Some((run.preferences.segmentation.as_ref()?.chunk_place.clone()?, run.tasks()?))
    });
    finding.related = sizes
        .filter(|(own, _)| own.range != place.range)
        .take(3)
        .map(|(own, tasks)| (own, format!("gives {}", plural(tasks, "task"))))
        .collect();
    Some(finding)
}

pub(crate) fn check(setting: &Setting) -> Vec<Finding> {
    let mut findings = Vec::from_iter(too_many_workers(setting));
    let mut is_served = false;
    for block in setting.run.preferences.blocks() {
        if let Some(finding) = unsupported(setting, block) {
            findings.push(finding);
            continue;
        }
        let Some(var_name) = &block.var_name else { continue };
        let trials: Vec<_> =
            setting.queries.iter().map(|query| (query.script.engine, query.trial(block))).collect();
        let fault = match &trials[..] {
            [(engine, trial)] => on_one(engine, trial, block, var_name),
            _ => on_all(&trials, block, var_name),
        };
        // Once each task reads only its own rows, a perimeter costs nothing more.
        let is_about_cost = |finding: &Finding| {
            matches!(finding.rule.name, "segment-not-pruneable" | "segment-key-not-indexed")
        };
        let has_fault = fault.is_some();
        findings.extend(fault.filter(|finding| !(is_served && is_about_cost(finding))));
        is_served = !has_fault;
        let column = trials.iter().find_map(|(_, trial)| trial.column.as_deref());
        findings.extend(column.and_then(|column| overwrites(setting, block, var_name, column)));
    }
    findings
}

fn action<'a>(setting: &Setting<'a>) -> Option<&'a Action> {
    setting.run.action.map(|(action, _)| action)
}

fn unsupported(setting: &Setting, block: &Block) -> Option<Finding> {
    let (types, kind) =
        (PLATFORM.types(block.role), action(setting).and_then(|action| action.kind.as_deref()));
    let takes_action = |fit: &Fit| kind.is_none_or(|kind| fit.takes_action(kind));
    let takes_source =
        |fit: &Fit| setting.declared_source.is_none_or(|source| fit.takes_source(source));
    let fit = types.get(&block.kind.value)?;
    let other = match setting.declared_source.filter(|_| !takes_source(fit)) {
        _ if !takes_action(fit) => format!("the action `{}`", kind?),
        Some(Source::Database(engine)) => format!("a {} source", engine.title),
        Some(Source::Service(service)) => format!("a source of type `{service}`"),
        None => return None,
    };
    let fitting: Vec<_> = types
        .iter()
        .filter(|(_, fit)| takes_action(fit) && takes_source(fit))
        .map(|(name, _)| name.as_str())
        .collect();
    let help = if fitting.is_empty() {
        format!("No type of {} does. Turn it off.", block.role.name())
    } else {
        format!("These do: {}.", fitting.join(", "))
    };
    let message =
        format!("The {} type `{}` does not go with {other}", block.role.name(), block.kind.value);
    Some(Finding::new(
        "segment-unsupported",
        block.kind.place.clone(),
        message,
        "not supported here",
        help,
    ))
}

fn too_many_workers(setting: &Setting) -> Option<Finding> {
    let preferences = &setting.run.preferences;
    let workers = preferences.workers.as_ref().filter(|_| preferences.segmentation.is_some())?;
    let (database, cpus) = setting
        .cpus
        .iter()
        .min_by_key(|(_, cpus)| cpus)
        .filter(|(_, cpus)| workers.value > *cpus)?;
    let message = format!(
        "{} query `{database}` at once, and it has {}",
        plural(workers.value, "worker"),
        plural(*cpus, "CPU")
    );
    let help = format!("The platform advises one CPU for each worker: \"instances\": {cpus}");
    Some(Finding::new(
        "segment-too-many-workers",
        workers.place.clone(),
        message,
        "more than the database can serve",
        help,
    ))
}

fn on_one(
    engine: &Engine,
    trial: &Trial,
    block: &Block,
    var_name: &Located<String>,
) -> Option<Finding> {
    let (title, expression) = (&engine.title, &var_name.value);
    let column = trial.column.as_deref().unwrap_or("<column>");
    let known = trial.scan.map(|scan| &scan.table).filter(|table| !table.is_unknown());
    let table = known.map_or("the table".into(), |table| format!("`{}`", table.display_name()));
    let reader = if block.role == Role::Segmentation { "every task" } else { "the action" };
    let date_of = engine.spelling.date_of.as_ref().map(|template| template.replace("{}", column));
    let is_unsure = known.is_none() || matches!(trial.service, Service::Hidden(Verdict::Unknown));
    let (rule, message, label, help) = match &trial.service {
        Service::Served | Service::Unknown => return None,
        Service::Invalid(reason) => (
            "segment-incompatible-expression",
            format!("`{expression}` is not valid on {title}: {reason}"),
            "pasted into each task's WHERE".to_owned(),
            date_of.filter(|_| block.is_by_date()).map_or("Split on a plain column.".into(), |own| format!("Split on a date column. Failing that, {title} writes the date of a timestamp as {own}.")),
        ),
        Service::MatchesMidnight(_) => (
            "segment-misses-rows",
            format!("`{column}` has a time of day, so comparing it with a day finds only the rows at midnight"),
            "all other rows are silently skipped".to_owned(),
            date_of.map_or("Split on a date column.".into(), |own| format!("Split on a date column, or on {own} with an index or partition key that serves it.")),
        ),
        Service::Hidden(_) => (
            "segment-not-pruneable",
            format!("`{expression}` hides `{column}` from {title}, so {reader} {} all of {table}", if is_unsure { "may read" } else { "reads" }),
            format!("no index or partition key on `{column}` serves this"),
            remedies(trial, block),
        ),
        Service::NotIndexed => (
            "segment-key-not-indexed",
            format!("`{column}` is not a partition key of {table} and leads no index, so {reader} reads all of it"),
            "only a full scan finds these rows".to_owned(),
            remedies(trial, block),
        ),
    };
    let mut finding =
        Finding::new(rule, var_name.place.clone(), message, label, help).softened_if(is_unsure);
    finding.table = known.map(|table| table.display_name());
    Some(finding)
}

fn remedies(trial: &Trial, block: &Block) -> String {
    let date_column = trial.scan.filter(|_| block.is_by_date()).and_then(|scan| {
        let table = &scan.table;
        let mut leading = table
            .levels
            .iter()
            .chain(&table.indexes)
            .filter(|level| level.keys[0].expression.is_none())
            .map(|level| level.column());
        let is_day = |column: &str| {
            table.type_of(column) == Some(Type::Date)
                || table.is_key(column)
                    && table.type_of(column).is_none_or(|kind| kind == Type::Text)
        };
        leading.find(|column| is_day(column) && Some(*column) != trial.column.as_ref())
    });
    let column = match date_column {
        Some(column) => format!("Split on `{column}`, if it holds the same day."),
        None if block.is_by_date() => {
            "Split on a date column that is indexed or is the partition key.".into()
        }
        None => "Split on a column that is indexed or is the partition key.".into(),
    };
    let index = trial
        .index
        .as_ref()
        .map(|index| format!("Or create the index that the tasks need:\n{index}"));
    let chunk = (block.role == Role::Segmentation)
        .then(|| "A larger `chunksize` makes fewer scans.".to_owned());
    let warning = (block.is_by_date() && !trial.is_bare).then(|| {
        "Do not just unwrap the column: a timestamp equals a day only at midnight.".to_owned()
    });
    [Some(column), index, chunk, warning].into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// With no engine set, the job may run on any of the platform's databases.
fn on_all(
    trials: &[(&Engine, Trial)],
    block: &Block,
    var_name: &Located<String>,
) -> Option<Finding> {
    if trials.iter().any(|(_, trial)| trial.is_bare) {
        let mut judged = trials.iter().filter(|(engine, _)| !engine.indexes_every_column);
        let (engine, trial) = judged
            .clone()
            .find(|(_, trial)| trial.service == Service::Served)
            .or_else(|| judged.next())?;
        return on_one(engine, trial, block, var_name);
    }
    let titles = |fails: fn(&Service) -> bool| {
        trials
            .iter()
            .filter(|(_, trial)| fails(&trial.service))
            .map(|(engine, _)| engine.title.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let failures = [
        (
            "makes each task read the whole table on",
            titles(|service| matches!(service, Service::Hidden(_) | Service::NotIndexed)),
        ),
        ("is not valid on", titles(|service| matches!(service, Service::Invalid(_)))),
    ];
    let failures: Vec<_> = failures
        .iter()
        .filter(|(_, titles)| !titles.is_empty())
        .map(|(fault, titles)| format!("{fault} {titles}"))
        .collect();
    let (_, trial) = trials.first().filter(|_| !failures.is_empty())?;
    let message = format!("`{}` {}", var_name.value, failures.join("; it "));
    let help = format!(
        "{}\nFor an exact verdict, set `engine` or `segments.databases.<name>.type` in prunelint.toml.",
        remedies(trial, block)
    );
    Some(
        Finding::new(
            "segment-not-pruneable",
            var_name.place.clone(),
            message,
            "depends on the database",
            help,
        )
        .softened_if(true),
    )
}

/// SQL with no blanks, letter case, quotes or qualifiers, so that two spellings can be compared.
fn plain(sql: &str) -> String {
    let tokens = syntax::lex(sql, Dialect::Postgres).tokens;
    let is_dot = |at: usize| tokens.get(at).is_some_and(|token| token.kind == Kind::Dot);
    let kept = tokens.iter().enumerate().filter(|(at, _)| !is_dot(*at) && !is_dot(at + 1));
    kept.map(|(_, token)| name(token.content(sql))).collect()
}

fn overwrites(
    setting: &Setting,
    block: &Block,
    var_name: &Located<String>,
    column: &str,
) -> Option<Finding> {
    let action = action(setting).filter(|_| block.role == Role::Segmentation)?;
    let kind = action.kind.as_ref().filter(|kind| PLATFORM.grouping_actions.contains(kind))?;
    let declared =
        setting.destination.map(|table| &table.primary_key).filter(|key| !key.is_empty());
    // The GROUP BY list follows the primary key, so it stands in where the DDL is missing.
    let key: Vec<_> = declared.map_or_else(
        || action.group_by.iter().map(|key| plain(key)).collect(),
        |key| key.iter().map(ToString::to_string).collect(),
    );
    let is_split_on =
        |sql: &str| [plain(&var_name.value).as_str(), column].contains(&plain(sql).as_str());
    let filled_from = |part: &String| {
        action
            .columns
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(part))
            .map(|(_, sql)| sql.clone())
    };
    let is_in_key = key
        .iter()
        .any(|part| is_split_on(part) || filled_from(part).is_some_and(|sql| is_split_on(&sql)))
        || action.group_by.iter().any(|part| part.contains('(') && is_split_on(part));
    if key.is_empty() || is_in_key {
        return None;
    }
    let destination = action
        .destination
        .as_ref()
        .map_or("the destination".into(), |address| format!("`{}`", address.table));
    let message = format!(
        "This {kind} is split on `{column}`, which is not in the primary key of {destination}, so its tasks overwrite each other's results"
    );
    let help =
        format!("Split on a column of that key (`{}`), or add `{column}` to it.", key.join("`, `"));
    let mut finding = Finding::new(
        "segment-overwrites-results",
        var_name.place.clone(),
        message,
        "one group can span several tasks",
        help,
    )
    .softened_if(declared.is_none());
    finding.table = setting.destination.map(Table::display_name);
    Some(finding)
}
