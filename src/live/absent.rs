//! Stands in for `survey` in a build with no network code.

use super::{Answer, Options, Probe, Probed, Target};

/// It cannot be made.
pub(crate) enum Aws {}

impl Aws {
    pub fn new(_: &Options) -> Result<Self, String> {
        Err("this tfsnag was built with --no-default-features, and cannot ask AWS".into())
    }

    pub fn probe(&self, _: &[Probe]) -> Vec<Probed> {
        match *self {}
    }

    pub fn survey(&self, _: &[Target]) -> Vec<Answer> {
        match *self {}
    }
}
