//! Lints the statements of a SQL file, template or shell script, in order.

use super::Linter;
use super::outcome::{Doubt, Outcome};
use super::suppress::Suppressions;
use crate::analysis::{Assumptions, Subject, analyse};
use crate::catalog::{Head, Object, Relation, Session};
use crate::engine::Switch;
use crate::plan::{self, Environment, Input, Origin, Query};
use crate::rules::Severity;
use crate::source::{File, Script};
use crate::syntax::{self, Cursor, Statement, SyntaxError, Token, TokenKind, Verb, Write};
use crate::value::{Name, name};
use std::sync::Arc;

impl Linter<'_> {
    /// `comment` opens a comment of the file's own language.
    pub(super) fn scripts(
        &self,
        file: &Arc<File>,
        scripts: Vec<Script>,
        comment: Option<&str>,
        outcome: &mut Outcome,
    ) {
        let mut suppressions = Suppressions::new(file, comment);
        let assumed: Vec<_> =
            scripts.iter().map(|script| self.around.config.assumed_keys(script.engine)).collect();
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
            if !self.around.settings.is_engine_known
                && std::ptr::eq(script.engine, self.around.settings.engine)
            {
                outcome.counts.assumed_engine += outcome.counts.queries - queries_before;
            }
        }
        outcome.counts.known_references = environment.known_reads.get() as u64;
        outcome.counts.unknown_references = environment.unknown_reads.get() as u64;
        outcome
            .unknown_tables
            .extend(environment.unknown_tables.take().into_iter().map(|name| name.join(".")));
        suppressions.apply(&mut outcome.findings, self.around.settings);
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
                match plan::plan(*query, self.script, self.environment) {
                    Ok(planned) => {
                        self.outcome.counts.queries += 1;
                        self.environment
                            .define_table(name.clone(), Input::Query(Arc::new(planned), origin));
                    }
                    Err(error) => self.unreadable(*query, error),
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

    fn query(&mut self, statement: Cursor, definition: Option<Write>) {
        let switches: Vec<_> = self.settings.iter().map(|(_, switch)| *switch).collect();
        let subject = Subject { script: self.script, tokens: self.tokens, statement, definition };
        let assumptions = Assumptions { switches: &switches, ..self.linter.assumptions() };
        let analyses = match analyse(subject, self.environment, assumptions) {
            Ok(analyses) => analyses,
            Err(error) => return self.unreadable(statement, error),
        };
        self.outcome.counts.queries += 1;
        for analysis in &analyses {
            analysis.records().for_each(|record| self.linter.keep(&record, self.outcome));
            if self.linter.lists_doubts {
                self.doubt_unknown_tables(&analysis.query, statement);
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
            let follows_dot = at > 0 && statement.tokens[at - 1].kind == TokenKind::Dot;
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
