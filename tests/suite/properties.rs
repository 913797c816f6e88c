//! Changes that keep a query's meaning keep its verdicts. The queries are the measured ones.

use crate::measured::{ENGINES, suite};
use crate::support::*;
use fastrand::Rng;
use prunelint::Target;
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

const SEED: u64 = 20_270_102;

/// Strings, comments, blanks and words are whole. Joined, the tokens give the text back.
fn tokens(sql: &str) -> Vec<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)'[^']*'|"[^"]*"|`[^`]*`|/\*.*?\*/|--[^\n]*\n?|\s+|\w+|."#).unwrap()
    });
    TOKEN.find_iter(sql).map(|token| token.as_str().to_owned()).collect()
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic())
}

/// For each query, its tables and their verdicts.
fn verdicts(project: &Project, queries: &[String]) -> Vec<Vec<String>> {
    let file = |(index, sql): (usize, &String)| {
        Target::Bytes(format!("{index}.sql").into(), sql.clone().into())
    };
    let targets: Vec<_> = queries.iter().enumerate().map(file).collect();
    let mut verdicts = vec![Vec::new(); queries.len()];
    for scan in lint(&targets, &options(project.folder())).scans {
        let stem = scan.place.file.path.file_stem().unwrap().to_string_lossy();
        let verdict = format!("{} {}", unqualified(&scan.table), scan.verdict.name());
        verdicts[stem.parse::<usize>().unwrap()].push(verdict);
    }
    verdicts.iter_mut().for_each(|scans| scans.sort());
    verdicts
}

fn assert_harmless(change: impl Fn(&mut Vec<String>, &mut Rng)) {
    let mut random = Rng::with_seed(SEED);
    let mut problems = Vec::new();
    for engine in ENGINES {
        let (project, cases) = suite(engine);
        let changed = cases.into_iter().map(|case| {
            let mut tokens = tokens(&case.sql);
            change(&mut tokens, &mut random);
            (case.sql, tokens.concat())
        });
        let (before, after): (Vec<_>, Vec<_>) = changed.filter(|(old, new)| old != new).unzip();
        assert!(before.len() >= 5, "the change touches too few queries of {engine}");
        let (expected, got) = (verdicts(&project, &before), verdicts(&project, &after));
        for index in (0..before.len()).filter(|index| expected[*index] != got[*index]) {
            problems.push(format!(
                "{engine}: {:?} for {}\n    but {:?} for {}",
                expected[index], before[index], got[index], after[index]
            ));
        }
    }
    assert_none(&problems);
}

fn replace_blanks(tokens: &mut [String], random: &mut Rng, choices: &[&str]) {
    for token in tokens.iter_mut().filter(|token| token.trim().is_empty()) {
        *token = choices[random.usize(..choices.len())].to_owned();
    }
}

/// The ANDed terms of the condition that starts at `start`. One with a bare OR is one term.
fn terms(tokens: &[String], start: usize) -> Vec<Range<usize>> {
    const ENDS: &str = "; , where group order limit having window qualify union intersect except \
        join inner left right full cross on when insert distribute cluster sort returning";
    let (mut depth, mut is_in_between, mut has_or) = (0, false, false);
    let (mut terms, mut from, mut end) = (Vec::new(), start, tokens.len());
    for (at, token) in tokens.iter().enumerate().skip(start) {
        let token = token.to_lowercase();
        let is_call = ["left", "right"].contains(&token.as_str()) && tokens[at + 1] == "(";
        match token.as_str() {
            "(" | "[" | "case" => depth += 1,
            ")" | "]" | "end" if depth > 0 => depth -= 1,
            _ if depth > 0 || is_call => {}
            "between" => is_in_between = true,
            "and" if is_in_between => is_in_between = false,
            "and" => terms.push(std::mem::replace(&mut from, at + 1)..at),
            "or" => has_or = true,
            word if word == ")" || ENDS.split(' ').any(|end| end == word) => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    if has_or {
        (terms, from) = (Vec::new(), start);
    }
    terms.push(from..end);
    terms
}

/// Rewrites the terms of each WHERE and ON, from the last, so that the innermost come first.
fn rewrite_terms(tokens: &mut Vec<String>, mut rewrite: impl FnMut(&mut Vec<String>)) {
    for at in (0..tokens.len()).rev() {
        if ["where", "on"].contains(&tokens[at].to_lowercase().as_str()) {
            let terms = terms(tokens, at + 1);
            let old: Vec<_> = terms.iter().map(|term| tokens[term.clone()].concat()).collect();
            let mut new = old.clone();
            rewrite(&mut new);
            if new != old {
                let condition = format!(" {} ", new.join(" AND "));
                tokens.splice(at + 1..terms.last().unwrap().end, [condition]);
            }
        }
    }
}

#[test]
fn letter_case() {
    assert_harmless(|tokens, random| {
        for token in tokens.iter_mut().filter(|token| is_word(token)) {
            *token = if random.bool() { token.to_uppercase() } else { token.to_lowercase() };
        }
    });
}

#[test]
fn white_space() {
    assert_harmless(|tokens, random| {
        replace_blanks(tokens, random, &[" ", "\t", "\n", "\r\n", "\n\n", "  \n  "]);
    });
}

#[test]
fn comments() {
    let comments = [" ", " /* it's; OR 1 = 1 */ ", " -- and ds = '1'; 备注\n", "\n/* ( */\n"];
    assert_harmless(|tokens, random| replace_blanks(tokens, random, &comments));
}

#[test]
fn redundant_brackets() {
    assert_harmless(|tokens, random| {
        rewrite_terms(tokens, |terms| {
            for term in terms {
                let depth = random.usize(1..3);
                *term = format!("{}{term}{}", "(".repeat(depth), ")".repeat(depth));
            }
        });
    });
}

#[test]
fn order_of_anded_conditions() {
    assert_harmless(|tokens, random| {
        rewrite_terms(tokens, |terms| {
            let shift = random.usize(1..terms.len().max(2));
            terms.rotate_left(shift);
        });
    });
}

#[test]
fn renamed_aliases() {
    assert_harmless(|tokens, random| {
        // The measured queries give short names to aliases and CTEs, and to nothing else.
        let is_alias = |pair: &&[String]| is_word(&pair[0]) && pair[0].len() <= 2 && pair[1] == ".";
        let aliases: Vec<_> =
            tokens.windows(2).filter(is_alias).map(|pair| pair[0].clone()).collect();
        let suffix = random.u16(..);
        for token in tokens.iter_mut().filter(|token| aliases.contains(token)) {
            *token = format!("renamed_{token}_{suffix}");
        }
    });
}
