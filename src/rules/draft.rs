//! What a rule writes of a finding. The scan's context supplies the rest.

use super::Rule;
use super::context::Context;
use super::finding::{Finding, Severity};
use crate::fix::{Edit, Fix, Rewrite};
use crate::prune::{Filter, Verdict};
use crate::source::Span;

pub(super) struct Draft {
    span: Span,
    message: String,
    label: String,
    related: Vec<(Span, String)>,
    help: String,
    rewrite: Option<Rewrite>,
    severity: Option<Severity>,
    /// It is about wrong rows, so a table's being cheap to read is no excuse.
    pub changes_result: bool,
}

impl Draft {
    pub(super) fn new(span: Span, message: String, label: impl Into<String>) -> Self {
        Self {
            span,
            message,
            label: label.into(),
            related: Vec::new(),
            help: String::new(),
            rewrite: None,
            severity: None,
            changes_result: false,
        }
    }

    pub(super) fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Adds a line to the help.
    pub(super) fn help(mut self, line: impl Into<Option<String>>) -> Self {
        if let Some(line) = line.into() {
            let separator = if self.help.is_empty() { "" } else { "\n" };
            self.help.extend([separator, &line]);
        }
        self
    }

    pub(super) fn fix(self, rewrite: Option<Rewrite>) -> Self {
        Self { rewrite, ..self }
    }

    pub(super) fn severity(self, severity: Severity) -> Self {
        Self { severity: Some(severity), ..self }
    }

    pub(super) fn warning_if(self, condition: bool) -> Self {
        if condition { self.severity(Severity::Warning) } else { self }
    }

    pub(super) fn changing_result(self, changes_result: bool) -> Self {
        Self { changes_result, ..self }
    }

    pub(super) fn into_finding(mut self, rule: &'static Rule, context: &Context) -> Finding {
        let scan = context.scan;
        if self.span != scan.span {
            self.related.push((scan.span, context.partitioning()));
        }
        // What is wrong inside a view is reported where the view is read.
        if !context.statement.contains(self.span)
            && (scan.view.is_some() || self.span.script != context.script.id)
        {
            let inner = std::mem::replace(&mut self.span, scan.view.unwrap_or(scan.span));
            self.related.insert(
                0,
                (inner, std::mem::replace(&mut self.label, format!("reads {}", context.table()))),
            );
            self.rewrite = None;
        }
        if scan.table.is_unknown() {
            self = self.help(format!(
                "{} is not in the catalog, so `{}` is assumed to be its partition key.",
                context.table(),
                context.key(None)
            ));
        }
        let is_unsure = scan.verdict == Verdict::Unknown && !self.changes_result;
        let mut finding =
            Finding::new(rule.name, context.place(self.span), self.message, self.label, self.help);
        finding.severity = self.severity.unwrap_or(rule.severity);
        let fix = self.rewrite.and_then(|Rewrite { title, is_safe, changes }| {
            let edit = |(span, text)| Some(Edit { range: context.script.editable(span)?, text });
            Some(Fix {
                title,
                is_safe,
                edits: changes.into_iter().map(edit).collect::<Option<_>>()?,
            })
        });
        Finding {
            table: Some(scan.table.display_name()),
            related: self
                .related
                .into_iter()
                .map(|(span, label)| (context.place(span), label))
                .collect(),
            cost: context.cost(),
            fix,
            span: Some(self.span),
            ..finding.softened_if(is_unsure || self.severity == Some(Severity::Warning))
        }
    }
}

impl Context<'_> {
    /// A draft about a hidden filter. Beside one that prunes it is a warning.
    pub(super) fn draft(&self, filter: &Filter, reason: String, label: impl Into<String>) -> Draft {
        let draft =
            Draft::new(filter.condition.span, format!("{reason}, so {}", self.outcome()), label);
        let draft = draft.warning_if(self.scan.verdict <= Verdict::Runtime);
        match &filter.condition.carried {
            Some(carried) => draft.related(carried.via, "carried across this equality"),
            None => draft,
        }
    }
}
