//! Which managed resources a data source would find.

use wildmatch::WildMatch;

use super::text_index::{Pattern, TextIndex};
use super::{Assumption, Evidence, Identity, InstanceId, Link, Model, Naming, Truth, Via};
use crate::catalog::{LinkEntry, Lookup};
use crate::eval::Value;
use crate::links::Candidates;
use crate::source::Name;

/// One thing that a lookup asks of what it finds: any of the values will do.
pub(crate) struct Criterion<'a> {
    pub subject: Subject<'a>,
    pub values: Value,
}

pub(crate) enum Subject<'a> {
    Attribute(&'a str),
    Tag(Value),
    /// Whether it is one that AWS made by default.
    Default,
    /// A filter that the catalog does not know, or whose name is unknown.
    Unknown,
}

/// The resources of a kind, by the text of one tag or attribute.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct IndexKey {
    pub kind: Name,
    pub is_tag: bool,
    pub name: Name,
}

impl Subject<'_> {
    /// The index in which to look this up, if it is a text with a known name.
    pub fn index_key(&self, kind: &str) -> Option<IndexKey> {
        let (is_tag, name) = match self {
            Self::Tag(Value::String(key)) => (true, &**key),
            Self::Attribute(path) => (false, *path),
            Self::Tag(_) | Self::Default | Self::Unknown => return None,
        };
        Some(IndexKey { kind: kind.into(), is_tag, name: name.into() })
    }
}

/// What a lookup asks for, where `value` gives the values of its arguments.
pub(crate) fn criteria<'l>(
    lookup: &'l Lookup,
    mut value: impl FnMut(&str) -> Value,
) -> Vec<Criterion<'l>> {
    let mut all = Vec::new();
    for (argument, attribute) in &lookup.arguments {
        all.push(Criterion { subject: Subject::Attribute(attribute), values: value(argument) });
    }
    for argument in &lookup.defaults {
        all.push(Criterion { subject: Subject::Default, values: value(argument) });
    }
    for tag in value("tags").members().unwrap_or_default() {
        all.push(Criterion { subject: Subject::Tag(tag.key), values: tag.value });
    }
    for (guard, filter) in value("filter").leaves() {
        let name = filter.at_path("name");
        let name = if guard.is_sure() { name.as_str() } else { None };
        let subject = match name {
            Some(name) if name.starts_with("tag:") => Subject::Tag(Value::string(&name[4..])),
            Some(name) if lookup.defaults.iter().any(|it| it == name) => Subject::Default,
            name => name
                .and_then(|name| lookup.filters.get(name))
                .map_or(Subject::Unknown, |attribute| Subject::Attribute(attribute)),
        };
        all.push(Criterion { subject, values: filter.at_path("values") });
    }
    all.retain(|it| !matches!(it.values, Value::Null));
    all
}

impl Criterion<'_> {
    pub fn wants_default(&self) -> bool {
        matches!(self.subject, Subject::Default)
            && self.values.leaves().iter().any(|(_, leaf)| leaf.to_bool() == Some(true))
    }
}

