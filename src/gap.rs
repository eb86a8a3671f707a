//! What could not be seen. A gap is always reported, so that silence means "checked".

use crate::source::Location;
use crate::words::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum GapKind {
    SyntaxError,
    UnreadableInput,
    ErroredPlan,
    SourceMismatch,
    LiveCheckFailed,
    LimitExceeded,
    ModuleNotDownloaded,
    ModuleNotFound,
    UnreadVariables,
    LinkNotFollowed,
    UndeclaredReference,
    DuplicateDeclaration,
    UnknownBlock,
    DependencyCycle,
    ExpressionNotRead,
    UntracedValue,
    RootNotInSight,
    PartialPlan,
    EditNotJudged,
    ContentsNotSeen,
}

impl GapKind {
    /// The stable name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::SyntaxError => "syntax-error",
            Self::UnreadableInput => "unreadable-input",
            Self::ErroredPlan => "errored-plan",
            Self::SourceMismatch => "source-mismatch",
            Self::LiveCheckFailed => "live-check-failed",
            Self::LimitExceeded => "limit-exceeded",
            Self::ModuleNotDownloaded => "module-not-downloaded",
            Self::ModuleNotFound => "module-not-found",
            Self::UnreadVariables => "unread-variables",
            Self::LinkNotFollowed => "link-not-followed",
            Self::UndeclaredReference => "undeclared-reference",
            Self::DuplicateDeclaration => "duplicate-declaration",
            Self::UnknownBlock => "unknown-block",
            Self::DependencyCycle => "dependency-cycle",
            Self::ExpressionNotRead => "expression-not-read",
            Self::UntracedValue => "untraced-value",
            Self::RootNotInSight => "root-not-in-sight",
            Self::PartialPlan => "partial-plan",
            Self::EditNotJudged => "edit-not-judged",
            Self::ContentsNotSeen => "contents-not-seen",
        }
    }

    /// So many gaps of this kind, for a summary.
    pub fn tally(self, number: usize) -> String {
        let (noun, state) = match self {
            Self::SyntaxError => ("file", " with a syntax error"),
            Self::UnreadableInput => ("unreadable input", ""),
            Self::ErroredPlan => ("errored plan", ""),
            Self::SourceMismatch => ("plan", " with other source"),
            Self::LiveCheckFailed => ("failed AWS lookup", ""),
            Self::LimitExceeded => ("input", " past a limit"),
            Self::ModuleNotDownloaded => ("module", " not downloaded"),
            Self::ModuleNotFound => ("module", " not found"),
            Self::UnreadVariables => ("root", " with unused variables files"),
            Self::LinkNotFollowed => ("link", " not followed"),
            Self::UndeclaredReference => ("undeclared reference", ""),
            Self::DuplicateDeclaration => ("duplicate declaration", ""),
            Self::UnknownBlock => ("block", " of an unknown type"),
            Self::DependencyCycle => ("dependency cycle", ""),
            Self::ExpressionNotRead => ("expression", " not read"),
            Self::UntracedValue => ("value", " not traced"),
            Self::RootNotInSight => return "subnets from a root that is not in sight".to_owned(),
            Self::PartialPlan => ("partial plan", ""),
            Self::EditNotJudged => ("part", " of the edit not judged"),
            Self::ContentsNotSeen => ("question", " on contents that AWS did not answer"),
        };
        count(number, noun) + state
    }

    /// The permissions to see contents are optional, so `--strict` passes without them.
    pub fn fails_strict(self) -> bool {
        self != Self::ContentsNotSeen
    }

    /// Whether the job could not be done in full, which is exit code 2.
    pub fn is_failure(self) -> bool {
        self <= Self::LiveCheckFailed
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Gap {
    pub kind: GapKind,
    pub message: String,
    pub location: Option<Location>,
}

impl Gap {
    pub fn new(kind: GapKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None }
    }

    pub fn at(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    /// Sorts gaps and drops the repeats that a module with several callers causes.
    pub fn tidy(gaps: &mut Vec<Gap>) {
        gaps.sort_by(|a, b| a.key().cmp(&b.key()));
        gaps.dedup_by(|a, b| a.key() == b.key());
    }

    fn key(&self) -> impl Ord {
        (self.kind, self.location.as_ref().map(Location::key), &self.message)
    }
}
