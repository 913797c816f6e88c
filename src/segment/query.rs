//! Generates the query of a run's first task, and sends it through the analysis that all SQL takes.

use super::{Address, Role, Run};
use crate::catalog::{Catalog, Relation, Session};
use crate::engine::Engine;
use crate::plan::{self, Environment, Views};
use crate::prune::{self, Scan, Setup};
use crate::source::{Mapped, Place, Script, Span};
use crate::syntax::{self, Cursor, SyntaxError, Token};
use crate::value::name;
use std::sync::Arc;

/// Stands for the table of a bare block.
pub(super) const NO_TABLE: &str = "${source}";

pub(crate) struct TaskQuery {
    pub script: Script,
    pub tokens: Vec<Token>,
    /// Where the condition of each block is in the SQL.
    pub(super) predicates: Vec<(Role, Span)>,
    /// The scans, and the scripts of the views that they are in.
    pub analysis: Result<(Vec<Scan>, Vec<Arc<Script>>), SyntaxError>,
}

fn table(address: &Address) -> String {
    let is_word = address.table.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
    let name = if is_word {
        address.table.clone()
    } else {
        format!("`{}`", address.table.replace('`', ""))
    };
    address.alias.as_ref().map_or(name.clone(), |alias| format!("{name} {alias}"))
}

/// The address's database need not be the schema in the DDL.
pub(crate) fn session<'c>(
    catalog: &'c Catalog,
    address: Option<&Address>,
    engine: &'static Engine,
) -> Session<'c> {
    let mut session =
        Session::new(catalog, address.and_then(|address| address.database.as_deref()).map(name));
    session.spans_engines = true;
    if address.is_some_and(|address| {
        matches!(session.relation(&[name(&address.table)], engine), Relation::Unknown)
    }) {
        session.database = None;
    }
    session
}

impl TaskQuery {
    /// `None` if no block puts a condition in it.
    pub(crate) fn new(
        run: &Run,
        engine: &'static Engine,
        catalog: &Catalog,
        views: &Views,
    ) -> Option<Self> {
        let first = run.preferences.blocks().find_map(|block| block.var_name.as_ref())?;
        let (action, file) =
            run.action.map_or((None, &first.place.file), |(action, file)| (Some(action), file));
        let source = action.and_then(|action| action.source.as_ref());
        let mut sql = Mapped::default();
        // The query is mapped to the action's file, and a block may come from a workflow's.
        let origin =
            |place: &Place| if Arc::ptr_eq(&place.file, file) { place.range.clone() } else { 0..0 };
        sql.generate(
            &format!("SELECT * FROM {}", source.map_or(NO_TABLE.into(), table)),
            origin(source.map_or(&first.place, |source| &source.place)),
        );
        for join in action.iter().flat_map(|action| &action.joins) {
            sql.generate(
                &format!(" {} JOIN {}", join.kind, table(&join.table)),
                origin(&join.table.place),
            );
            join.condition
                .iter()
                .for_each(|on| sql.generate(&format!(" ON {}", on.value), origin(&on.place)));
        }
        let mut connective = " WHERE ";
        if let Some(condition) = action.and_then(|action| action.condition.as_ref()) {
            sql.generate(&format!("{connective}({})", condition.value), origin(&condition.place));
            connective = " AND ";
        }
        let mut predicates = Vec::new();
        for (block, var_name) in
            run.preferences.blocks().filter_map(|block| Some((block, block.var_name.as_ref()?)))
        {
            let values: Vec<_> = run
                .first_values(block)
                .iter()
                .map(|value| format!("'{}'", value.replace('\'', "''").replace('\\', "\\\\")))
                .collect();
            let test = if let [only] = &values[..] {
                format!("= {only}")
            } else {
                format!("IN ({})", values.join(", "))
            };
            let start = sql.text.len() + connective.len();
            sql.generate(
                &format!("{connective}{} {test}", var_name.value),
                origin(&var_name.place),
            );
            predicates.push((block.role, start..sql.text.len()));
            connective = " AND ";
        }
        let script = Script::new(file, Some(sql), engine);
        let tokens = syntax::lex(script.text(), engine.dialect).tokens;
        let environment = Environment::new(session(catalog, source, engine), views, &[]);
        let setup = Setup { engine, switches: &[], assumed_keys: &[], wants_every_table: true };
        let planned = plan::plan(Cursor::new(script.text(), &tokens), &script, &environment);
        let analysis = planned.map(|query| prune::scans(&query, setup, false).unwrap_or_default());
        let predicates =
            predicates.into_iter().map(|(role, range)| (role, script.span(range))).collect();
        Some(Self { script, tokens, predicates, analysis })
    }

    /// Whether a place in the SQL is in the condition of some block.
    pub(crate) fn is_generated(&self, offset: usize) -> bool {
        self.predicates.iter().any(|(_, span)| span.range().contains(&offset))
    }
}
