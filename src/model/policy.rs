//! Whether an IAM policy allows an action. Conditions and `Deny` statements are not evaluated.

use wildmatch::WildMatch;

use super::identity::name_in_arn;
use super::{InstanceId, Model, kind};
use crate::address::Mode;
use crate::catalog::{Field, ManagedPolicies};
use crate::eval::{Term, Value, decode_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coverage {
    No,
    /// The policy, or the part that matters, could not be read. It may allow anything.
    Unreadable,
    Yes,
}

#[derive(Clone, Debug)]
pub(super) enum Policy {
    Arn(Value),
    Document(Value),
    /// A service-linked role has what its service needs.
    Everything,
}

/// The keys of a statement: in JSON, and in the data source that writes JSON.
struct Keys([&'static str; 4]);

const JSON: Keys = Keys(["Effect", "Action", "NotAction", "Resource"]);
const BLOCK: Keys = Keys(["effect", "actions", "not_actions", "resources"]);

/// How deep documents may be merged from others.
const MERGES: usize = 4;

impl Model<'_> {
    /// `owner` is the resource in whose arguments the policy is named.
    pub(super) fn coverage(&self, owner: InstanceId, policy: &Policy, action: &str) -> Coverage {
        match policy {
            Policy::Everything => Coverage::Yes,
            Policy::Document(document) => self.document_coverage(document, action, MERGES),
            Policy::Arn(arn) => {
                let own = self
                    .identify(owner, arn, kind::POLICY, false)
                    .into_iter()
                    .filter_map(|link| link.managed());
                let own = own
                    .map(|policy| {
                        self.document_coverage(&self.field(policy, Field::Document), action, MERGES)
                    })
                    .max();
                own.unwrap_or_else(|| {
                    match self.managed_policy(arn).and_then(|(name, is_aws)| {
                        Some((ManagedPolicies::get().allows(&name, action)?, is_aws))
                    }) {
                        Some((true, _)) => Coverage::Yes,
                        Some((false, true)) => Coverage::No,
                        _ => Coverage::Unreadable,
                    }
                })
            }
        }
    }

    /// The name of the policy that an ARN or a lookup names, and whether it is sure to be AWS's.
    pub(super) fn managed_policy(&self, arn: &Value) -> Option<(String, bool)> {
        let mut named = arn.clone();
        if let Some(Term::Attribute { instance, .. }) = arn.term() {
            let lookup = self
                .catalog
                .lookup(&self.address(*instance).resource.type_name)
                .filter(|lookup| lookup.kind == kind::POLICY)?;
            named = lookup
                .arguments
                .keys()
                .map(|argument| self.value(*instance, argument))
                .find(|value| !matches!(value, Value::Null))?;
        }
        let is_aws = named
            .parts()
            .iter()
            .filter_map(Value::as_str)
            .any(|text| text.contains(":aws:policy/"));
        let is_customers = !is_aws
            && named.parts().iter().filter_map(Value::as_str).any(|text| text.contains(":policy/"));
        Some((
            name_in_arn(&named).unwrap_or(named).as_str().filter(|_| !is_customers)?.to_owned(),
            is_aws,
        ))
    }

    fn document_coverage(&self, document: &Value, action: &str, merges: usize) -> Coverage {
        let of_leaf = |(_, leaf): &(_, Value)| match leaf.term() {
            _ if leaf.is_blank() == Some(true) => Coverage::No,
            // `flatten` cannot tell that a document is not a list.
            Some(Term::Index(whole, key)) if matches!(key.term(), Some(Term::Key(_))) => {
                self.document_coverage(whole, action, merges)
            }
            Some(Term::Attribute { instance, .. })
                if self.address(*instance).resource.mode == Mode::Data && merges > 0 =>
            {
                let entry = self.entry(*instance);
                let merged =
                    [Field::Sources, Field::Overrides, Field::OldSource, Field::OldOverride].map(
                        |it| self.document_coverage(&self.field(*instance, it), action, merges - 1),
                    );
                let own = entry.path(Field::Statements).map_or(Coverage::Unreadable, |path| {
                    statements(&self.value(*instance, path), &BLOCK, action)
                });
                merged.into_iter().fold(own, Ord::max)
            }
            _ => decode_json(leaf).map_or(Coverage::Unreadable, |json| {
                statements(&json.at_path("Statement"), &JSON, action)
            }),
        };
        document.leaves().iter().map(of_leaf).max().unwrap_or(Coverage::No)
    }
}

fn statements(
    statements: &Value,
    Keys([effect, actions, not_actions, resources]): &Keys,
    action: &str,
) -> Coverage {
    let of_statement = |(_, statement): &(_, Value)| {
        let field = |key| {
            statement
                .at_path(key)
                .leaves()
                .into_iter()
                .map(|(_, leaf)| leaf)
                .filter(|leaf| !matches!(leaf, Value::Null))
                .collect::<Vec<_>>()
        };
        let listed =
            |patterns: Vec<Value>| patterns.iter().map(|pattern| names(pattern, action)).max();
        let is_denial =
            field(effect).iter().map(|it| it.as_str() == Some("Deny")).min() == Some(true);
        let is_elsewhere =
            field(resources).iter().map(|resource| is_of_other_service(resource, action)).min()
                == Some(true);
        match (listed(field(actions)), listed(field(not_actions))) {
            _ if is_denial || is_elsewhere => Coverage::No,
            (Some(coverage), _) => coverage,
            (None, Some(Coverage::No)) => Coverage::Yes,
            (None, Some(Coverage::Unreadable)) => Coverage::Unreadable,
            (None, _) => Coverage::No,
        }
    };
    statements.leaves().iter().map(of_statement).max().unwrap_or(Coverage::No)
}

fn names(pattern: &Value, action: &str) -> Coverage {
    let loosest: String = pattern.parts().iter().map(|part| part.as_str().unwrap_or("*")).collect();
    match WildMatch::new_case_insensitive(&loosest).matches(action) {
        false => Coverage::No,
        true if pattern.is_known() => Coverage::Yes,
        true => Coverage::Unreadable,
    }
}

/// `"Action": "*"` on a bucket allows nothing in EC2.
fn is_of_other_service(resource: &Value, action: &str) -> bool {
    let text: String = resource.parts().iter().map(|part| part.as_str().unwrap_or("*")).collect();
    let service = text.strip_prefix("arn:").and_then(|rest| rest.split(':').nth(1));
    service.is_some_and(|service| {
        !WildMatch::new(service).matches(action.split(':').next().unwrap_or_default())
    })
}
