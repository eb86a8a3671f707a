//! The predicted actions as the objects of a schedule, which orders them as it does a plan's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Edit;
use super::facts::{Object as EditObject, created_id};
use super::pairing::Partner;
use super::side::Side;
use crate::address::Address;
use crate::eval::InstanceId;
use crate::graph::{Node, Truth};
use crate::level::Confidence;
use crate::plan::{Action, Object, Plan, Schedule, Step};

pub(super) struct Steps {
    /// Where each instance that changes is among the schedule's objects.
    positions: FxHashMap<InstanceId, usize>,
    schedule: Schedule,
}

impl Steps {
    pub fn of(edit: &Edit) -> Self {
        let instances = edit.changing();
        let positions = instances.iter().enumerate().map(|(position, &it)| (it, position));
        Self { positions: positions.collect(), schedule: Schedule::new(&edit.outline(&instances)) }
    }

    pub fn precedes(&self, earlier: Step, later: Step) -> bool {
        let placed = |step: Step| match step {
            Step::Delete(it) => self.positions.get(&InstanceId(it)).copied().map(Step::Delete),
            Step::Write(it) => self.positions.get(&InstanceId(it)).copied().map(Step::Write),
        };
        placed(earlier).zip(placed(later)).is_some_and(|(a, b)| self.schedule.precedes(a, b))
    }
}

/// The blocks that each block of one side depends on, by their numbers in an outline.
struct Dependencies<'e, 'a> {
    side: &'e Side<'a>,
    by_block: FxHashMap<Node, Vec<usize>>,
}

impl Dependencies<'_, '_> {
    /// Only the blocks that the outline has numbered count: no other has a step to wait for.
    fn of(&mut self, instance: InstanceId, outline: &Plan) -> &[usize] {
        let side = self.side;
        self.by_block.entry(side.node(instance)).or_insert_with_key(|&node| {
            let labels = side.ordering().all_dependencies(node);
            labels.filter_map(|label| outline.blocks.get(&label).copied()).collect()
        })
    }
}

impl Edit<'_> {
    /// Every managed instance of the base, and every one that is created, in a fixed order.
    pub fn objects(&self) -> Vec<InstanceId> {
        let mut types: Vec<&str> = self.pairs.keys().copied().collect();
        types.sort_unstable();
        let mut objects = Vec::new();
        for pairs in types.into_iter().filter_map(|type_name| self.pairs(type_name)) {
            objects.extend(pairs.old.keys());
            let created = pairs.new.iter().filter(|(_, paired)| paired.partner == Partner::Absent);
            objects.extend(created.map(|(&new, _)| created_id(new)));
        }
        objects
    }

    /// Those of them that the apply has a step for.
    fn changing(&self) -> Vec<InstanceId> {
        let mut objects = self.objects();
        objects.retain(|&instance| {
            let action = self.predicted(instance).map_or(Action::Keep, |it| it.change.action);
            action.deletes() || action.writes()
        });
        objects
    }

    /// The outline of all steps, and for each of its objects whether its action is in doubt. One
    /// that may stay as it is, or not, is drawn as an update.
    pub fn drawing(&self) -> (Plan<'static>, Vec<bool>) {
        let is_doubtful = |instance| {
            let prediction = self.predicted(instance);
            prediction.is_none_or(|it| it.change.evidence.confidence() == Confidence::Possible)
        };
        let changing: FxHashSet<InstanceId> = self.changing().into_iter().collect();
        let mut instances = self.objects();
        instances.retain(|it| changing.contains(it) || is_doubtful(*it));
        let mut outline = self.outline(&instances);
        for object in outline.objects.iter_mut().filter(|object| object.action == Action::Keep) {
            object.action = Action::Update;
        }
        (outline, instances.into_iter().map(is_doubtful).collect())
    }

    /// What a plan would say of these instances' actions and dependencies. It has no values.
    fn outline(&self, instances: &[InstanceId]) -> Plan<'static> {
        let mut outline = Plan::default();
        for &instance in instances {
            let object = self.object(instance);
            outline.block_number(&object.address.block().to_string());
            outline.objects.push(object);
        }
        let [mut stored, mut declared] = [&self.before, &self.after]
            .map(|side| Dependencies { side, by_block: FxHashMap::default() });
        for (position, &instance) in instances.iter().enumerate() {
            // When Terraform plans, it adds the new references to those that it has stored. The
            // stored ones keep the old address of a block that has moved, and so are lost.
            let mut depends_on = Vec::new();
            if let EditObject::Old(old) = EditObject::of(instance) {
                depends_on.extend(stored.of(old, &outline));
            }
            if let Some(new) = self.new_instance(instance) {
                depends_on.extend(declared.of(new, &outline));
            }
            depends_on.sort_unstable();
            depends_on.dedup();
            outline.objects[position].depends_on = depends_on;
        }
        outline
    }

    fn object(&self, instance: InstanceId) -> Object<'static> {
        let change = self.predicted(instance).map(|prediction| &prediction.change);
        Object {
            address: Address::clone(&self.paired(instance).address),
            deposed: None,
            action: change.map_or(Action::Keep, |it| it.action),
            reason: None,
            forced_by: Vec::new(),
            is_moved: change.is_some_and(|it| it.is_moved),
            before: None,
            after: None,
            depends_on: Vec::new(),
            written_after: Vec::new(),
            creates_first: change.map_or(Truth::No, |it| it.creates_first),
        }
    }
}
