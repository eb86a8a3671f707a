//! One round of questions: each target is asked about in its own region, and only in its own
//! account.

use std::collections::BTreeMap;

use aws_smithy_runtime_api::client::identity::Identity;
use futures_util::future::join_all;

use super::client::{Client, Connection, Options};
use super::details::Details;
use super::inventory::{self, Found};
use super::xml::text;
use super::{Answer, Target, operation, owners};

pub(crate) struct Aws {
    runtime: tokio::runtime::Runtime,
    connection: Connection,
    profile: Option<String>,
}

impl Aws {
    pub fn new(options: &Options) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| format!("cannot start the AWS client: {error}"))?;
        Ok(Self {
            connection: runtime.block_on(Connection::new(options)),
            runtime,
            profile: options.profile.clone(),
        })
    }

    /// An answer for each target, in their order.
    pub fn survey(&self, targets: &[Target]) -> Vec<Answer> {
        let mut answers: Vec<Answer> =
            targets.iter().map(|target| unanswered(target.clone())).collect();
        if answers.is_empty() {
            return answers;
        }
        let mut regions: BTreeMap<Option<String>, Vec<&mut Answer>> = BTreeMap::new();
        for answer in &mut answers {
            answer.target.region = answer.target.region.take().or_else(|| self.connection.region());
            regions.entry(answer.target.region.clone()).or_default().push(answer);
        }
        self.runtime.block_on(async {
            let identity = self.connection.credentials().await;
            let ask = async |(region, mut answers): (Option<String>, Vec<&mut Answer>)| {
                if let Err(problem) =
                    self.in_region(&identity, region.as_deref(), &mut answers).await
                {
                    answers.iter_mut().for_each(|answer| answer.problems.push(problem.clone()));
                }
            };
            join_all(regions.into_iter().map(ask)).await;
        });
        answers
    }

    async fn in_region(
        &self,
        identity: &Result<Identity, String>,
        region: Option<&str>,
        answers: &mut Vec<&mut Answer>,
    ) -> Result<(), String> {
        let identity = identity.as_ref()?;
        let region = region.ok_or("there is no AWS region: pass --region, or set AWS_REGION")?;
        // The region may come from a state, and becomes part of a host name.
        if region.is_empty()
            || !region.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        {
            return Err("its region is not a valid name".into());
        }
        let client = Client { connection: &self.connection, identity, region };
        let caller =
            client.call(operation::IDENTITY, &[]).await.map_err(|failure| failure.message)?;
        let (account, partition) =
            (text(&caller["Account"]), text(&caller["Arn"]).split(':').nth(1).unwrap_or("aws"));
        answers.retain_mut(|answer| {
            let other = answer.target.account.as_ref().filter(|own| *own != account);
            answer.problems.extend(other.map(|own| {
                format!(
                    "it is in account {own}, and the credentials are for {account}; pass --profile"
                )
            }));
            other.is_none()
        });

        let mut found = inventory::take(
            &client,
            &answers.iter().map(|answer| &answer.target).collect::<Vec<_>>(),
        )
        .await;
        let context = [
            ("region", Some(region)),
            ("partition", Some(partition)),
            ("account", Some(account)),
            ("profile", self.profile.as_deref()),
        ];
        for thing in found.values_mut().flat_map(|found| &mut found.things) {
            context.iter().filter_map(|&(name, value)| Some((name, value?))).for_each(
                |(name, value)| _ = thing.entry(name.into()).or_insert_with(|| value.into()),
            );
        }
        // In a shared subnet, an interface's owner may be in an account that cannot be asked.
        let is_own = |thing: &&inventory::Thing| thing["account"] == account;
        let details =
            Details::fetch(&client, found.values().flat_map(|found| &found.things).filter(is_own))
                .await;
        for answer in answers {
            let Found { exists, vpc, things, failures } = &found[&answer.target.id];
            (answer.is_missing, answer.is_complete, answer.vpc) =
                (*exists == Some(false), *exists == Some(true) && failures.is_empty(), vpc.clone());
            answer.problems.clone_from(failures);
            answer.problems.extend(answer.is_missing.then(|| {
                format!(
                    "it is not in {region} of account {account}: it \
                is already deleted, or the region or account is wrong"
                )
            }));
            for thing in things {
                let (refined, problem) = if is_own(&thing) {
                    details.refine(thing)
                } else {
                    (vec![thing.clone()], None)
                };
                answer.blockers.extend(refined.iter().map(owners::blocker));
                answer.problems.extend(problem.map(str::to_owned));
            }
            answer
                .blockers
                .iter_mut()
                .for_each(|blocker| blocker.rule = blocker.rule.or(answer.target.kind.rule()));
            answer.blockers.sort_by(|a, b| {
                (b.verdict, &a.what, &a.id, &a.commands).cmp(&(
                    a.verdict,
                    &b.what,
                    &b.id,
                    &b.commands,
                ))
            });
            answer
                .blockers
                .dedup_by(|a, b| (&a.id, &a.what, &a.commands) == (&b.id, &b.what, &b.commands));
            answer.problems.sort();
            answer.problems.dedup();
        }
        Ok(())
    }
}

fn unanswered(target: Target) -> Answer {
    Answer {
        target,
        is_missing: false,
        is_complete: false,
        vpc: None,
        blockers: Vec::new(),
        problems: Vec::new(),
    }
}