impl Model<'_> {
    pub(super) fn found_by(&self, data: InstanceId, lookup: &Lookup) -> Vec<Link> {
        let criteria = criteria(lookup, |path| self.value(data, path));
        let via = Via::Lookup(data);
        // One that is given an id or a name finds just what that stands for, here or elsewhere.
        if let Some(given) =
            criteria.iter().find(|it| matches!(it.subject, Subject::Attribute("id")))
        {
            let links =
                self.identify(data, &given.values, &lookup.kind, Naming::AsUsual).into_iter();
            // Given a reference, it follows what that refers to, and hides nothing.
            return links
                .map(|link| if link.via == Via::Directly { link } else { Link { via, ..link } })
                .collect();
        }
        let matching = |candidate| {
            let mut evidence = self.in_reach(data, candidate, &lookup.kind)?;
            for criterion in &criteria {
                match self.meets(data, candidate, criterion) {
                    Truth::No => return None,
                    Truth::Unknown => evidence = evidence.possibly(Assumption::Finds(data)),
                    Truth::Yes => {}
                }
            }
            Some(Link { target: Identity::Managed(candidate), via, evidence })
        };
        let wants_default = criteria.iter().any(Criterion::wants_default);
        let found: Vec<Link> = if wants_default {
            Vec::new()
        } else {
            self.candidates(&lookup.kind, &criteria).into_iter().filter_map(matching).collect()
        };
        let itself = || Link {
            target: Identity::Foreign(Value::Resource(data).fingerprint()),
            via,
            evidence: Evidence::default(),
        };
        if found.is_empty() { vec![itself()] } else { found }
    }

    /// Those that the most selective criterion leaves. Trying each lookup on every subnet would
    /// take quadratic time.
    fn candidates(&self, kind: &str, criteria: &[Criterion]) -> Vec<InstanceId> {
        let mut indexed = Vec::new();
        for Criterion { subject, values } in criteria {
            let Some(key) = subject.index_key(kind) else { continue };
            indexed.push((
                self.texts.get(key, || self.text_index(kind, subject)),
                self.patterns(values),
            ));
        }
        let narrowed = indexed.iter().map(|(index, wanted)| index.candidates(wanted));
        match narrowed.min_by_key(Candidates::count) {
            Some(fewest) => fewest.list(),
            None => self.of_kind(kind),
        }
    }

    fn text_index(&self, kind: &str, subject: &Subject) -> TextIndex {
        let anything = || Value::string("*");
        let mut texts = Vec::new();
        for candidate in self.of_kind(kind) {
            let links = &self.entry(candidate).links;
            let value = match subject {
                Subject::Tag(key) => self.value(candidate, "tags").entry(key),
                // A link is compared by its target, and AWS fills in what is not set.
                Subject::Attribute(path) if links.iter().all(|link| link.path != *path) => {
                    let value = self.value(candidate, path);
                    let is_unset = value.leaves().iter().any(|(_, it)| matches!(it, Value::Null));
                    if is_unset { anything() } else { value }
                }
                _ => anything(),
            };
            texts.extend(self.patterns(&value).into_iter().map(|pattern| (pattern, candidate)));
        }
        TextIndex::new(texts)
    }

    /// Each text that a value may be.
    fn patterns(&self, value: &Value) -> Vec<Pattern> {
        let texts = value.leaves().into_iter().map(|(_, leaf)| self.spell(&leaf));
        texts.filter(|text| !text.is_invalid()).map(|text| Pattern::of(&text)).collect()
    }

    fn meets(&self, data: InstanceId, candidate: InstanceId, criterion: &Criterion) -> Truth {
        let actual = match &criterion.subject {
            Subject::Unknown => return Truth::Unknown,
            Subject::Default => return Truth::Yes,
            Subject::Tag(key) => self.value(candidate, "tags").entry(key),
            Subject::Attribute(path) => {
                match self.entry(candidate).links.iter().find(|link| link.path == **path) {
                    Some(link) => {
                        return self.same_target(data, &criterion.values, candidate, link);
                    }
                    None => self.value(candidate, path),
                }
            }
        };
        let (wanted, actual) = (criterion.values.leaves(), actual.leaves());
        let is_tag = matches!(criterion.subject, Subject::Tag(_));
        let pairs = wanted
            .iter()
            .flat_map(|(_, wanted)| actual.iter().map(move |(_, actual)| (wanted, actual)));
        let answers = pairs.map(|(wanted, actual)| match actual {
            // An argument that is not set is false, or left to AWS.
            Value::Null if !is_tag => {
                wanted.to_bool().map_or(Truth::Unknown, |wanted| (!wanted).into())
            }
            _ => text_matches(&self.spell(wanted), &self.spell(actual)),
        });
        answers.max().unwrap_or(Truth::No)
    }

    /// Whether the lookup and the candidate refer to one thing, such as one VPC.
    fn same_target(
        &self,
        data: InstanceId,
        wanted: &Value,
        candidate: InstanceId,
        link: &LinkEntry,
    ) -> Truth {
        let is_unread = wanted.unread_source().is_some();
        let wanted = self.identify(data, wanted, &link.kind, Naming::AsUsual);
        let actual = self.identify(
            candidate,
            &self.value(candidate, &link.path),
            &link.kind,
            Naming::AsUsual,
        );
        let is_sure =
            |link: &&Link| link.evidence.confidence() > crate::level::Confidence::Possible;
        let shared: Vec<&Link> =
            wanted.iter().filter(|a| actual.iter().any(|b| a.target == b.target)).collect();
        let are_foreign = || wanted.iter().chain(&actual).all(|link| link.managed().is_none());
        match shared.iter().find(|link| is_sure(link)) {
            Some(_) => Truth::Yes,
            None if !shared.is_empty() || is_unread || are_foreign() => Truth::Unknown,
            None => Truth::No,
        }
    }
}

/// Compares a filter value, which may hold wildcards, with a text. Either may be partly unknown.
fn text_matches(wanted: &Value, actual: &Value) -> Truth {
    // An unknown part matches itself, and becomes a wildcard to see whether a match is possible.
    let spell = |text: &Value, unknown: &dyn Fn(&Value) -> String| -> String {
        text.parts()
            .iter()
            .map(|part| part.to_text().map_or_else(|| unknown(part), |text| text.to_string()))
            .collect()
    };
    let token = |part: &Value| format!("\u{1}{}\u{1}", part.fingerprint());
    if actual.is_invalid() {
        return Truth::No;
    }
    if WildMatch::new(&spell(wanted, &token)).matches(&spell(actual, &token)) {
        return Truth::Yes;
    }
    let is_possible = match actual.to_text() {
        Some(known) => WildMatch::new(&spell(wanted, &|_| "*".into())).matches(&known),
        None => Pattern::of(wanted).may_equal(&Pattern::of(actual)),
    };
    if is_possible { Truth::Unknown } else { Truth::No }
}
