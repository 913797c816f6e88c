//! The SQL that a script runs, prints or only holds.

use super::text::Text;
use crate::engine::Engine;
use crate::input::{Contents, Surroundings};
use crate::source::{Failure, File, Mapped, Script, Stray};
use crate::syntax::opens_statement;
use regex::Regex;
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

#[derive(Default)]
pub(super) struct Found {
    run: Vec<(Text, &'static Engine)>,
    printed: Vec<Text>,
    /// The last thing that was printed is the last of `printed`.
    is_printing: bool,
    pub gaps: Vec<Failure>,
    strays: Vec<(Rc<Text>, Stray)>,
}

/// What a log line such as "insert into totals done" lacks.
static SUBSTANCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\bfrom\b|partitioned\s+by|\sset\s|\susing\s").expect("valid")
});

/// Such as "Delete from orders finished".
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\A[a-z ]+ from \S+ (?:[a-z]+ )*[a-z]{4,}[.! ]*\z").expect("valid")
});

impl Found {
    /// Where the SQL that was run after the first `count` texts starts.
    pub(super) fn run_after(&self, count: usize) -> Option<Range<usize>> {
        Some(self.run.get(count)?.0.usual.origin(0..1))
    }

    pub(super) fn runs(&self) -> usize {
        self.run.len()
    }

    pub(super) fn run(&mut self, sql: &Text, engine: &'static Engine) {
        self.run.push((sql.clone(), engine));
    }

    pub(super) fn stray(&mut self, text: &Rc<Text>, stray: Stray) {
        self.strays.extend(text.any(opens_statement).then(|| (text.clone(), stray)));
    }

    /// A query may be printed a line at a time.
    pub(super) fn print(&mut self, line: Text, line_break: &Text) {
        static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)\A\s*(?:[,()]|(?:select|from|where|and|or|on|join|left|inner|group|order|union|limit)\s)").expect("valid")
        });
        match self.printed.last_mut() {
            Some(last)
                if self.is_printing
                    && !last.as_str().trim_end().ends_with(';')
                    && CLAUSE.is_match(line.as_str()) =>
            {
                last.append(line_break);
                last.append(&line.unsettled());
            }
            _ => {
                self.is_printing = line.any(opens_statement);
                self.printed.extend(self.is_printing.then(|| line.unsettled()));
            }
        }
    }

    /// Each text counts once, for the most that is known of it. What is printed is taken to be for
    /// the project's engine.
    pub(super) fn into_contents(
        self,
        file: &Arc<File>,
        around: &Surroundings,
    ) -> Result<Contents, Failure> {
        let own = around.settings.engine;
        let (passed, kept): (Vec<_>, Vec<_>) =
            self.strays.iter().rev().partition(|(_, stray)| matches!(stray, Stray::Passed(_)));
        let run = self.run.iter().map(|(text, engine)| (text, *engine, None));
        let others = passed
            .into_iter()
            .map(|(text, stray)| (&**text, stray.clone()))
            .chain(self.printed.iter().map(|text| (text, Stray::Printed)))
            .chain(kept.into_iter().map(|(text, stray)| (&**text, stray.clone())));
        let (mut contents, mut taken) = (
            Contents { comment: Some("#"), gaps: self.gaps.clone(), ..Contents::default() },
            FxHashSet::default(),
        );
        for (text, engine, stray) in run.chain(others.map(|(text, stray)| (text, own, Some(stray))))
        {
            let is_new = |(_, sql): (_, &Mapped)| {
                let is_taken =
                    |part: &Range<usize>| taken.contains(&part.start) || taken.contains(&part.end);
                opens_statement(&sql.text)
                    && !SENTENCE.is_match(&sql.text)
                    && sql
                        .own_parts()
                        .any(|part| !is_taken(part) && SUBSTANCE.is_match(&file.text[part.clone()]))
            };
            if stray.is_some() && !text.each().any(is_new) {
                continue;
            }
            if text.is_cut_short {
                let reason = "its SQL depends on too many branches for each to be checked".into();
                contents.gaps.push(Failure {
                    range: text.usual.origin(0..1),
                    reason,
                    help: "Split the script, or the query.",
                });
            }
            for (variant, sql) in text.each() {
                taken.extend(sql.own_parts().flat_map(|part| [part.start, part.end]));
                let mut script =
                    Script::filled(file, Some(sql.clone()), engine, &around.settings.variables)?;
                (script.variant, script.stray) = (variant.cloned(), stray.clone());
                contents.scripts.push(script);
            }
        }
        Ok(contents)
    }
}
