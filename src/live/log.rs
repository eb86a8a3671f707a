//! Finds what is stuck in text that a user pasted: ids, ARNs, or the output of an apply.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Target;

static COLOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\x1b|\\u001b)\[[0-9;]*m"));
static ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:arn:[a-z-]+:ec2:([a-z0-9-]+):([0-9]+):[a-z-]+/)?",
        r"(?-u:\b)((?:subnet|sg|vpc|igw|eni)-[0-9a-f]{8,17})(?-u:\b)"
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap_or_else(|error| panic!("{error}"))
}

fn targets(text: &str) -> impl Iterator<Item = Target> {
    ID.captures_iter(text).filter_map(|found| {
        let part = |index| found.get(index).map(|it| it.as_str().to_owned());
        Some(Target { region: part(1), account: part(2), ..Target::new(&found[3])? })
    })
}

/// In the output of an apply: the deletes that have not completed, or have failed. In any other
/// text: every id.
pub(crate) fn stuck_targets(text: &str) -> Vec<Target> {
    let text = COLOR.replace_all(text, "");
    // Each with its line, and the resource that it was being deleted for.
    let mut started: Vec<(usize, &str, Target)> = Vec::new();
    let mut completed = FxHashMap::default();
    let mut is_log = false;
    for (number, line) in text.lines().enumerate() {
        let step = ["Still destroying...", "Destroying...", "Destruction complete"]
            .into_iter()
            .find_map(|marker| Some((marker, line.split_once(marker)?)));
        is_log |= step.is_some() || line.contains("DependencyViolation");
        match step {
            Some(("Destruction complete", (before, _))) => {
                drop(completed.insert(resource(before), number))
            }
            Some((_, (before, after))) => {
                let target = targets(after)
                    .next()
                    .filter(|target| after.contains(&format!("id={}", target.id)));
                started.extend(target.map(|target| (number, resource(before), target)));
            }
            None if line.contains("DependencyViolation")
                || (line.contains("Error: ")
                    && ["deleting ", "detaching "].iter().any(|verb| line.contains(verb))) =>
            {
                started.extend(targets(line).next().map(|target| (number, "", target)));
            }
            None => {}
        }
    }
    started.retain(|(number, resource, _)| completed.get(resource).is_none_or(|end| end < number));
    let mut found: Vec<Target> = if is_log {
        started.into_iter().map(|(.., target)| target).collect()
    } else {
        targets(&text).collect()
    };
    let mut seen = FxHashSet::default();
    found.retain(|target| seen.insert(target.id.clone()));
    found
}

/// The address before `: Destroying...`, without the time stamp that CI puts in front of it.
fn resource(before: &str) -> &str {
    let start = ["module.", "aws_"].iter().filter_map(|prefix| before.find(prefix)).min();
    before[start.unwrap_or_default()..]
        .trim_end_matches([':', ' '])
        .split(" (")
        .next()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(text: &str) -> Vec<String> {
        stuck_targets(text).into_iter().map(|target| target.id).collect()
    }

    #[test]
    fn a_log_gives_the_deletes_that_did_not_complete() {
        let log = "\
aws_vpc.main: Refreshing state... [id=vpc-0123456789abcdef0]\r
10:00:01 \x1b[1maws_subnet.a[\"x y\"]: Destroying... [id=subnet-0000000a]\x1b[0m\r
10:00:01 aws_subnet.b: Destroying... [id=subnet-0000000b]\r
10:00:02 aws_route.r: Destroying... [id=r-rtb-0000000c/igw-0000000c]\r
10:00:03 aws_subnet.a[\"x y\"]: Destruction complete after 1s\r
10:00:11 aws_subnet.b: Still destroying... [id=subnet-0000000b, 10s elapsed]\r
│ Error: detaching EC2 Internet Gateway (igw-0000000d) from VPC (vpc-0000000e): DependencyViolation\r
";
        assert_eq!(ids(log), ["subnet-0000000b", "igw-0000000d"]);
    }

    #[test]
    fn other_text_gives_every_id() {
        assert_eq!(
            ids("sg-0000000a, eni-0000000b msg-0000000c sg-0000000a"),
            ["sg-0000000a", "eni-0000000b"]
        );
        let target =
            stuck_targets("arn:aws:ec2:eu-west-1:123456789012:subnet/subnet-0000000a").remove(0);
        assert_eq!(
            (target.region.as_deref(), target.account.as_deref()),
            (Some("eu-west-1"), Some("123456789012"))
        );
    }
}
