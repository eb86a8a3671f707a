//! Tells whose a thing is, by the rows of `rules/interfaces.toml`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

use super::inventory::Thing;
use super::{Blocker, Verdict};
use crate::catalog::INTERFACE_OWNERS;
use crate::version::Versions;
use crate::words::printable;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Row {
    service: String,
    noun: String,
    #[serde(rename = "match")]
    patterns: BTreeMap<String, Pattern>,
    pub lookup: Option<Lookup>,
    #[serde(default)]
    pub types: Vec<String>,
    #[serde(default)]
    pub maybe: Vec<String>,
    #[serde(default)]
    pub leaves: Leaves,
    pub swept: Option<Versions>,
    #[serde(default)]
    pub ordinary: bool,
    #[serde(default)]
    verdict: Verdict,
    reason: String,
    #[serde(default)]
    commands: Vec<String>,
    rule: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Lookup {
    Ec2Tags,
    BalancerTags,
    ClassicTags,
    Functions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Leaves {
    #[default]
    Update,
    Delete,
    Never,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    /// Unicode's word characters would take a millisecond each to compile.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text.replace(r"\w", "[[:word:]]")).map(Self)
    }
}

pub(super) fn rows() -> &'static [Row] {
    #[derive(Deserialize)]
    struct File {
        owners: Vec<Row>,
    }
    static FILE: OnceLock<File> = OnceLock::new();
    &FILE
        .get_or_init(|| {
            toml::from_str(INTERFACE_OWNERS)
                .unwrap_or_else(|error| panic!("rules/interfaces.toml: {error}"))
        })
        .owners
}

/// The first row that matches, and the thing's fields with what its patterns capture. The last
/// row matches anything.
pub(super) fn classify(thing: &Thing) -> (&'static Row, Thing) {
    let matches = |row: &&Row| {
        row.patterns
            .iter()
            .all(|(field, pattern)| thing.get(field).is_some_and(|value| pattern.0.is_match(value)))
    };
    let row = rows().iter().find(matches).unwrap_or(&rows()[rows().len() - 1]);
    let mut fields = thing.clone();
    for (field, Pattern(pattern)) in &row.patterns {
        let captures = pattern.captures(&thing[field]);
        fields.extend(pattern.capture_names().flatten().filter_map(|name| {
            Some((name.to_owned(), captures.as_ref()?.name(name)?.as_str().to_owned()))
        }));
    }
    let arn = fill("arn:{partition}:elasticloadbalancing:{region}:{account}:loadbalancer/", thing);
    fields.extend(
        arn.zip(thing.get("description").and_then(|it| it.strip_prefix("ELB ")))
            .map(|(arn, path)| ("balancer".into(), arn + path)),
    );
    (row, fields)
}

/// `None` if a placeholder has no value.
fn fill(template: &str, fields: &Thing) -> Option<String> {
    let mut parts = template.split('{');
    let start = parts.next()?.to_owned();
    parts.try_fold(start, |text, part| {
        part.split_once('}').and_then(|(name, rest)| Some(text + fields.get(name)? + rest))
    })
}

/// Words are split before they are filled and quoted, so no value can add one.
fn command(template: &str, fields: &Thing) -> Option<String> {
    let mut words: Vec<&str> = template.split(' ').collect();
    if words[0] == "aws" {
        words.extend(["--region", "{region}"]);
        words.extend(if fields.contains_key("profile") {
            &["--profile", "{profile}"][..]
        } else {
            &[]
        });
    }
    let quoted = words
        .into_iter()
        .map(|word| Some(shlex::try_quote(&printable(&fill(word, fields)?)).ok()?.into_owned()));
    Some(quoted.collect::<Option<Vec<_>>>()?.join(" "))
}

pub(super) fn blocker(thing: &Thing) -> Blocker {
    let (row, fields) = classify(thing);
    let field = |name: &str| fields.get(name).cloned();
    let is_unknown = row.service == "unknown";
    let clues = ["description", "type", "requester"]
        .iter()
        .filter(|_| is_unknown)
        .filter_map(|name| Some(format!("{name} \"{}\"", field(name)?)));
    let clues = Some(clues.collect::<Vec<_>>().join(", "))
        .filter(|clues| !clues.is_empty())
        .map(|clues| format!("({clues})"));
    let name = field("owner")
        .or(clues)
        .or_else(|| field("name"))
        .map(|name| format!(" {name}"))
        .unwrap_or_default();
    Blocker {
        id: field("id").unwrap_or_default(),
        service: &row.service,
        what: format!(
            "{}{name}",
            if name.is_empty() { row.noun.trim_end_matches(',') } else { &row.noun }
        ),
        owner: field("owner"),
        verdict: row.verdict,
        reason: fill(&row.reason, &fields).unwrap_or_default(),
        commands: row.commands.iter().filter_map(|template| command(template, &fields)).collect(),
        rule: row.rule.as_deref(),
        address: None,
        location: None,
        instances: Vec::new(),
        key: field("key"),
        is_rule: fields.get("kind").is_some_and(|kind| kind == "rule"),
        row,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_row_advises_touching_an_interface_that_is_attached_or_managed() {
        for row in rows()
            .iter()
            .filter(|row| row.commands.iter().any(|it| it.contains("-network-interface ")))
        {
            let pattern = |field: &str| row.patterns.get(field).map(|it| it.0.as_str());
            assert_eq!(
                (pattern("status"), pattern("managed")),
                (Some("^available$"), Some("^false$")),
                "{}",
                row.noun
            );
        }
    }

    #[test]
    fn rows_name_rules_that_exist_and_the_last_matches_anything() {
        let mut named = rows().iter().filter_map(|row| row.rule.as_deref());
        assert!(named.all(|name| crate::rules::BUILTIN.iter().any(|rule| rule.name == name)));
        assert!(rows().last().unwrap().patterns.is_empty());
    }

    #[test]
    fn a_value_stays_one_word_of_a_command() {
        let fields = Thing::from([
            ("owner".into(), "a b; $(x)\n".into()),
            ("region".into(), "eu-west-1".into()),
        ]);
        let words = shlex::split(&command("aws x --name {owner}", &fields).unwrap()).unwrap();
        assert_eq!(words, ["aws", "x", "--name", "a b; $(x)\\n", "--region", "eu-west-1"]);
    }
}
