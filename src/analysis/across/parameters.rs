//! Links a data source that reads a parameter to the root that publishes it.

use super::linker::{Index, Linker, Reader, Settled, region, regions_differ};
use crate::address::Mode;
use crate::eval::{Evaluator, InstanceId, RootId, Value};
use crate::links::{Channels, EndIndex, Fit, Parameter, Pattern};
use crate::source::Name;

pub(super) struct Published {
    name: Pattern,
    region: Option<Name>,
    value: Value,
}

impl Linker<'_> {
    fn published(&self, id: RootId) -> Vec<Published> {
        let types = &Channels::get().parameters;
        self.evaluate(id, |exporter| {
            let mut all = Vec::new();
            for (type_name, parameter) in types {
                for instance in
                    exporter.evaluator.instances_where(Mode::Managed, |it| it == type_name)
                {
                    let evaluator = &mut *exporter.evaluator;
                    let name = Pattern::of(&evaluator.argument(instance, &parameter.name));
                    let region = region(evaluator, instance);
                    let mut values =
                        parameter.values.iter().map(|it| evaluator.argument(instance, it));
                    if let Some(value) = values.find(|value| !matches!(value, Value::Null)) {
                        all.push(Published { name, region, value: exporter.export(&value) });
                    }
                }
            }
            all
        })
    }

    fn index_parameters(&self, publishers: &[RootId]) -> Index<RootId> {
        let mut names = Vec::new();
        for &id in publishers {
            let all = self.parameters.get(id, || self.published(id))?;
            names.extend(all.iter().map(|it| (it.name.ends(), id)));
        }
        Some(EndIndex::new(names))
    }

    /// The roots that may publish a parameter.
    fn possible_publishers(&self, wanted: &Pattern) -> Vec<RootId> {
        let all = self.declaring("parameters", |it| Channels::get().parameters.contains_key(it));
        match self.parameter_index.get((), || self.index_parameters(&all)).as_deref() {
            Some(Some(index)) => index.candidates(&wanted.ends()).list(),
            _ => all.to_vec(),
        }
    }
}

impl Reader<'_, '_> {
    /// `None` if the reader's own root publishes it.
    pub(super) fn read_parameter(
        &self,
        evaluator: &mut Evaluator,
        data: InstanceId,
        channel: &Parameter,
    ) -> Option<Value> {
        let linker = self.linker;
        let label = evaluator.address(data).block().to_string();
        let wanted = Pattern::of(&evaluator.argument(data, &channel.name));
        let wanted_region = region(evaluator, data);
        let settled = self.settled(&label);
        let publishers = match &settled {
            Settled::To(runs) => runs.clone(),
            Settled::Not => linker.possible_publishers(&wanted),
        };
        let mut found: Vec<(Fit, RootId, Value)> = Vec::new();
        for id in publishers {
            for it in
                linker.parameters.get(id, || linker.published(id)).iter().flat_map(|all| all.iter())
            {
                let fit = it.name.fit(&wanted);
                if fit >= Fit::Partly && !regions_differ(it.region.as_ref(), wanted_region.as_ref())
                {
                    found.push((fit, id, it.value.clone()));
                }
            }
        }
        let best = found.iter().map(|&(fit, ..)| fit).max();
        found.retain(|&(fit, ..)| Some(fit) == best);
        if found.iter().any(|&(_, id, _)| id == self.root) {
            return None;
        }
        if let (Settled::To(_), [(_, only, value)]) = (&settled, found.as_slice()) {
            self.link_by_name(*only, &wanted);
            return Some(value.clone());
        }
        if let Settled::Not = settled {
            let nearest = self.nearest(found.iter().map(|&(_, id, _)| id));
            found.retain(|(_, id, _)| nearest.contains(id));
        }
        // Even an equal name is a guess, since each account has parameters of its own.
        let mut choices = Vec::new();
        for (_, producer, value) in found {
            self.link_by_name(producer, &wanted);
            let name = &linker.root(producer).name;
            choices.push((format!("{label} reads the parameter of {name}"), value));
        }
        Some(if choices.is_empty() {
            Value::out_of_sight()
        } else {
            Value::one_of_assumed(choices)
        })
    }
}
