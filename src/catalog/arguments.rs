//! What a provider plans when an argument changes: the tables in `rules/arguments`.
//!
//! A table has a section for each resource type, and in it a row of tab-separated cells for each
//! argument: its dotted path, its [`Layout`], a letter for each [`Move`], what it is when
//! [`Omitted`], and a condition. A row with a condition comes before the one that it overrides.
//! An argument without a row is updated in place.
//!
//! The tables stay text until an edit is compared, and only the rows that it asks for are parsed.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

const TABLES: [&str; 2] = [
    include_str!("../../rules/arguments/aws.tsv"),
    include_str!("../../rules/arguments/other.tsv"),
];

/// A way in which a value changes, in the order of a row's letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    /// To another value. In a collection, one of several elements does.
    Change,
    Set,
    Unset,
    /// It, or an element, becomes known only after the apply.
    Pending,
    Grow,
    Shrink,
    /// Every element is another.
    Swap,
    /// A whole collection becomes known only after the apply.
    WhollyPending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Response {
    Nothing,
    Update,
    Replace,
    /// It depends on the values, or the provider would not say.
    Untold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Value,
    List,
    Set,
    Map,
    Block,
    BlockSet,
    /// No argument, but an attribute that the provider may compute anew in an update.
    Result,
}

/// What an argument is when the configuration leaves it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Omitted {
    Null,
    /// In JSON.
    Default(&'static str),
    /// AWS chooses.
    Computed,
    /// The provider makes up a name.
    Generated,
    /// Null, and a value that is given must not be shown.
    Secret,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    pub path: &'static str,
    pub layout: Layout,
    letters: &'static str,
    pub omitted: Omitted,
    /// The row applies only where the argument at a path has a value, which is in JSON.
    pub when: Option<(&'static str, &'static str)>,
}

impl Argument {
    fn parse(row: &'static str) -> Self {
        let mut cells = row.split('\t');
        let mut cell = || cells.next().unwrap_or_default();
        let (path, layout, letters, omitted, when) = (cell(), cell(), cell(), cell(), cell());
        let layout = match layout {
            "list" => Layout::List,
            "set" => Layout::Set,
            "map" => Layout::Map,
            "block" => Layout::Block,
            "block-set" => Layout::BlockSet,
            "result" => Layout::Result,
            _ => Layout::Value,
        };
        let omitted = match omitted {
            "" => Omitted::Null,
            "computed" => Omitted::Computed,
            "generated" => Omitted::Generated,
            "secret" => Omitted::Secret,
            json => Omitted::Default(json),
        };
        Self { path, layout, letters, omitted, when: when.split_once('=') }
    }

    pub fn response(&self, to: Move) -> Response {
        match self.letters.as_bytes().get(to as usize) {
            Some(b'R') => Response::Replace,
            Some(b'u') => Response::Update,
            Some(b'-') => Response::Nothing,
            // The move could not be tried, as a required argument cannot be unset.
            Some(b'.') if to != Move::Change => self.response(Move::Change),
            // What updates in every move that could be tried is not one that forces replacement.
            _ if self.letters.contains('u') && !self.may_replace() => Response::Update,
            _ => Response::Untold,
        }
    }

    pub fn may_replace(&self) -> bool {
        self.letters.contains('R')
    }

    /// Whether the order of its elements means nothing.
    pub fn is_unordered(&self) -> bool {
        matches!(self.layout, Layout::Set | Layout::BlockSet)
    }
}

/// The rows of one resource type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arguments {
    own: &'static str,
    /// Those that all types of its provider share.
    shared: &'static str,
}

impl Arguments {
    /// `None` for a type of which it is not known what replaces it.
    pub fn of(type_name: &str) -> Option<Self> {
        let provider = type_name.split_inclusive('_').next().unwrap_or_default();
        let shared = sections().get(provider).copied().unwrap_or_default();
        let own = sections().get(type_name).copied();
        let arguments = Self { own: own.unwrap_or_default(), shared };
        (own.is_some() || arguments.named("*").next().is_some()).then_some(arguments)
    }

    fn rows(self) -> impl Iterator<Item = &'static str> {
        let lines = self.own.lines().chain(self.shared.lines());
        lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
    }

    fn named(self, path: &str) -> impl Iterator<Item = Argument> {
        self.rows().filter(move |row| row.split('\t').next() == Some(path)).map(Argument::parse)
    }

    pub fn all(self) -> impl Iterator<Item = Argument> {
        self.rows().map(Argument::parse)
    }

    /// The rows of one argument. The last has no condition.
    pub fn at(self, path: &str) -> Vec<Argument> {
        let rows: Vec<Argument> = self.named(path).collect();
        if rows.is_empty() { self.named("*").collect() } else { rows }
    }

    /// Whether the arguments inside a block have rows of their own.
    pub fn looks_inside(self, block: &str) -> bool {
        self.rows().any(|row| row.strip_prefix(block).is_some_and(|rest| rest.starts_with('.')))
    }
}

fn sections() -> &'static FxHashMap<&'static str, &'static str> {
    static SECTIONS: OnceLock<FxHashMap<&str, &str>> = OnceLock::new();
    SECTIONS.get_or_init(|| {
        let sections = TABLES.iter().flat_map(|table| table.split("\n[").skip(1));
        sections.filter_map(|section| section.split_once(']')).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    #[test]
    fn every_aws_type_that_is_held_or_holds_has_rows() {
        let mut missing: Vec<&str> = Vec::new();
        for (name, entry) in Catalog::builtin().types() {
            let takes_part = entry.kind.is_some() || !entry.holds.is_empty();
            if name.starts_with("aws_") && takes_part && Arguments::of(name).is_none() {
                missing.push(name);
            }
        }
        // This one is a data source.
        missing.retain(|name| *name != "aws_iam_policy_document");
        assert!(missing.is_empty(), "run scripts/replacing_arguments.py for {missing:?}");
    }

    #[test]
    fn a_row_with_a_condition_comes_before_the_usual_one() {
        let [network, usual] = Arguments::of("aws_lb").unwrap().at("subnets")[..] else {
            panic!("expected two rows");
        };
        assert_eq!(network.when, Some(("load_balancer_type", "\"network\"")));
        assert_eq!(network.response(Move::Shrink), Response::Replace);
        assert_eq!(usual.response(Move::Shrink), Response::Update);
    }

    #[test]
    fn only_a_row_for_any_argument_covers_a_whole_provider() {
        assert!(Arguments::of("random_pet").unwrap().at("length")[0].may_replace());
        assert!(Arguments::of("aws_no_such_type").is_none());
    }
}
