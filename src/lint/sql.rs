//! Lints the statements of a SQL file, template or shell script, in order.

use super::suppress::Suppressions;
use super::{Doubt, Linter, Outcome};
use crate::catalog::{Head, Object, Relation, Session};
use crate::engine::Switch;
use crate::plan::{self, Environment, Input, Op, Origin, Query};
use crate::prune::{self, Cause, Scan, Setup};
use crate::rules::Severity;
use crate::source::dbt::Run;
use crate::source::{self, File, Place, Script};
use crate::syntax::{self, Branch, Cursor, Kind, Statement, SyntaxError, Token, Verb, Write};
use crate::value::{Name, name};
use compact_str::format_compact;
use std::sync::Arc;

impl Linter<'_> {
    pub(super) fn sql(&self, file: &Arc<File>, outcome: &mut Outcome) {
        outcome.counts.files = 1;
        if let Some(at) = memchr::memchr(0, file.text.as_bytes()) {
            let finding = outcome.unreadable_file(
                Place::new(file, at..at),
                "file",
                "it holds NUL bytes, so it is binary or in another encoding",
            );
            finding.help =
                "If it is UTF-16 with no byte order mark, set `encoding = \"utf-16le\"`.".into();
            return;
        }
        let mut suppressions = Suppressions::new(file);
        let scripts = source::scripts(file, &self.sources).unwrap_or_else(|failure| {
            outcome.unreadable_file(Place::new(file, failure.range), "file", &failure.reason);
            Vec::new()
        });
        let assumed: Vec<_> =
            scripts.iter().map(|script| self.config.assumed_keys(script.engine)).collect();
        let mut environment = Environment::new(Session::new(self.catalog, None), self.views, &[]);
        for (script, assumed) in scripts.into_iter().map(Arc::new).zip(&assumed) {
            (environment.assumed_keys, environment.session.database) = (assumed, None);
            let lexed = syntax::lex(script.text(), script.engine.dialect);
            let statements: Vec<_> = syntax::split(script.text(), &lexed.tokens).collect();
            let queries_before = outcome.counts.queries;
            let mut pass = Pass {
                linter: self,
                script: &script,
                tokens: &lexed.tokens,
                environment: &mut environment,
                settings: Vec::new(),
                outcome,
            };
            statements
                .iter()
                .flat_map(|statement| Statement::read(*statement))
                .for_each(|statement| pass.statement(&statement));
            suppressions.read(&script, &lexed, &statements);
            outcome
                .engines
                .extend((outcome.counts.queries > queries_before).then_some(script.engine.name));
            if !self.settings.is_engine_known && std::ptr::eq(script.engine, self.settings.engine) {
                outcome.counts.assumed_engine += outcome.counts.queries - queries_before;
            }
            let missing = script.model.iter().flat_map(|model| &model.missing_packages);
            outcome.notes.extend(missing.map(|package| format!("The dbt package `{package}` is not installed, so what its macros give is unknown.")));
        }
        outcome.counts.known_references = environment.known_reads.get() as u64;
        outcome.counts.unknown_references = environment.unknown_reads.get() as u64;
        outcome
            .unknown_tables
            .extend(environment.unknown_tables.take().into_iter().map(|name| name.join(".")));
        suppressions.apply(&mut outcome.findings, self.settings);
    }
}

/// One script, part of the way through.
struct Pass<'p, 'l, 'e> {
    linter: &'p Linter<'l>,
    script: &'p Arc<Script>,
    tokens: &'p [Token],
    environment: &'p mut Environment<'e>,
    /// The switches that are on, each by the name of its setting.
    settings: Vec<(String, Switch)>,
    outcome: &'p mut Outcome,
}

