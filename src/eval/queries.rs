//! What others ask of an evaluator: the instances of a block, and the values of its settings.

use super::frame::Frame;
use super::{Evaluator, InstanceId, Value};
use crate::address::Mode;
use crate::config::{ItemId, Kind, Module, UnitId};
use crate::syntax::{Body, Expr};

impl<'a> Evaluator<'a> {
    /// The instances of a resource block, in every instance of its module.
    pub fn instances_of(&mut self, unit: UnitId, item: ItemId) -> Vec<InstanceId> {
        let scopes = self.scopes_of(unit).into_iter();
        scopes.flat_map(|scope| self.repetitions(scope, item)).map(InstanceId).collect()
    }

    /// What a reference to a declaration gives, in every instance of its module.
    pub fn values_of(&mut self, unit: UnitId, item: ItemId) -> Vec<Value> {
        let scopes = self.scopes_of(unit).into_iter();
        scopes.map(|scope| self.item_value(scope, item)).collect()
    }

    /// The value of an expression in the block of an instance, such as in its `lifecycle`.
    pub fn within(&mut self, instance: InstanceId, expr: &Expr) -> Value {
        let mut frame = Frame::of(&self.instances[instance.0]);
        self.eval(expr, &mut frame)
    }

    /// The instances of the resources or data sources whose types are wanted.
    pub fn instances_where(
        &mut self,
        mode: Mode,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<InstanceId> {
        let mut instances = Vec::new();
        for (id, unit) in self.tree.units.iter().enumerate() {
            for (item, _) in
                unit.module.of_kind(Kind::Resource(mode)).filter(|(_, it)| wanted(&it.type_name))
            {
                instances.extend(self.instances_of(id, item));
            }
        }
        instances
    }

    fn scopes_of(&mut self, unit: UnitId) -> Vec<usize> {
        let Some((parent, call)) = self.tree.units[unit].caller else { return vec![0] };
        self.scopes_of(parent).into_iter().flat_map(|scope| self.repetitions(scope, call)).collect()
    }

    pub fn module_of(&self, instance: InstanceId) -> &'a Module {
        &self.tree.units[self.node(instance).0].module
    }

    /// The unit and the item that declare an instance.
    pub fn node(&self, instance: InstanceId) -> (UnitId, ItemId) {
        let repetition = &self.instances[instance.0];
        (self.scopes[repetition.scope].unit, repetition.item)
    }

    /// The root's outputs, as a map.
    pub fn outputs(&mut self) -> Value {
        self.open_module(&Value::Module(0))
    }

    /// The value at a dotted path of a block of the root module, such as its backend.
    pub fn root_setting(&mut self, body: &Body, path: &str) -> Value {
        self.in_body(body, path, &mut Frame::new(0))
    }

    /// An argument of the provider block that configures an instance, or `null`.
    pub fn provider_setting(&mut self, instance: InstanceId, path: &str) -> Value {
        let (tree, (unit, item)) = (self.tree, self.node(instance));
        let Some((unit, provider)) = tree.provider(unit, tree.item(unit, item)) else {
            return Value::Null;
        };
        let Some(&scope) = self.scopes_of(unit).first() else { return Value::Null };
        let name = path.split('.').next().unwrap_or(path);
        let body = &tree.item(unit, provider).declaration.layer_of(name).block.body;
        self.in_body(body, path, &mut Frame::new(scope))
    }
}
