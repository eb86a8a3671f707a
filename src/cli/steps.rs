//! The drawing of the steps of an apply, for `tfsnag graph` on a plan, a state or an edit.

use std::collections::BTreeSet;
use std::path::Path;

use super::plans::Origin;
use crate::address::Address;
use crate::analysis::{Analysis, Report, add_new_dependencies, step_name, steps};
use crate::config::Tree;
use crate::edit::Premise;
use crate::gap::{Gap, GapKind};
use crate::level::Severity;
use crate::plan::{Plan, Point, Step};
use crate::report::Drawing;

pub(super) fn of_plan(
    analysis: &Analysis,
    mut plan: Plan,
    origin: &Origin,
    around: Option<&Address>,
) -> Result<(Drawing, Vec<Gap>), String> {
    origin.learn_from_base(analysis, &mut plan);
    let mut report = analysis.check_plan(&origin.input(&plan), None).finish(analysis);
    let tree = analysis.planned_tree(&origin.input(&plan)).tree;
    add_new_dependencies(&mut plan, &tree);
    let drawing = Apply { plan: &plan, doubts: &[], source: "plan" }.draw(&report, around)?;
    report.gaps.retain(|gap| gap.kind.is_failure());
    Ok((drawing, report.gaps))
}

/// Of the first way in which the root is run that the edit changes.
pub(super) fn of_edit(
    analysis: &Analysis,
    dir: &Path,
    tree: &Tree,
    around: Option<&Address>,
) -> Result<(Drawing, Vec<Gap>), String> {
    let root = analysis.loader.module(dir).map_err(|error| error.to_string())?;
    let (mut plan, mut doubts) = (Plan::default(), Vec::new());
    analysis.with_edits(&root, |edit, _| {
        if plan.objects.is_empty() && edit.premise == Premise::AnyInputs {
            (plan, doubts) = edit.drawing();
        }
    });
    add_new_dependencies(&mut plan, tree);
    let mut report = analysis.check_roots(&[dir.to_owned()]).finish(analysis);
    let drawing = Apply { plan: &plan, doubts: &doubts, source: "edit" }.draw(&report, around)?;
    report.gaps.retain(|gap| gap.kind.is_failure() || gap.kind == GapKind::EditNotJudged);
    Ok((drawing, report.gaps))
}

struct Apply<'p> {
    plan: &'p Plan<'p>,
    /// For each object of an edit, whether its action rests on something unknown.
    doubts: &'p [bool],
    /// What it is the apply of, for messages.
    source: &'static str,
}

impl Apply<'_> {
    fn address(&self, (Step::Delete(object) | Step::Write(object)): Step) -> &Address {
        &self.plan.objects[object].address
    }

    fn name(&self, point: Point) -> String {
        let name = step_name(self.plan, point);
        match point {
            Point::Step(Step::Delete(object) | Step::Write(object))
                if self.doubts.get(object) == Some(&true) =>
            {
                format!("{name} (possible)")
            }
            _ => name,
        }
    }

    fn draw(&self, report: &Report, around: Option<&Address>) -> Result<Drawing, String> {
        let (steps, edges) = steps(self.plan);
        let errors =
            report.findings.iter().filter(|it| it.is_triggered && it.severity == Severity::Error);
        let blocked: BTreeSet<&str> =
            errors.flat_map(|it| &it.resources).map(|it| it.address.as_str()).collect();
        let mut drawing = Drawing::default();
        let mut centre = Vec::new();
        for step in steps {
            let (name, address) = (self.name(Point::Step(step)), self.address(step));
            if matches!(step, Step::Delete(_)) && blocked.contains(address.to_string().as_str()) {
                drawing.blocked.insert(name.clone());
            }
            if around.is_some_and(|around| address == around || address.block() == *around) {
                centre.push(name.clone());
            }
            drawing.nodes.insert(name);
        }
        for (later, earlier) in edges {
            if matches!(later, Point::Junction(..)) {
                drawing.nodes.insert(self.name(later));
            }
            drawing.edges.insert((self.name(later), self.name(earlier)));
        }
        match around {
            Some(around) if centre.is_empty() => {
                Err(format!("the {} does not change {around}", self.source))
            }
            Some(_) => Ok(drawing.around(&centre)),
            None => Ok(drawing),
        }
    }
}
