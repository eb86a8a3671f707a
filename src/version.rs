//! Versions and Terraform's version constraints, which differ from Cargo's.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version([u32; 3]);

impl Version {
    const LAST: Version = Version([u32::MAX; 3]);

    /// The version, and how many of its parts were written.
    fn read(text: &str) -> Option<(Version, usize)> {
        let release = text.trim().trim_start_matches('v').split(['-', '+']).next()?;
        let mut parts = [0; 3];
        let mut count = 0;
        for part in release.split('.') {
            *parts.get_mut(count)? = part.parse().ok()?;
            count += 1;
        }
        Some((Version(parts), count))
    }

    /// The last version that keeps the first `parts` parts.
    fn last_within(mut self, parts: usize) -> Version {
        self.0[parts..].fill(u32::MAX);
        self
    }

    fn previous(mut self) -> Version {
        let Some(part) = self.0.iter().rposition(|&part| part > 0) else { return self };
        self.0[part] -= 1;
        self.last_within(part + 1)
    }
}

/// The versions that a constraint allows, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Versions {
    oldest: Version,
    newest: Version,
}

impl Versions {
    pub const ANY: Versions = Versions { oldest: Version([0; 3]), newest: Version::LAST };

    pub fn and(self, other: Versions) -> Versions {
        Versions { oldest: self.oldest.max(other.oldest), newest: self.newest.min(other.newest) }
    }

    pub fn overlaps(self, other: Versions) -> bool {
        let both = self.and(other);
        both.oldest <= both.newest
    }

    /// Whether the version that `terraform init` would pick, the newest allowed, is in `range`.
    pub fn resolves_within(self, range: Versions) -> bool {
        (range.oldest..=range.newest).contains(&self.newest)
    }
}

impl FromStr for Versions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').try_fold(Versions::ANY, |all, term| {
            let term = term.trim();
            let (operator, rest) = term.split_at(term.find(|c| !"=!<>~".contains(c)).unwrap_or(0));
            let invalid =
                || format!("`{text}` is not a version constraint, such as \">= 5.0, < 7.0\"");
            let (version, parts) = Version::read(rest).ok_or_else(invalid)?;
            let (oldest, newest) = match operator {
                "" | "=" => (version, version),
                ">=" | ">" => (version, Version::LAST),
                "<=" => (Version::default(), version),
                "<" => (Version::default(), version.previous()),
                "~>" => (version, version.last_within(parts.max(2) - 1)),
                "!=" => return Ok(all),
                _ => return Err(invalid()),
            };
            Ok(all.and(Versions { oldest, newest }))
        })
    }
}

impl TryFrom<String> for Versions {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self
            .newest
            .0
            .map(|part| if part == u32::MAX { "x".to_owned() } else { part.to_string() });
        out.write_str(&parts.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_resolves_to_its_newest_version() {
        for (constraint, newest) in [
            ("5.1.2", "5.1.2"),
            ("v5.1", "5.1.0"),
            ("~> 5.1", "5.x.x"),
            ("~>5.1.0", "5.1.x"),
            ("~> 5", "5.x.x"),
            (">= 3.0, < 5.3.0, != 4.0.0", "5.2.x"),
            ("< 6.0", "5.x.x"),
            (">= 4", "x.x.x"),
        ] {
            assert_eq!(constraint.parse::<Versions>().unwrap().to_string(), newest, "{constraint}");
        }
        assert!("main".parse::<Versions>().is_err());
    }
}
