//! Decides what one condition, having reached a table, does for its keys.

use super::implied::may_split;
use super::{Bindings, Verdict};
use crate::catalog::{Key, Level, Table, Udf};
use crate::engine::{Matching, Planner, Runtime, Support, Switch};
use crate::plan::{Expr, Function, Kind, Node, Op, Query, SourceId, SubqueryForm, Traits};
use crate::value::{Builtin, Name, Type};

#[derive(Clone, Debug)]
pub(crate) struct Effect {
    pub verdict: Verdict,
    /// `None` for a condition that prunes plainly, or that does not name the key.
    pub cause: Option<Cause>,
    /// The test that decided it.
    pub test: Option<Node>,
    /// The part of the condition that is to blame.
    pub culprit: Option<Node>,
}

/// From the most to the least telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Placeholder,
    Udf,
    Volatile,
    Conversion,
    Wrapped,
    /// The operator does not go with the layout, as a range does not with a hash.
    Operator,
    UnderOr,
    NonConstant,
    /// It names a key that helps only together with another.
    LaterKey,
    Ineffective,
    /// The engine finds the values first, without fail.
    Deferred,
}

impl Effect {
    pub(super) const NONE: Self =
        Self { verdict: Verdict::Full, cause: None, test: None, culprit: None };

    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.verdict, self.cause.is_none() == (self.verdict != Verdict::Pruned), self.cause)
    }

    pub(crate) fn names_key(&self) -> bool {
        self.test.is_some()
    }
}

pub(super) fn verdict(support: Support) -> Verdict {
    match support {
        Support::Yes => Verdict::Pruned,
        Support::No => Verdict::Full,
        Support::Unknown => Verdict::Unknown,
    }
}

/// In `@day IS NULL OR ds = @day` the first branch is settled before anything is read.
fn is_switch(branch: &Expr) -> bool {
    branch.is_constant()
        && branch.has(Traits::PARAMETER)
        && !branch.has(Traits::PASTED | Traits::VOLATILE)
}

/// So is the branch of `if(@day IS NULL, a, b)`.
pub(super) fn is_choice(expr: &Expr) -> bool {
    matches!(&expr.kind, Kind::Call(call) if call.name == "if")
        && expr.args.len() == 3
        && is_switch(&expr.args[0])
}

/// A script's own variables have no sigil, and cannot hold SQL.
fn is_placeholder(expr: &Expr) -> bool {
    matches!(&expr.kind, Kind::Parameter(name) if !name.starts_with(char::is_alphabetic))
}

/// One key, or all the keys that the engine evaluates together.
pub(super) struct Judge<'a> {
    pub planner: &'a Planner,
    pub switches: &'a [Switch],
    pub table: &'a Table,
    pub source: SourceId,
    pub level: &'a Level,
    pub matching: &'a Matching,
    pub keys: Vec<&'a Key>,
    pub expressions: &'a [(String, Node)],
}

