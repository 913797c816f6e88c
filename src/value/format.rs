//! The shapes in which dates are written, such as `0000-00-00`.

use regex::Regex;
use std::sync::LazyLock;

pub(crate) fn shape(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "0")
}

/// `None` for a text that is no date, month or hour.
pub(crate) fn date_shape(text: &str) -> Option<String> {
    let is_date = text.bytes().filter(u8::is_ascii_digit).count() >= 6
        && text.bytes().all(|b| b.is_ascii_digit() || b"-/. :".contains(&b))
        && ["19", "20"].iter().any(|century| text.starts_with(century));
    is_date.then(|| shape(text))
}

/// That of the one pattern, such as `yyyyMMdd`, which a text holds.
pub(crate) fn pattern_shape(text: &str) -> Option<String> {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)yyyy[-/]?mm(?:[-/]?dd(?:hh)?)?").expect("valid"));
    if !text.contains("yy") && !text.contains("YY") {
        return None;
    }
    let mut patterns = PATTERN.find_iter(text);
    let (Some(only), None) = (patterns.next(), patterns.next()) else { return None };
    Some(only.as_str().replace(|c: char| c.is_alphabetic(), "0"))
}

/// That of a scheduler's parameter, and whether a team may have given the name another meaning.
pub(crate) fn scheduled_shape(parameter: &str) -> Option<(String, bool)> {
    let name = parameter
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'))
        .or_else(|| parameter.strip_prefix("$[")?.strip_suffix(']'))
        .filter(|name| !name.contains(['}', ']']))?;
    let name = name.to_lowercase();
    // A reader that knows how a value is made writes that after its name.
    let name = name
        .rsplit_once(':')
        .filter(|(_, format)| format.starts_with("yyyy"))
        .map_or(name.as_str(), |(_, format)| format);
    match name {
        "bdp.system.bizdate" | "system.biz.date" | "system.biz.curdate" | "ds_nodash" => {
            Some(("00000000".into(), false))
        }
        "bizdate" => Some(("00000000".into(), true)),
        _ if name.starts_with("yyyy") && !name.contains([':', ' ']) => {
            Some((pattern_shape(name)?, false))
        }
        _ => None,
    }
}

/// The digits of a date, laid out in another shape. `None` if they are too few.
pub(crate) fn reshaped(date: &str, shape: &str) -> Option<String> {
    let mut digits = date.chars().filter(char::is_ascii_digit);
    shape.chars().map(|c| if c == '0' { digits.next() } else { Some(c) }).collect()
}

/// Whether a parameter's name says that it is a day.
pub(crate) fn names_date(parameter: &str) -> bool {
    const WORDS: [&str; 8] = ["d", "ds", "dt", "pt", "day", "today", "yesterday", "ymd"];
    let name = parameter.to_lowercase();
    name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        WORDS.contains(&word)
            || word.ends_with("date") && word != "update"
            || word.starts_with("yyyymmdd")
    }) || name.contains("yyyy-mm-dd")
}

/// Whether a column's name says that it holds days or times.
pub(crate) fn names_time(column: &str) -> bool {
    column.split('_').any(|word| {
        ["ds", "dt", "pt", "ts", "day", "date", "time", "at", "timestamp", "tstamp"].contains(&word)
    })
}
