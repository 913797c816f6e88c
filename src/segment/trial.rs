//! What a database makes of one block's `var_name`.

use super::query::NO_TABLE;
use super::{Block, PLATFORM, TaskQuery};
use crate::catalog::{Key, Level, Udf};
use crate::engine::{Dialect, Layout};
use crate::plan::{Call, Expr, Function, Kind, Node, Traits};
use crate::prune::{Filter, Scan, Verdict};
use crate::source::Span;
use crate::syntax;
use crate::value::{Name, Type};

pub(crate) struct Trial<'q> {
    pub service: Service,
    pub scan: Option<&'q Scan>,
    pub column: Option<Name>,
    pub is_bare: bool,
    /// The statement that creates an index which would serve it.
    pub index: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    Served,
    /// Nothing is known that counts against it.
    Unknown,
    /// The column would be served, were it not inside the expression.
    Hidden(Verdict),
    NotIndexed,
    MatchesMidnight(Verdict),
    Invalid(String),
}

impl Trial<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        match self.service {
            Service::Served => Verdict::Pruned,
            Service::Hidden(verdict) | Service::MatchesMidnight(verdict) => verdict,
            Service::NotIndexed => Verdict::Full,
            Service::Unknown | Service::Invalid(_) => Verdict::Unknown,
        }
    }
}

impl TaskQuery {
    pub(crate) fn trial(&self, block: &Block) -> Trial<'_> {
        let unknown = Trial {
            service: Service::Unknown,
            scan: None,
            column: None,
            is_bare: false,
            index: None,
        };
        let Some(&(_, span)) = self.predicates.iter().find(|(role, _)| *role == block.role) else {
            return unknown;
        };
        match &self.analysis {
            Ok((scans, _)) => {
                scans.iter().find_map(|scan| self.trial_on(scan, span, block)).unwrap_or(unknown)
            }
            Err(error) if span.range().contains(&error.range.start) => {
                Trial { service: Service::Invalid(error.reason.clone()), ..unknown }
            }
            Err(_) => unknown,
        }
    }

    fn trial_on<'q>(&self, scan: &'q Scan, span: Span, block: &Block) -> Option<Trial<'q>> {
        let (engine, table) = (self.script.engine, &scan.table);
        let is_own = |filter: &&Filter| {
            span.contains(filter.condition.span) && filter.condition.carried.is_none()
        };
        let subject = scan.filters.iter().find(is_own)?.condition.expr.args.first()?;
        let column = subject
            .find(Traits::COLUMN, &mut |node| node.as_column().is_some())?
            .as_column()?
            .name
            .clone();
        let judged = |levels, expression| {
            scan.judged_by(levels, expression)
                .filters
                .iter()
                .find(is_own)
                .map_or(Verdict::Full, Filter::verdict)
        };
        // Where the indexes are not known, the column is taken to have whatever this engine offers.
        let is_offered = |layout: &Layout| engine.planner.layouts.contains_key(layout);
        let usual = [Layout::Index, Layout::SortKey, Layout::Time, Layout::Directory]
            .into_iter()
            .find(is_offered);
        let is_presumed = table.is_unknown() || engine.indexes_every_column;
        let presumed =
            usual.filter(|_| is_presumed).map(|layout| Level::on(layout, column.clone()));
        let levels: Vec<_> =
            table.levels.iter().chain(&table.indexes).cloned().chain(presumed).collect();
        let leads =
            levels.iter().any(|level| *level.column() == column && is_offered(&level.layout));
        let (verdict, is_bare) = (judged(levels, None), subject.as_column().is_some());
        let service = match self.invalidity(subject, span, block) {
            Some(reason) => Service::Invalid(reason),
            None if block.is_by_date()
                && is_bare
                && table.type_of(&column).is_some_and(Type::has_time_of_day) =>
            {
                Service::MatchesMidnight(verdict)
            }
            None if table.is_unknown() && is_bare => Service::Unknown,
            None if verdict == Verdict::Pruned => Service::Served,
            None if leads && !is_bare => Service::Hidden(verdict),
            None if verdict == Verdict::Full && !is_presumed => Service::NotIndexed,
            None => Service::Unknown,
        };
        let text = self.unqualified(subject);
        let key = Key { column: column.clone(), expression: (!is_bare).then(|| text.clone()) };
        // The date of a zoned timestamp depends on the session, so it cannot be indexed.
        let is_indexable = is_bare || table.type_of(&column) != Some(Type::Timestamp);
        let would_serve = judged(
            vec![Level::over(Layout::Index, vec![key])],
            Some((text.clone(), subject.clone())),
        ) == Verdict::Pruned;
        let template =
            if is_bare { &engine.spelling.index } else { &engine.spelling.expression_index };
        let index = template.as_ref().filter(|_| is_indexable && would_serve).map(|template| {
            let target = table.display_name().replace(NO_TABLE, "<table>");
            let name = format!(
                "{}_{column}_{}",
                target.rsplit('.').next().unwrap_or_default(),
                if is_bare { "idx" } else { "expr_idx" }
            );
            template.replace("{name}", &name).replace("{table}", &target).replace("{}", &text)
        });
        Some(Trial { service, scan: Some(scan), column: Some(column), is_bare, index })
    }

    /// An index's expression names columns with no alias before them.
    fn unqualified(&self, subject: &Node) -> String {
        let sql = self.script.text();
        if let Some(column) = subject.as_column() {
            return column.name.to_string();
        }
        let range = Some(subject.span.range())
            .filter(|_| subject.span.script == self.script.id)
            .unwrap_or_default();
        let (mut text, mut done) = (String::new(), range.start);
        for pair in self.tokens.windows(2).filter(|pair| {
            pair[1].kind == syntax::Kind::Dot && range.contains(&(pair[0].start as usize))
        }) {
            text.push_str(&sql[done..pair[0].start as usize]);
            done = pair[1].end as usize;
        }
        text + &sql[done..range.end]
    }

    fn invalidity(&self, subject: &Node, span: Span, block: &Block) -> Option<String> {
        let engine = self.script.engine;
        if !engine.expressions_in_where && subject.as_column().is_none() {
            return Some("its WHERE takes only bare columns".into());
        }
        let has_double_colon = self.tokens.iter().any(|token| {
            span.range().contains(&(token.start as usize)) && token.text(self.script.text()) == "::"
        });
        if has_double_colon && engine.dialect != Dialect::Postgres {
            return Some("it has no `::` cast".into());
        }
        let is_foreign = &mut |node: &Expr| match &node.kind {
            Kind::Call(Call { name, function: Function::User(Udf::Undeclared) }) => {
                PLATFORM.engines().any(|other| other.builtin(name).is_some())
            }
            Kind::Call(call) => {
                block.is_by_date()
                    && node.args.len() == 1
                    && engine.not_on_dates.iter().any(|name| name == call.name)
            }
            _ => false,
        };
        let Kind::Call(call) = &subject.find(Traits::COLUMN, is_foreign)?.kind else { return None };
        Some(format!("it has no `{}()` that takes this argument", call.name.to_uppercase()))
    }
}