impl Judge<'_> {
    fn is_key_column(&self, expr: &Expr) -> bool {
        expr.as_column().is_some_and(|column| {
            column.source == self.source && self.keys.iter().any(|key| key.column == column.name)
        })
    }

    pub(super) fn names_key(&self, expr: &Expr) -> bool {
        expr.mentions(&(self.source..self.source + 1))
            && expr.find(Traits::COLUMN, &mut |node| self.is_key_column(node)).is_some()
    }

    /// Whether it is the key itself, which may be an expression.
    pub(super) fn is_key(&self, expr: &Expr) -> bool {
        match &self.keys[0].expression {
            Some(text) => {
                self.expressions.iter().any(|(own, key)| own == text && is_same(key, expr))
            }
            None => self.is_key_column(expr),
        }
    }

    pub(super) fn type_of(&self, expr: &Expr) -> Option<Type> {
        expr.result_type(&|column| {
            self.table.type_of(&column.name).filter(|_| column.source == self.source)
        })
    }

    pub(super) fn effect(&self, expr: &Node, feed: Runtime) -> Effect {
        if !self.names_key(expr) && !expr.has(Traits::PASTED) && !expr.is_constant() {
            return Effect::NONE;
        }
        match expr.kind {
            Kind::And => expr
                .args
                .iter()
                .map(|term| self.effect(term, feed))
                .min_by_key(Effect::rank)
                .unwrap_or(Effect::NONE),
            Kind::Or => self.either(expr, feed),
            _ if is_choice(expr) => {
                self.either(&Expr::junction(Kind::Or, expr.args[1..].to_vec(), expr.span), feed)
            }
            _ if expr.is_constant() && expr.has(Traits::PASTED) || is_placeholder(expr) => Effect {
                verdict: Verdict::Unknown,
                cause: Some(Cause::Placeholder),
                ..Effect::NONE
            },
            _ if expr.is_constant() && Bindings::NONE.rules_out(expr) => {
                Effect { verdict: Verdict::Pruned, ..Effect::NONE }
            }
            _ if !self.names_key(expr) => Effect::NONE,
            _ => {
                let (verdict, cause, culprit) = self.test(expr, feed);
                Effect {
                    verdict,
                    cause,
                    test: Some(expr.clone()),
                    culprit: culprit.map(|culprit| culprit.at(culprit.span)),
                }
            }
        }
    }

    /// An OR is as good as its worst branch.
    fn either(&self, or: &Node, feed: Runtime) -> Effect {
        let effects: Vec<_> = or
            .args
            .iter()
            .filter(|branch| !is_switch(branch))
            .map(|branch| (self.effect(branch, feed), branch))
            .collect();
        let Some((worst, branch)) = effects.iter().max_by_key(|(effect, _)| {
            (
                effect.verdict,
                effect.cause.is_none() == (effect.verdict == Verdict::Full),
                effect.names_key(),
            )
        }) else {
            return Effect::NONE;
        };
        let test = effects.iter().find_map(|(effect, _)| effect.test.clone());
        if test.is_some() && worst.verdict == Verdict::Full && !worst.names_key() {
            return Effect {
                verdict: Verdict::Full,
                cause: Some(Cause::UnderOr),
                test,
                culprit: Some((*branch).clone()),
            };
        }
        if let Some((verdict, cause, call)) = self
            .unevaluated_call(or)
            .filter(|_| worst.verdict < Verdict::Full && !may_split(or, self.planner))
        {
            return Effect { verdict, cause: Some(cause), test, culprit: Some(call.at(call.span)) };
        }
        let is_union = effects.iter().filter(|(effect, _)| effect.names_key()).count() > 1;
        match verdict(self.matching.or) {
            verdict if is_union && !self.matching.evaluates && verdict > worst.verdict => Effect {
                verdict,
                cause: Some(Cause::Operator),
                test: Some(or.clone()),
                culprit: None,
            },
            _ => worst.clone(),
        }
    }

    fn test<'e>(
        &self,
        test: &'e Node,
        feed: Runtime,
    ) -> (Verdict, Option<Cause>, Option<&'e Expr>) {
        let comparison = test.comparison(|operand| self.names_key(operand));
        let is_varying = |node: &Expr| match &node.kind {
            Kind::Column(_) => {
                !self.is_key_column(node)
                    && !comparison.as_ref().is_some_and(|own| {
                        self.is_key(own.subject)
                            && own.subject.any_column(|column| Some(column) == node.as_column())
                    })
            }
            Kind::Subquery(subquery) => {
                self.planner.folds_constant_subqueries != Support::Yes
                    || !is_constant(&subquery.query, None)
            }
            kind => matches!(kind, Kind::Foreign),
        };
        let varying = test.find(Traits::ROWS, &mut |node| is_varying(node));
        let hidden = self.unevaluated_call(test);
        if let Some((verdict, cause, call)) = hidden.filter(|_| varying.is_none()) {
            return (verdict, Some(cause), Some(call));
        }
        let shape = match &comparison {
            Some(comparison)
                if comparison
                    .subject
                    .find(Traits::ROWS, &mut |node| is_varying(node))
                    .is_none() =>
            {
                self.shape(comparison)
            }
            _ if self.matching.evaluates && varying.is_none() => (Verdict::Pruned, None, None),
            _ if varying.is_none() => {
                (verdict(self.matching.other_functions), Some(Cause::Wrapped), Some(&**test))
            }
            _ => {
                let is_own = varying
                    .and_then(Expr::as_column)
                    .is_some_and(|column| column.source == self.source);
                // As in `coalesce(a.ds, b.ds) = 'x'`, where the other column stands in for the key.
                let is_merged = comparison
                    .as_ref()
                    .is_some_and(|own| own.subject.builtin() == Some(Builtin::Coalesce));
                let cause = if is_own || is_merged { Cause::Wrapped } else { Cause::NonConstant };
                return (
                    Verdict::Full,
                    Some(cause),
                    if cause == Cause::Wrapped {
                        comparison.map(|own| &**own.subject)
                    } else {
                        varying
                    },
                );
            }
        };
        let Some((varying, comparison)) = varying.zip(comparison) else { return shape };
        let runtime = match &varying.kind {
            Kind::Subquery(subquery) if subquery.is_correlated || comparison.op == Op::NotIn => {
                Runtime::Never
            }
            Kind::Subquery(subquery) if subquery.form == SubqueryForm::List => {
                self.planner.runtime_in_subqueries
            }
            Kind::Subquery(subquery)
                if self.planner.folds_constant_subqueries == Support::Unknown
                    && is_constant(&subquery.query, None) =>
            {
                Runtime::Unknown
            }
            Kind::Subquery(_) => self.planner.runtime_scalar_subqueries,
            _ if comparison
                .values
                .iter()
                .any(|value| value.mentions(&(self.source..self.source + 1))) =>
            {
                Runtime::Never
            }
            _ if comparison.op == Op::Eq
                || comparison.op.is_range()
                    && (self.planner.runtime_inequalities || feed == Runtime::Guaranteed) =>
            {
                feed
            }
            _ => Runtime::Never,
        };
        match runtime {
            _ if shape.0 == Verdict::Full || hidden.is_some() => {
                (Verdict::Full, Some(Cause::NonConstant), Some(varying))
            }
            Runtime::Never => (Verdict::Full, Some(Cause::NonConstant), Some(varying)),
            Runtime::Unknown => (Verdict::Unknown, Some(Cause::NonConstant), Some(varying)),
            Runtime::Possible => (Verdict::Runtime, Some(Cause::NonConstant), Some(varying)),
            Runtime::Guaranteed => (Verdict::Runtime, Some(Cause::Deferred), Some(varying)),
        }
    }

    /// The call that most surely keeps the planner from evaluating a test.
    fn unevaluated_call<'e>(&self, test: &'e Expr) -> Option<(Verdict, Cause, &'e Expr)> {
        [Support::No, Support::Unknown].into_iter().find_map(|wanted| {
            let is_wanted =
                &mut |node: &Expr| node.function().is_some_and(|own| self.evaluates(own) == wanted);
            let call = test.find(Traits::UDF | Traits::VOLATILE, is_wanted)?;
            let is_builtin = call.function() == Some(Function::Volatile);
            Some((verdict(wanted), if is_builtin { Cause::Volatile } else { Cause::Udf }, call))
        })
    }

    fn evaluates(&self, function: Function) -> Support {
        match function {
            Function::Builtin(_) => Support::Yes,
            Function::Volatile => self.planner.volatile_functions,
            Function::User(_) if self.switches.contains(&Switch::DistrustUdfs) => Support::No,
            Function::User(_) if self.switches.contains(&Switch::TrustUdfs) => Support::Yes,
            Function::User(Udf::Volatile | Udf::Opaque) => Support::No,
            Function::User(Udf::Deterministic) => self.planner.deterministic_udfs,
            Function::User(Udf::Sql) => self.planner.sql_udfs,
            Function::User(Udf::Plain) => self.planner.udfs,
            Function::User(Udf::Undeclared) => self.planner.undeclared_functions,
        }
    }
}

