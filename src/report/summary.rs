//! The closing lines of a run, and `--statistics`.

use super::{BOLD, Canvas, DIM, GREEN, RED, YELLOW, cost, lines, one_line};
use crate::cost::Reading;
use crate::project::Report;
use crate::rules::{Finding, Severity, plural};
use std::collections::BTreeMap;

/// The notes, and then the closing lines, which `close` makes of what was checked.
fn closing(report: &Report, canvas: Canvas, close: impl FnOnce(String) -> String) -> String {
    let (outcome, counts) = (&report.outcome, report.outcome.counts);
    let notes =
        lines(&outcome.notes, |note| format!("{} {}", canvas.paint(BOLD, "note:"), one_line(note)));
    if counts.files == 0 {
        return notes + "No SQL file, shell script or job config was found to check.\n";
    }
    let assumed = if counts.assumed_engine > 0 { " (assumed)" } else { "" };
    let name =
        |engine: &&str| format!("{engine}{}", if *engine == "maxcompute" { assumed } else { "" });
    let engines = outcome.engines.iter().map(name).collect::<Vec<_>>().join(", ");
    let checked = format!(
        "{}, {} and {}{}; {} unreadable, {}.",
        plural(counts.files, "file"),
        plural(counts.queries, "query"),
        plural(counts.scans, "scan"),
        if engines.is_empty() { engines } else { format!(" on {engines}") },
        plural(counts.unreadable, "statement"),
        plural(outcome.unknown_tables.len() as u64, "unknown table"),
    );
    notes + &close(checked)
}

/// For a command that reports no findings.
pub(crate) fn reading(report: &Report, canvas: Canvas) -> String {
    closing(report, canvas, |checked| format!("Read {checked}\n"))
}

pub(crate) fn summary(report: &Report, canvas: Canvas) -> String {
    closing(report, canvas, |checked| tally(report, &checked, canvas))
}

fn tally(report: &Report, checked: &str, canvas: Canvas) -> String {
    let (outcome, counts) = (&report.outcome, report.outcome.counts);
    let count = |accepts: &dyn Fn(&Finding) -> bool| {
        outcome.findings.iter().filter(|finding| accepts(finding)).count() as u64
    };
    let tally = [(Severity::Error, RED), (Severity::Warning, YELLOW)].map(|(severity, style)| {
        let count = count(&|finding| finding.severity == severity);
        (count > 0).then(|| canvas.paint(style, plural(count, &severity.to_string())))
    });
    let tally: Vec<_> = tally.into_iter().flatten().collect();

    let found =
        if tally.is_empty() { canvas.paint(GREEN, "No findings") } else { tally.join(" and ") };
    let mut text = format!("{found} in {checked}\n");
    if report.baselined > 0 {
        text +=
            &format!("The baseline hides {}.\n", plural(report.baselined as u64, "older finding"));
    }
    let [safe, risky] = [true, false].map(|is_safe| {
        count(&|finding| finding.fix.as_ref().is_some_and(|fix| fix.is_safe == is_safe))
    });
    let offers = [(safe, "--fix"), (risky, "--fix --unsafe-fixes")]
        .into_iter()
        .filter(|(count, _)| *count > 0 && report.fixes == 0);
    text += &lines(offers, |(count, flags)| {
        format!("{} can be applied with {flags}.", plural(count, "fix"))
    });
    if counts.assumed_engine > 0
        && counts.unreadable >= 2
        && counts.unreadable * 10 >= counts.queries
    {
        text += "Many statements could not be read as MaxCompute SQL. If they are for another engine, pass --engine, or run `prunelint init`.\n";
    }
    text
}

pub(crate) fn statistics(findings: &[Finding], canvas: Canvas) -> String {
    let table = |title: &str, key: &dyn Fn(&Finding) -> Option<String>| {
        let mut groups = BTreeMap::<String, Vec<&Finding>>::new();
        findings
            .iter()
            .filter_map(|own| Some((key(own)?, own)))
            .for_each(|(key, own)| groups.entry(key).or_default().push(own));
        let mut groups: Vec<_> =
            groups.into_iter().map(|(name, own)| (name, own.len(), sum(&own))).collect();
        groups.sort_by_key(|(_, count, (total, _))| std::cmp::Reverse((total.bytes, *count)));
        let heading =
            if groups.is_empty() { String::new() } else { canvas.paint(BOLD, title) + "\n" };
        heading
            + &lines(groups, |(name, count, (total, sized))| {
                let share =
                    if sized < count { format!(", for {sized} of them") } else { String::new() };
                let size = cost::size(&total)
                    .map(|size| format!("  {}", canvas.paint(DIM, size + &share)));
                format!("{count:7}  {}{}", one_line(&name), size.unwrap_or_default())
            })
    };
    table("By rule", &|finding| Some(finding.rule.name.to_owned()))
        + &table("By table", &|finding| finding.table.clone())
}

/// The bytes and money of the findings that have them, and how many those are.
fn sum(findings: &[&Finding]) -> (Reading, usize) {
    let sized = || findings.iter().map(|own| own.cost.reading).filter(|own| own.bytes.is_some());
    let bytes = sized().filter_map(|own| own.bytes).reduce(u64::saturating_add);
    let usd = sized().map(|own| own.usd).sum();
    (Reading { bytes, usd, ..Reading::default() }, sized().count())
}
