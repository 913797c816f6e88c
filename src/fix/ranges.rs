//! Frees a key from a cast, truncation, year or addition, by moving it to the other side.

use super::{Editor, Rewrite};
use crate::engine::Engine;
use crate::plan::{Expr, ExprKind, Node, Op, Traits};
use crate::prune::{Bindings, Clause, Filter, Inverse, Scan};
use crate::source::Span;
use crate::syntax;
use crate::value::{Builtin, Type, Unit, Value};

const MAX_LIST: usize = 100;

/// The first value that reaches a result, and the first past it, as SQL.
type Bounds = (String, Option<String>);

/// A comparison in other words.
struct Restated {
    span: Span,
    /// The fingerprint of the call that it does without.
    wrapper: u64,
    text: String,
    is_safe: bool,
}

impl Editor<'_> {
    pub(crate) fn unwrap_key(&self, filters: &[&Filter], scan: &Scan) -> Option<Rewrite> {
        // After GROUP BY the bare key may be out of scope.
        let own = filters.iter().map(|filter| &filter.condition).filter(|condition| {
            condition.is_live()
                && matches!(condition.clause, Clause::Where | Clause::On)
                && condition.carried.is_none()
                && !condition.is_branched
                && !condition.is_implied
        });
        let is_same_key = match own.clone().any(|condition| condition.is_inherited) {
            true => self.is_all_settled(),
            false => self.names_one_table(scan.span),
        };
        let restated: Vec<_> =
            own.filter_map(|condition| self.unwrapped(&condition.expr, scan)).flatten().collect();
        // A planner sees that `f(k) = 1 AND f(k) <> 1` reads nothing only while both keep `f`.
        let is_left = &mut |node: &Expr| {
            restated.iter().any(|each| each.wrapper == node.fingerprint)
                && !restated.iter().any(|each| each.span.contains(node.span))
        };
        if scan.key_filters().any(|own| own.condition.expr.find(Traits::COLUMN, is_left).is_some())
        {
            return None;
        }
        let is_safe =
            is_same_key && !scan.table.is_retyped && restated.iter().all(|each| each.is_safe);
        let changes = restated.into_iter().map(|each| (each.span, each.text));
        Some(Rewrite { is_safe, ..Rewrite::new("Compare the key itself", changes.collect())? })
    }

    /// The changes that make a condition prune, if there are any.
    fn unwrapped(&self, expr: &Node, scan: &Scan) -> Option<Vec<Restated>> {
        let each = || expr.args.iter().map(|term| self.unwrapped(term, scan));
        match expr.kind {
            ExprKind::And => each().flatten().reduce(|a, b| a.into_iter().chain(b).collect()),
            ExprKind::Or => {
                Some(each().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
            }
            _ => {
                let comparison = expr.comparison(|operand| scan.key_in(operand).is_some())?;
                let is_usable = !comparison.op.is_exclusion()
                    && comparison.values.iter().all(|value| value.is_constant());
                match comparison.subject.as_column() {
                    _ if !is_usable => None,
                    Some(_) => Some(Vec::new()),
                    None => Some(vec![self.restated(expr, scan)?]),
                }
            }
        }
    }

    fn restated(&self, test: &Node, scan: &Scan) -> Option<Restated> {
        let ExprKind::Test(own) = test.kind else { return None };
        let written = Expr::test(own.written, test.args.clone(), test.span);
        let comparison = written.comparison(|operand| scan.key_in(operand).is_some())?;
        let inverse = Inverse::of(comparison.subject)?;
        let column = inverse.column.as_column()?;
        let is_plain_key = scan
            .table
            .levels
            .iter()
            .flat_map(|level| &level.keys)
            .any(|key| key.column == column.name && key.expression.is_none());
        let is_one_text = test.args.iter().all(|arg| test.span.contains(arg.span))
            && comparison.subject.span.contains(inverse.column.span);
        // A comment inside the test would be lost, and a row comparison has other columns in its text.
        if !is_plain_key || !is_one_text || comparison.values.len() > MAX_LIST {
            return None;
        }
        let text = self.written(test.span)?;
        let subject = self.bracketed(comparison.subject.span)?;
        let is_in_row = [subject.start.wrapping_sub(1), subject.end]
            .iter()
            .any(|at| self.kind_at(*at) == Some(syntax::TokenKind::Comma));
        if text.contains("--") || text.contains("/*") || is_in_row || self.has_join_mark(test.span)
        {
            return None;
        }
        let key = self.written(inverse.column.span)?;
        let kind = scan.table.type_of(&column.name)?;
        let bounds = comparison
            .values
            .iter()
            .map(|value| self.bounds(&inverse, value, kind, scan.engine))
            .collect::<Option<Vec<_>>>()?;
        let [and, or] = [" AND ", " OR "].map(|word| self.cased(word, test.span));
        let from = |(start, _): &Bounds| format!("{key} >= {start}");
        let before = |(start, _): &Bounds| format!("{key} < {start}");
        let after = |(start, past): &Bounds| {
            past.as_ref().map_or(format!("{key} > {start}"), |past| format!("{key} >= {past}"))
        };
        let through = |(start, past): &Bounds| {
            past.as_ref().map_or(format!("{key} <= {start}"), |past| format!("{key} < {past}"))
        };
        let equal = |bounds: &Bounds| match &bounds.1 {
            Some(past) => (*past != bounds.0).then(|| [from(bounds), through(bounds)].join(&and)),
            None => Some(format!("{key} = {}", bounds.0)),
        };
        let alternatives = match (comparison.op, &bounds[..]) {
            (Op::Eq | Op::In, [_, ..]) => bounds.iter().map(equal).collect::<Option<_>>()?,
            (Op::Ge, [only]) => vec![from(only)],
            (Op::Lt, [only]) => vec![before(only)],
            (Op::Gt, [only]) => vec![after(only)],
            (Op::Le, [only]) => vec![through(only)],
            (Op::Between, [low, high]) => vec![[from(low), through(high)].join(&and)],
            (Op::NotBetween, [low, high]) => vec![before(low), after(high)],
            _ => return None,
        };
        let tokens = self.bracketed(test.span)?;
        let is_negated = self.keyword_at(tokens.start.wrapping_sub(1)) == syntax::Keyword::NOT
            || own.op != own.written;
        let is_settled = self.is_settled(test.span);
        // Another rendering may put a NOT in front.
        let may_be_negated = is_negated || !is_settled || self.script.has_branches();
        let needs_brackets = self.span_of(tokens) == test.span
            && (alternatives.len() > 1 || may_be_negated && alternatives[0].contains(&and));
        let text = alternatives.join(&or);
        Some(Restated {
            span: test.span,
            wrapper: comparison.subject.fingerprint,
            text: if needs_brackets { format!("({text})") } else { text },
            // Where clocks go back over midnight, a day has no one first instant.
            is_safe: is_settled
                && kind != Type::Timestamp
                && is_exact(comparison.subject, kind, scan.engine),
        })
    }

    fn bounds(
        &self,
        inverse: &Inverse,
        value: &Node,
        kind: Type,
        engine: &Engine,
    ) -> Option<Bounds> {
        let is_step_valid = match inverse.step() {
            Some(Value::Integer(_)) => {
                kind == Type::Integer || kind == Type::Date && adds_days(engine)
            }
            _ => kind.is_temporal(),
        };
        if !is_step_valid {
            return None;
        }
        if value.has(Traits::CLOCK) {
            if !inverse.gives_date() || !is_whole_day(value, engine) {
                return None;
            }
            let day = self.written(value.span)?;
            return Some((
                day.to_owned(),
                Some(engine.spelling.day_after.as_ref()?.replace("{}", day)),
            ));
        }
        if !is_unambiguous(value, inverse.gives_number(kind)) {
            return None;
        }
        let (start, past) = inverse.bounds(value, &Bindings::NONE)?;
        let past = match past {
            Some(past) => Some(literal(&past, kind, engine)?),
            None => None,
        };
        Some((literal(&start, kind, engine)?, past))
    }
}