/// `date(ts)` and `CAST(ts AS date)` are the same expression to a planner.
fn is_same(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (Kind::Call(_), Kind::Call(_)) if a.builtin() == Some(Builtin::Cast(Type::Date)) => {
            a.builtin() == b.builtin()
                && a.args.first().zip(b.args.first()).is_some_and(|(a, b)| is_same(a, b))
        }
        _ => a.fingerprint == b.fingerprint,
    }
}

/// Whether a column of a query, by default its first, is a constant selected from no table.
fn is_constant(query: &Query, name: Option<&Name>) -> bool {
    let name = name.or_else(|| query.outputs.first()?.name());
    let Some((select, output)) =
        query.as_select().zip(name.and_then(|name| query.output(name, Default::default())))
    else {
        return false;
    };
    let is_varying = &mut |node: &Expr| match &node.kind {
        Kind::Column(column) => !select
            .source(column.source)
            .and_then(|source| source.input.as_query())
            .is_some_and(|inner| is_constant(inner, Some(&column.name))),
        Kind::Aggregate(_) | Kind::Window | Kind::Subquery(_) | Kind::Foreign => true,
        _ => false,
    };
    !query.may_prune
        && select.sources.iter().all(|source| source.input.as_query().is_some())
        && output.find(Traits::ROWS, is_varying).is_none()
}
