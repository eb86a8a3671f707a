//! Module sources that are not local paths, and the record of what `terraform init` downloaded.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Item;
use crate::catalog::Outline;
use crate::files::Files;
use crate::syntax::Expr;
use crate::version::Versions;

/// A source address with the differences of spelling taken out.
#[derive(Debug, PartialEq)]
pub(super) struct RemoteSource {
    /// Such as `terraform-aws-modules/iam/aws//modules/iam-role` or `github.com/owner/name`.
    package: String,
    pub reference: Option<String>,
}

impl RemoteSource {
    pub fn parse(source: &str) -> Self {
        let (source, query) = source.split_once('?').unwrap_or((source, ""));
        let reference = query.split('&').find_map(|pair| pair.strip_prefix("ref="));
        let (reference, late_subdirectory) =
            reference.map(|it| it.split_once("//").unwrap_or((it, ""))).unzip();
        let prefixes = [
            "git::",
            "https://",
            "http://",
            "ssh://",
            "git@",
            "registry.terraform.io/",
            "registry.opentofu.org/",
        ];
        let source =
            prefixes.iter().fold(source, |rest, prefix| rest.strip_prefix(prefix).unwrap_or(rest));
        let (package, subdirectory) =
            source.split_once("//").unwrap_or((source, late_subdirectory.unwrap_or_default()));
        let package = package
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .replacen(':', "/", 1)
            .to_lowercase();
        let package = match subdirectory.trim_matches('/') {
            "" | "." => package,
            subdirectory => format!("{package}//{subdirectory}"),
        };
        Self { package, reference: reference.map(str::to_owned) }
    }

    /// The outline that covers this source at the version that `terraform init` would pick.
    pub fn outline<'a>(
        &self,
        constraint: Option<&str>,
        outlines: &'a [Outline],
    ) -> Option<&'a Outline> {
        let tag = self.reference.as_deref().and_then(|reference| reference.rsplit('/').next());
        // A short commit hash can be all digits, but has no dot.
        let wanted = tag
            .filter(|tag| tag.contains('.'))
            .or(constraint)
            .and_then(|text| text.parse::<Versions>().ok());
        outlines.iter().find(|outline| {
            outline
                .versions
                .is_none_or(|range| wanted.is_some_and(|wanted| wanted.resolves_within(range)))
                && outline
                    .sources
                    .iter()
                    .any(|source| RemoteSource::parse(source).package == self.package)
        })
    }
}

impl Item {
    /// The outline that covers a module call, whether or not the module is downloaded.
    pub fn outline<'a>(&self, outlines: &'a [Outline]) -> Option<&'a Outline> {
        let version = self.declaration.expr("version").and_then(Expr::as_str);
        let version = version.or_else(|| self.commented_version());
        RemoteSource::parse(self.source()?).outline(version, outlines)
    }
}

/// `.terraform/modules/modules.json`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Manifest {
    modules: Vec<Download>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Download {
    key: String,
    source: String,
    version: Option<Versions>,
    dir: PathBuf,
}

impl Manifest {
    /// A missing or broken manifest means that nothing is downloaded, which each call reports.
    pub fn read(files: &dyn Files, data_dir: &Path) -> Self {
        let text = files.read(&data_dir.join("modules/modules.json")).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    /// Where a call's module is, relative to the root, unless the call has changed since.
    pub fn dir(&self, key: &str, source: &RemoteSource, constraint: Option<&str>) -> Option<&Path> {
        let download = self.modules.iter().find(|download| download.key == key)?;
        let wanted = constraint.and_then(|text| text.parse::<Versions>().ok());
        let is_current =
            wanted.zip(download.version).is_none_or(|(wanted, have)| wanted.overlaps(have));
        (is_current && RemoteSource::parse(&download.source) == *source).then_some(&download.dir)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_source_are_equal() {
        for (a, b) in [
            ("acme/vpc/aws//modules/x", "registry.terraform.io/Acme/vpc/aws//modules/x/"),
            (
                "github.com/acme/vpc?ref=v1.0.0",
                "git::https://github.com/acme/vpc.git?depth=1&ref=v1.0.0",
            ),
            (
                "git@github.com:acme/vpc.git//x?ref=v1",
                "git::ssh://git@github.com/acme/vpc.git?ref=v1//x",
            ),
        ] {
            assert_eq!(RemoteSource::parse(a), RemoteSource::parse(b));
        }
        assert_ne!(
            RemoteSource::parse("github.com/a/b?ref=v1"),
            RemoteSource::parse("github.com/a/b?ref=v2")
        );
    }
}
