//! See `rules/in-use-replacement.md`.

use super::Rule;
use super::shapes::in_use;
use crate::finding::Draft;
use crate::model::Model;

pub(super) fn check(rule: &Rule, model: &Model) -> Vec<Draft> {
    if model.is_real() {
        in_use::blocked_deletes(rule, model)
    } else {
        in_use::replacements(rule, model)
    }
}
