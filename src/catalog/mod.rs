//! What tfsnag knows of AWS: the data in `rules/`, and any that the user adds. Resource types and
//! attribute paths are named here and nowhere else.

mod bundled;
mod schema;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

#[cfg(feature = "live")]
pub(crate) use bundled::INTERFACE_OWNERS;
pub(crate) use bundled::{BundledOutlines, ManagedPolicies};
pub(crate) use schema::*;

use crate::source::{Name, SourceFile};
use crate::words::printable;

/// The version of the catalog format.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    types: FxHashMap<Name, Arc<Type>>,
    lookups: FxHashMap<Name, Arc<Lookup>>,
    kinds: std::collections::BTreeMap<Name, Arc<Kind>>,
    pub advice: Vec<Advice>,
    pub rules: Vec<(Name, CustomRule)>,
}

impl Catalog {
    /// Parsed on first use, so that a run with nothing to check pays nothing.
    pub fn builtin() -> &'static Catalog {
        static CATALOG: OnceLock<Catalog> = OnceLock::new();
        CATALOG.get_or_init(|| {
            let mut catalog = Catalog::default();
            for (name, text) in bundled::catalog_files() {
                catalog.add(bundled::read::<File>(name, text), |name| name);
            }
            catalog
        })
    }

    /// The built-in catalog with the user's files added, and the outlines that they name.
    pub fn extended(files: &[Arc<SourceFile>]) -> Result<(Catalog, Vec<Outline>), String> {
        let mut catalog = Catalog::builtin().clone();
        let mut outlines = Vec::new();
        let mut uses = Vec::new();
        for file in files {
            let mut parsed: UserFile = parse_toml(file)?;
            if *parsed.version.get_ref() != VERSION {
                let message = format!(
                    "this is catalog version {}, and this tfsnag reads version {VERSION}",
                    parsed.version.get_ref()
                );
                return Err(at_line(file, parsed.version.span().start, &message));
            }
            if let Some(name) =
                parsed.rules.keys().find(|name| !is_custom_rule_name(name.get_ref()))
            {
                return Err(at_line(
                    file,
                    name.span().start,
                    "name your rule PREFIX/NAME, in lower case, such as acme/bucket-not-empty",
                ));
            }
            let dir = file.path.parent().unwrap_or(Path::new(""));
            outlines.extend(
                parsed
                    .outlines
                    .drain(..)
                    .map(|outline| Outline { path: dir.join(&outline.path), ..outline }),
            );
            uses.extend(
                parsed.types.iter().map(|(name, entry)| (file, name.span().start, entry.clone())),
            );
            catalog.add(parsed, toml::Spanned::into_inner);
        }
        for (file, offset, entry) in uses {
            catalog.validate(&entry).map_err(|message| at_line(file, offset, &message))?;
        }
        Ok((catalog, outlines))
    }

    /// An entry for a type that is already known adds to it.
    fn add<V, N>(&mut self, file: File<V, N>, plain: fn(N) -> Name) {
        for (name, entry) in file.types {
            let names: Vec<Name> = entry.aliases.iter().cloned().chain([plain(name)]).collect();
            let entry = Arc::new(entry);
            for name in names {
                self.types
                    .entry(name)
                    .and_modify(|known| Arc::make_mut(known).absorb(&entry))
                    .or_insert_with(|| Arc::clone(&entry));
            }
        }
        self.lookups
            .extend(file.lookups.into_iter().map(|(name, lookup)| (name, Arc::new(lookup))));
        self.kinds.extend(file.kinds.into_iter().map(|(name, kind)| (name, Arc::new(kind))));
        self.advice.extend(file.advice);
        self.rules.extend(file.rules.into_iter().map(|(name, rule)| (plain(name), rule)));
    }

    /// Catches the misspellings that would make an entry do nothing.
    pub fn validate(&self, entry: &Type) -> Result<(), String> {
        let mut kinds = entry
            .kind
            .iter()
            .chain(entry.holds.iter().map(|it| &it.kind))
            .chain(entry.links.iter().map(|it| &it.kind));
        if let Some(kind) = kinds.find(|kind| !self.kinds.contains_key(*kind)) {
            return Err(format!("there is no kind `{kind}`; declare it under [kinds]"));
        }
        let mut names =
            entry.traits.iter().map(|it| &it.name).chain(entry.links.iter().map(|it| &it.name));
        match names
            .find(|name| name.contains('/') && !self.rules.iter().any(|(rule, _)| rule == *name))
        {
            Some(name) => Err(format!("there is no rule `{name}`; declare it under [rules]")),
            None => Ok(()),
        }
    }

    pub fn get(&self, type_name: &str) -> Option<&Type> {
        self.types.get(type_name).map(|entry| &**entry)
    }

    #[cfg(test)]
    pub fn types(&self) -> impl Iterator<Item = (&Name, &Type)> {
        self.types.iter().map(|(name, entry)| (name, &**entry))
    }

    pub fn lookup(&self, type_name: &str) -> Option<&Lookup> {
        self.lookups.get(type_name).map(|entry| &**entry)
    }

    pub fn kind(&self, name: &str) -> &Kind {
        static UNDECLARED: OnceLock<Kind> = OnceLock::new();
        self.kinds.get(name).map_or_else(|| UNDECLARED.get_or_init(Kind::default), AsRef::as_ref)
    }

    pub fn kinds(&self) -> impl Iterator<Item = (&str, &Kind)> {
        self.kinds.iter().map(|(name, kind)| (name.as_str(), &**kind))
    }

    /// Whether an attribute stands for the resource itself.
    pub fn is_identity(&self, type_name: &str, attribute: &str) -> bool {
        let is_listed =
            |entry: &Type| entry.names.iter().chain(&entry.ids).any(|name| name == attribute);
        matches!(attribute, "id" | "arn") || self.get(type_name).is_some_and(is_listed)
    }

    /// The argument that a computed attribute merely repeats.
    pub fn passed_from(&self, type_name: &str, attribute: &str) -> Option<&str> {
        self.get(type_name)?.passes.get(attribute).map(Name::as_str)
    }

    /// The attributes that any rule may ask of a type. Nothing else is taken from a plan.
    pub fn attributes_of(&self, type_name: &str) -> BTreeSet<&str> {
        let own = self.get(type_name).into_iter().flat_map(Type::paths);
        let looked_up = self.lookups.values().filter(|lookup| {
            self.get(type_name).is_some_and(|entry| entry.kind.as_ref() == Some(&lookup.kind))
        });
        let compared = looked_up.flat_map(|lookup| {
            lookup
                .arguments
                .values()
                .chain(lookup.filters.values())
                .map(Name::as_str)
                .chain(["tags"])
        });
        own.chain(compared)
            .chain(["id", "arn", "region"])
            .filter_map(|path| path.split('.').next())
            .collect()
    }
}

fn is_custom_rule_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    name.split_once('/').is_some_and(|(prefix, rest)| is_word(prefix) && is_word(rest))
}

/// Reads a TOML file of the user's. An error names the file and the line.
pub(crate) fn parse_toml<T: serde::de::DeserializeOwned>(file: &SourceFile) -> Result<T, String> {
    toml::from_str(&file.text)
        .map_err(|error| at_line(file, error.span().map_or(0, |span| span.start), error.message()))
}

pub(crate) fn at_line(file: &SourceFile, offset: usize, message: &str) -> String {
    printable(&format!("{}:{}: {message}", file.path.display(), file.line_of(offset) + 1))
}

#[cfg(test)]
mod tests;
