//! The ways through a template's conditions.

use super::prepare::TAG;

const MAX_CONDITIONS: usize = 6;

/// The template with its conditions forced in every way, and each byte where it was.
/// `None` if there are too many ways, or if a loop, macro or block can use one text in several.
pub(crate) fn every_branch(template: &str) -> Option<impl Iterator<Item = String>> {
    let mut conditions = Vec::new();
    for tag in TAG.captures_iter(template) {
        let rest = tag.get(3)?;
        match &tag[2] {
            "if" | "elif" if rest.len() > 1 => conditions.push(rest.range()),
            "set" if rest.as_str().contains('=') => {}
            "else" | "endif" | "do" | "snapshot" | "endsnapshot" => {}
            _ => return None,
        }
    }
    if conditions.len() > MAX_CONDITIONS {
        return None;
    }
    Some((0..1u32 << conditions.len()).map(move |choices| {
        let mut forced = template.to_owned();
        for (bit, condition) in conditions.iter().enumerate() {
            let answer = format!("{:>1$}", choices >> bit & 1, condition.len());
            forced.replace_range(condition.clone(), &answer);
        }
        forced
    }))
}