impl Pass<'_, '_, '_> {
    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Query(query) => self.query(*query, None),
            Statement::Definition { head, query: Some(query) } => {
                let write = Head::read(*head).map(|head| {
                    let is_view = head.object == Object::View;
                    let verb = if is_view { Verb::CreateView } else { Verb::CreateTable };
                    Write { verb, target: head.written }
                });
                self.query(*query, write);
            }
            Statement::TableVariable { name, query, is_cached } => {
                let origin = if *is_cached {
                    Origin::Materialized(self.script.span(query.tokens[0].range()))
                } else {
                    Origin::Derived
                };
                if let Some(planned) =
                    self.plan(*query, &syntax::branches(*query)).and_then(|mut plans| plans.pop())
                {
                    self.environment
                        .define_table(name.clone(), Input::Query(Arc::new(planned), origin));
                }
            }
            Statement::Variables { names, queries } => {
                queries.iter().for_each(|query| self.query(*query, None));
                self.environment.variables.extend(names.iter().cloned());
            }
            Statement::Setting { name, value } => {
                self.settings.retain(|(own, _)| own != name);
                let switch = self.script.engine.planner.switches.get(&format!("{name}={value}"));
                self.settings.extend(switch.map(|switch| (name.clone(), *switch)));
            }
            Statement::Unrecognised(text) => self.unrecognised(*text),
            Statement::Definition { query: None, .. }
            | Statement::Values(_)
            | Statement::Use(_)
            | Statement::Inert => {}
        }
        self.environment.session.learn(statement, self.script);
    }

    fn plan(&mut self, statement: Cursor, branches: &[Branch]) -> Option<Vec<Query>> {
        let plans = branches.iter().map(|branch| {
            plan::plan(Cursor::new(statement.sql, &branch.tokens), self.script, self.environment)
        });
        // A quote may be left open in an INSERT's header, which no branch holds.
        match syntax::check_limits(statement).and_then(|()| plans.collect()) {
            Ok(plans) => {
                self.outcome.counts.queries += 1;
                Some(plans)
            }
            Err(error) => {
                self.unreadable(statement, error);
                None
            }
        }
    }

    /// `outer` is the definition that the query is part of.
    fn query(&mut self, statement: Cursor, outer: Option<Write>) {
        let is_view = outer.is_some_and(|write| write.verb == Verb::CreateView)
            || self.script.model.as_ref().is_some_and(|model| model.run() == Run::View);
        let branches = syntax::branches(statement);
        let switches: Vec<_> = self.settings.iter().map(|(_, switch)| *switch).collect();
        let plans = self.plan(statement, &branches).unwrap_or_default();
        for (query, branch) in plans.iter().zip(&branches) {
            if self.linter.lists_doubts {
                self.doubt_unknown_tables(query, statement);
            }
            let before = self.outcome.findings.len();
            let setup = Setup {
                engine: self.script.engine,
                switches: &switches,
                assumed_keys: self.environment.assumed_keys,
                wants_every_table: false,
            };
            let Ok((scans, views)) = prune::scans(query, setup, is_view) else {
                self.outcome.counts.queries -= 1;
                let reason = "its CTEs and views are used in too many different ways".into();
                return self.unreadable(
                    statement,
                    SyntaxError { range: statement.tokens[0].range(), reason, is_severe: true },
                );
            };
            // A view that only passes the key out is judged through its readers.
            let is_listed = |scan: &&Scan| {
                !scan.passes_key_out
                    || scan.key_filters().any(|filter| {
                        let expr = &filter.condition.expr;
                        scan.owns(expr) && matches!(expr.op(), Some(Op::Eq | Op::In))
                            || filter.effect.cause != Some(Cause::NonConstant)
                    })
            };
            for scan in scans.iter().filter(is_listed) {
                self.linter.judge(
                    scan,
                    self.script,
                    &views,
                    self.script.span(statement.range()),
                    self.tokens,
                    self.outcome,
                );
            }
            for finding in &mut self.outcome.findings[before..] {
                finding.statement = Some(describe(outer.unwrap_or(branch.write), self.script));
            }
        }
    }

    fn doubt(&mut self, statement: Cursor, table: Option<Name>) {
        let place = self.script.place(self.script.span(statement.range()));
        self.outcome.doubts.push(Doubt { place, table });
    }

    fn doubt_unknown_tables(&mut self, query: &Query, statement: Cursor) {
        for table in query.unknown_tables() {
            // A view that cannot be read may hide any table.
            let relation = self.environment.session.relation(&table.name, self.script.engine);
            let is_view = matches!(relation, Relation::View(_));
            self.doubt(statement, if is_view { None } else { table.name.last().cloned() });
        }
    }

    /// Notes and other engines' commands are passed over, but a mistyped query is not.
    fn unrecognised(&mut self, text: Cursor) {
        if text
            .after("from")
            .and_then(|mut rest| rest.name())
            .is_some_and(|table| self.is_partitioned(&table))
        {
            let first = text.tokens[0];
            let error = SyntaxError {
                range: first.range(),
                reason: format!("no statement starts with `{}`", first.text(text.sql)),
                is_severe: false,
            };
            self.unreadable(text, syntax::check_limits(text).err().unwrap_or(error));
        }
    }

    fn is_partitioned(&self, table: &[Name]) -> bool {
        match self.environment.session.relation(table, self.script.engine) {
            Relation::Table(table) => !table.levels.is_empty(),
            relation => matches!(relation, Relation::View(_)),
        }
    }

    fn unreadable(&mut self, statement: Cursor, error: SyntaxError) {
        let names_partitions = |at: usize| {
            let token = statement.tokens[at];
            let follows_dot = at > 0 && statement.tokens[at - 1].kind == Kind::Dot;
            token.is_name()
                && (self.environment.assumed_keys.contains(&name(token.content(statement.sql)))
                    || !follows_dot
                        && statement
                            .skip(at)
                            .name()
                            .is_some_and(|table| self.is_partitioned(&table)))
        };
        let matters = error.is_severe || (0..statement.tokens.len()).any(names_partitions);
        self.doubt(statement, None);
        let span = self.script.span(error.range);
        let finding = self.outcome.unreadable(self.script.place(span), "statement", &error.reason);
        finding.span = Some(span);
        if !error.is_severe {
            finding.help = format!(
                "It was read as {} SQL. If it is meant for another engine, set `engine` or add to `[[overrides]]`.",
                self.script.engine.title
            );
        }
        if !matters {
            (finding.severity, finding.is_softened) = (Severity::Warning, true);
        }
    }
}

/// Such as `insert totals`. The name is as the file has it, so that a variable's value has no part.
fn describe(write: Write, script: &Script) -> Name {
    let last_part = write.target.positions().filter(|here| here.kind() == Some(Kind::Dot)).last();
    let bare = last_part.map_or(write.target, |dot| dot.skip(1));
    if bare.is_empty() {
        return write.verb.name().into();
    }
    let place = script.place(script.span(bare.range()));
    let written = if script.model.is_some() { bare.text() } else { place.text() };
    let table = syntax::split_name(written.trim_matches(['`', '"', '[', ']'])).last();
    format_compact!("{} {}", write.verb.name(), table.unwrap_or_default())
}
