//! What a condition comes to, and why.

use crate::engine::Support;
use crate::plan::Node;

/// Whether a scan skips partitions, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pruned,
    Runtime,
    Unknown,
    Full,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pruned => "pruned",
            Self::Runtime => "runtime",
            Self::Unknown => "unknown",
            Self::Full => "full",
        }
    }
}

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
    /// It skips no partition, but may skip files.
    Statistics,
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