/// Whether the call round a key of this type is known to mean what its inverse assumes.
fn is_exact(call: &Expr, key: Type, engine: &Engine) -> bool {
    engine.meaning.exact.iter().any(|entry| match entry.strip_suffix(":integer") {
        Some(name) => key == Type::Integer && call.is_call_of(name),
        None => call.is_call_of(entry),
    })
}

/// On other engines `date + 1` is an error, or arithmetic on the digits.
fn adds_days(engine: &Engine) -> bool {
    engine.spelling.day_after.as_deref() == Some("{} + 1")
}

fn is_whole_day(value: &Expr, engine: &Engine) -> bool {
    match (value.builtin(), &value.args[..]) {
        (Some(Builtin::Today), []) => true,
        (Some(Builtin::Add | Builtin::Subtract | Builtin::Shift(_)), [day, step]) => {
            let is_days = match step.as_literal() {
                Some(Value::Integer(_)) => {
                    adds_days(engine) || matches!(value.builtin(), Some(Builtin::Shift(_)))
                }
                // PostgreSQL makes a timestamp of a date plus an interval.
                Some(Value::Interval(_, unit)) => *unit >= Unit::Day && !adds_days(engine),
                _ => false,
            };
            is_days && is_whole_day(day, engine)
        }
        _ => false,
    }
}

/// An integer, or a date that is perhaps typed, with no zone and no fraction that a type could
/// round: every engine reads it as it is read here.
fn is_unambiguous(value: &Expr, wants_number: bool) -> bool {
    match (&value.kind, value.builtin(), &value.args[..]) {
        (ExprKind::Literal(Value::Integer(_)), ..) => wants_number,
        (ExprKind::Literal(Value::Text(text)), ..) => {
            let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"-: ".contains(&byte));
            !wants_number && is_plain && text.contains('-')
        }
        (_, Some(Builtin::Cast(Type::Date | Type::Datetime)), [inner, ..]) => {
            is_unambiguous(inner, wants_number)
        }
        _ => false,
    }
}

/// `None` if the key's type cannot hold the value exactly.
fn literal(value: &Value, kind: Type, engine: &Engine) -> Option<String> {
    let template = match kind {
        Type::Integer => return value.as_integer().map(|number| number.to_string()),
        Type::Date => &engine.spelling.date,
        Type::Datetime => &engine.spelling.datetime,
        Type::Timestamp => &engine.spelling.timestamp,
        _ => return None,
    };
    let time = value.as_time().filter(|time| value.kind() != Type::Integer && time.year() > 0)?;
    let exact = Some(value.cast(kind)?).filter(|exact| exact.as_time() == Some(time))?;
    Some(template.replace("{}", &exact.to_string()))
}
