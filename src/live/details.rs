//! The second lookups: the tags of an interface's owner, and the users of a Lambda interface. One
//! that fails costs only that detail.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::client::{Client, Failure};
use super::inventory::Thing;
use super::operation::{self as op, Operation};
use super::owners::{self, Lookup};
use super::xml::{items, text};

/// Elastic Load Balancing describes the tags of this many balancers at once.
const BALANCERS: usize = 20;

#[derive(Default)]
pub(super) struct Details {
    /// More fields, by the owner that they are about.
    fields: FxHashMap<String, Vec<(String, String)>>,
    functions: Option<Vec<Value>>,
    failures: Vec<(Lookup, String)>,
}

/// The lookup that tells more of a thing, and whom it is about.
fn wanted(thing: &Thing) -> Option<(Lookup, String)> {
    let (row, fields) = owners::classify(thing);
    let about = if row.lookup? == Lookup::BalancerTags { "balancer" } else { "owner" };
    Some((row.lookup?, fields.get(about).cloned().unwrap_or_default()))
}

impl Details {
    pub async fn fetch<'t>(client: &Client<'_>, things: impl Iterator<Item = &'t Thing>) -> Self {
        let all: BTreeSet<(Lookup, String)> = things.filter_map(wanted).collect();
        let of = |lookup| {
            all.iter().filter(|it| it.0 == lookup).map(|it| it.1.as_str()).collect::<Vec<_>>()
        };
        let mut details = Self::default();
        match client.list(op::TAGS, "resource-id", &of(Lookup::Ec2Tags)).await {
            Ok(tags) => tags.iter().for_each(|tag| {
                details.add(
                    text(&tag["resourceId"]),
                    &format!("owner-tag:{}", text(&tag["key"])),
                    text(&tag["value"]),
                )
            }),
            Err(failure) => details.failures.push((Lookup::Ec2Tags, failure.message)),
        }
        details
            .balancers(client, Lookup::BalancerTags, op::BALANCER_TAGS, &of(Lookup::BalancerTags))
            .await;
        details
            .balancers(client, Lookup::ClassicTags, op::CLASSIC_TAGS, &of(Lookup::ClassicTags))
            .await;
        if !of(Lookup::Functions).is_empty() {
            let listed = client
                .pages(
                    op::FUNCTIONS,
                    vec![("FunctionVersion".into(), "ALL".into())],
                    ("NextMarker", "Marker"),
                )
                .await;
            details.functions = listed
                .map_err(|failure| details.failures.push((Lookup::Functions, failure.message)))
                .ok();
        }
        details
    }

    fn add(&mut self, owner: &str, name: &str, value: &str) {
        self.fields.entry(owner.to_owned()).or_default().push((name.to_owned(), value.to_owned()));
    }

    async fn balancers(
        &mut self,
        client: &Client<'_>,
        lookup: Lookup,
        operation: Operation,
        names: &[&str],
    ) {
        let describe = async |names: &[&str]| {
            let parameters: Vec<_> = names
                .iter()
                .zip(1..)
                .map(|(name, index)| {
                    (format!("{}s.member.{index}", operation.id), (*name).to_owned())
                })
                .collect();
            client.call(operation, &parameters).await
        };
        let is_gone = |failure: &Failure| failure.code == "LoadBalancerNotFound";
        let mut batches: Vec<&[&str]> = names.chunks(BALANCERS).collect();
        while !batches.is_empty() {
            let asked = std::mem::take(&mut batches);
            for (reply, names) in
                join_all(asked.iter().map(|names| describe(names))).await.into_iter().zip(asked)
            {
                match (reply, names) {
                    (Ok(reply), _) => {
                        for balancer in items(&reply[operation.list]) {
                            let owner = text(&balancer[operation.id]);
                            items(&balancer["Tags"]).iter().for_each(|tag| {
                                self.add(
                                    owner,
                                    &format!("owner-tag:{}", text(&tag["Key"])),
                                    text(&tag["Value"]),
                                )
                            });
                        }
                    }
                    (Err(failure), [name]) if is_gone(&failure) => {
                        self.add(name, "owner-gone", "true")
                    }
                    // One balancer that is gone fails its whole batch.
                    (Err(failure), _) if is_gone(&failure) => batches.extend(names.chunks(1)),
                    (Err(failure), _) => self.failures.push((lookup, failure.message)),
                }
            }
        }
    }

    /// A thing with what more is known of it; a shared interface, once for each of its users. Also
    /// what could not be learned.
    pub fn refine(&self, thing: &Thing) -> (Vec<Thing>, Option<&str>) {
        let Some((lookup, owner)) = wanted(thing) else { return (vec![thing.clone()], None) };
        let with = |more: &[(String, String)]| {
            thing.clone().into_iter().chain(more.iter().cloned()).collect::<Thing>()
        };
        let refined = match &self.functions {
            Some(functions) if lookup == Lookup::Functions => {
                let named = |it: &Value| {
                    with(
                        &[("function", "FunctionName"), ("version", "Version")]
                            .map(|(name, key)| (name.into(), text(&it[key]).into())),
                    )
                };
                let users: Vec<Thing> =
                    functions.iter().filter(|function| uses(function, thing)).map(named).collect();
                if users.is_empty() {
                    vec![with(&[("users".into(), "none".into())])]
                } else {
                    users
                }
            }
            _ => vec![with(self.fields.get(&owner).map_or(&[], Vec::as_slice))],
        };
        (
            refined,
            self.failures
                .iter()
                .find(|(failed, _)| *failed == lookup)
                .map(|(_, message)| message.as_str()),
        )
    }
}

/// Lambda shares an interface among all that have its subnet and exactly its groups.
fn uses(function: &Value, interface: &Thing) -> bool {
    let network = &function["VpcConfig"];
    let groups: BTreeSet<&str> = items(&network["SecurityGroupIds"]).iter().map(text).collect();
    let field = |name| interface.get(name).map_or("", String::as_str);
    items(&network["SubnetIds"]).iter().any(|subnet| subnet == field("subnet"))
        && groups.into_iter().eq(field("groups").split_terminator(','))
}
