//! Words what is wrong with a suppression comment, which has no model behind it.

use crate::finding::Advice;
use crate::source::Name;

pub(crate) enum SuppressionFault {
    NamesNoRule,
    CoversNoBlock,
    /// With the complaint about the name.
    UnknownRule(String),
    Unused(Name),
}

impl SuppressionFault {
    pub const LABEL: &str = "has no effect";

    pub fn message(self) -> String {
        match self {
            Self::NamesNoRule => "this comment names no rule".into(),
            Self::CoversNoBlock => {
                "this comment is not above or inside a `resource` or `module` block".into()
            }
            Self::UnknownRule(complaint) => complaint,
            Self::Unused(rule) => format!("this comment suppresses no finding of `{rule}`"),
        }
    }

    pub fn advice() -> Advice {
        Advice::new("manual", "Correct the comment, or remove it.")
    }
}
