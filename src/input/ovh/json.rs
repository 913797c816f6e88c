//! JSON values that know their place.

use crate::source::{File, Located, Place};
use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use std::sync::Arc;

/// Something that the platform would refuse or misread.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub place: Place,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy)]
pub(super) struct Json<'a> {
    pub value: &'a Value<'a>,
    pub file: &'a Arc<File>,
    /// The length of a brace that was put before the file's text.
    pub shift: usize,
}

impl Json<'_> {
    fn place_of(self, ranged: &impl Ranged) -> Place {
        Place::new(
            self.file,
            ranged.start().saturating_sub(self.shift)..ranged.end().saturating_sub(self.shift),
        )
    }

    pub(super) fn place(self) -> Place {
        self.place_of(self.value)
    }

    /// Follows keys joined by dots. A null counts as absent.
    pub(super) fn get(self, path: &str) -> Option<Self> {
        let value = path
            .split('.')
            .try_fold(self.value, |value, key| Some(&value.as_object()?.get(key)?.value))?;
        value.as_null_keyword().is_none().then_some(Self { value, ..self })
    }

    pub(super) fn entries(self) -> impl Iterator<Item = (Located<String>, Self)> {
        self.value.as_object().into_iter().flat_map(|object| &object.properties).map(
            move |property| {
                let key = Located {
                    value: property.name.as_str().to_owned(),
                    place: self.place_of(&property.name),
                };
                (key, Self { value: &property.value, ..self })
            },
        )
    }

    /// The elements of an array. Anything else is taken for an array of one.
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let elements =
            self.value.as_array().map_or(std::slice::from_ref(self.value), |array| &array.elements);
        elements.iter().map(move |value| Self { value, ..self })
    }

    /// A string, number or truth value as text. The platform quotes them at will.
    pub(super) fn text(self) -> Option<Located<String>> {
        let value = match self.value {
            Value::StringLit(text) => text.value.trim().to_owned(),
            Value::NumberLit(number) => number.value.to_owned(),
            Value::BooleanLit(truth) => truth.value.to_string(),
            _ => return None,
        };
        (!value.is_empty()).then(|| Located { value, place: self.place() })
    }

    pub(super) fn texts(self) -> Vec<String> {
        self.items().filter_map(|item| Some(item.text()?.value)).collect()
    }

    pub(super) fn text_at(self, path: &str) -> Option<Located<String>> {
        self.get(path)?.text()
    }

    pub(super) fn flag(self, path: &str) -> Option<bool> {
        self.text_at(path).map(|flag| !["false", "0"].contains(&flag.value.to_lowercase().as_str()))
    }

    /// A whole number of at least 1.
    pub(super) fn count(self) -> Option<u64> {
        self.text()?.value.trim_end_matches(".0").parse().ok().filter(|number| *number > 0)
    }
}
