//! A root and the modules it calls, one unit for each call. Instances come later, in `eval`.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::remote::{Manifest, RemoteSource};
use super::{Item, ItemId, Kind, Loader, Module};
use crate::address::Address;
use crate::catalog::{BundledOutlines, Outline};
use crate::gap::{Gap, GapKind};
use crate::limits;
use crate::source::Name;
use crate::syntax::Expr;
use crate::version::Versions;

/// A position in [`Tree::units`]. The root is 0.
pub(crate) type UnitId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user's own code.
    Local,
    Downloaded,
    Outline,
    /// Not read. The unit's module is empty.
    Missing,
}

#[derive(Debug)]
pub(crate) struct Unit {
    pub module: Arc<Module>,
    pub origin: Origin,
    pub caller: Option<(UnitId, ItemId)>,
    pub children: FxHashMap<ItemId, UnitId>,
}

#[derive(Debug)]
pub(crate) struct Tree {
    pub units: Vec<Unit>,
    /// About the calls. Each module has gaps of its own.
    pub gaps: Vec<Gap>,
    /// The AWS provider version that the lock file records.
    locked: Option<Versions>,
    /// Some call's `source` or `version` is an expression, so other inputs may give another tree.
    pub depends_on_inputs: bool,
}

/// The module that a plan records at the end of a chain of call names.
pub(crate) type PlannedModules<'a> = &'a dyn Fn(&[&str]) -> Option<Arc<Module>>;

/// Evaluates a `source` or `version` in a unit of the tree so far. OpenTofu allows variables and
/// locals there: <https://opentofu.org/docs/language/modules/sources/>.
pub(crate) type Constant<'a> = &'a dyn Fn(&Tree, UnitId, &Expr) -> Option<Arc<str>>;

/// Where modules that are not local come from, best first.
pub(crate) struct Sources<'a> {
    /// `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: &'a Path,
    pub planned: Option<PlannedModules<'a>>,
    /// The user's outlines. The bundled ones come after them.
    pub outlines: &'a [Outline],
    pub constant: Constant<'a>,
}

pub(crate) fn is_local_source(source: &str) -> bool {
    ["./", "../", ".\\", "..\\", "/"].iter().any(|prefix| source.starts_with(prefix))
        || source == ".."
}

impl Tree {
    /// Follows the calls of a root that was read from files.
    pub fn load(loader: &Loader, root: Arc<Module>, sources: &Sources) -> Self {
        let manifest = OnceCell::new();
        let dir = root.dir.clone();
        // Terragrunt keeps a unit's lock file in the unit, and copies it over the module's.
        let lock =
            || locked_version(loader, root.root_dir()).or_else(|| locked_version(loader, &dir));
        let locked = root.has_lock_file.then(lock).flatten();
        let read = |dir: &Path| {
            loader
                .module_at(dir)
                .ok()
                .filter(|module| !module.files.is_empty() || !module.gaps.is_empty())
        };
        let mut depends_on_inputs = false;
        let tree = Tree::grow(root, |tree, caller, call| {
            let unit = &tree.units[caller];
            let key = || {
                tree.calls(caller)
                    .iter()
                    .chain([&call])
                    .map(|call| call.name.as_str())
                    .collect::<Vec<_>>()
            };
            let planned = || Some((sources.planned?(&key())?, Origin::Downloaded));
            let mut text_of = |argument| match call.declaration.expr(argument)? {
                Expr::String(text) => Some(Arc::clone(text)),
                expr => {
                    depends_on_inputs = true;
                    (sources.constant)(tree, caller, expr)
                }
            };
            let (source, version) = (text_of("source"), text_of("version"));
            let is_computed = call.source().is_none();
            // A plan was made with inputs that may not be those given here.
            if (is_computed || unit.module.files.is_empty())
                && let Some(found) = planned()
            {
                return Ok(found);
            }
            let (Some(source), false) = (source.as_deref(), unit.module.files.is_empty()) else {
                let message = format!("the source of {} is not known", call.label());
                return Err(Gap::new(GapKind::ModuleNotFound, message));
            };
            // A computed source is never shown, since a variable may hold a secret.
            let shown = match call.source() {
                Some(written) => without_credentials(written),
                None => format!("the source of {}", call.label()),
            };
            if is_local_source(source) {
                let found = read(&unit.module.dir.join(source.replace('\\', "/")))
                    .map(|module| (module, unit.origin));
                return found.or_else(planned).ok_or_else(|| {
                    Gap::new(GapKind::ModuleNotFound, format!("there is no module at {shown}"))
                });
            }
            let remote = RemoteSource::parse(source);
            let version = version.as_deref();
            let manifest: &Manifest = manifest
                .get_or_init(|| Manifest::read(loader.files(), &dir.join(sources.data_dir)));
            let downloaded = manifest
                .dir(&key().join("."), &remote, version)
                .and_then(|place| read(&dir.join(place)));
            let outline = || {
                let version = version.or_else(|| call.commented_version());
                remote
                    .outline(version, sources.outlines)
                    .or_else(|| remote.outline(version, BundledOutlines::index()))
            };
            let found = downloaded
                .map(|it| (it, Origin::Downloaded))
                .or_else(planned)
                .or_else(|| Some((read(&outline()?.path)?, Origin::Outline)));
            found.ok_or_else(|| {
                let written = call.declaration.expr("version").and_then(Expr::as_str);
                let version = written.map(|version| format!(" {version}")).unwrap_or_default();
                let message = format!("{shown}{version} is not downloaded");
                Gap::new(GapKind::ModuleNotDownloaded, message)
            })
        });
        Tree { locked, depends_on_inputs, ..tree }
    }

    /// The tree of a configuration that is known only from a plan.
    pub fn planned(modules: PlannedModules) -> Self {
        Tree::grow(modules(&[]).unwrap_or_default(), |tree, caller, call| {
            let key: Vec<&str> =
                tree.calls(caller).iter().chain([&call]).map(|call| call.name.as_str()).collect();
            Ok((modules(&key).unwrap_or_default(), Origin::Local))
        })
    }

    /// Builds the tree, asking `child` for the module behind each call.
    fn grow(
        root: Arc<Module>,
        mut child: impl FnMut(&Tree, UnitId, &Item) -> Result<(Arc<Module>, Origin), Gap>,
    ) -> Self {
        let mut declarations = root.items.len();
        let root = Unit {
            module: root,
            origin: Origin::Local,
            caller: None,
            children: FxHashMap::default(),
        };
        let mut tree =
            Tree { units: vec![root], gaps: Vec::new(), locked: None, depends_on_inputs: false };
        let nothing = Arc::new(Module::default());
        let mut next = 0;
        while let Some(unit) = tree.units.get(next) {
            let module = Arc::clone(&unit.module);
            let depth = tree.calls(next).len();
            for (id, call) in module.of_kind(Kind::Call) {
                let too_big = |what: String| {
                    Err(Gap::new(
                        GapKind::LimitExceeded,
                        format!("this module was not read: {what}"),
                    ))
                };
                let found = if depth >= limits::MODULE_DEPTH {
                    too_big(format!("calls are nested deeper than {}", limits::MODULE_DEPTH))
                } else if declarations > limits::DECLARATIONS {
                    too_big(format!("the root has more than {} declarations", limits::DECLARATIONS))
                } else {
                    child(&tree, next, call).and_then(|found| {
                        match tree
                            .ancestry(next)
                            .any(|unit| Arc::ptr_eq(&tree.units[unit].module, &found.0))
                        {
                            true => Err(Gap::new(
                                GapKind::DependencyCycle,
                                format!("{} calls a module that it is inside", call.label()),
                            )),
                            false => Ok(found),
                        }
                    })
                };
                let (module, origin) = found.unwrap_or_else(|gap| {
                    let site =
                        tree.user_call(next).map_or(call, |(unit, call)| tree.item(unit, call));
                    tree.gaps.push(gap.at(site.location()));
                    (Arc::clone(&nothing), Origin::Missing)
                });
                // A call costs more than a declaration does, and so counts for more.
                declarations += module.items.len() + 10;
                let unit = tree.units.len();
                tree.units[next].children.insert(id, unit);
                tree.units.push(Unit {
                    module,
                    origin,
                    caller: Some((next, id)),
                    children: FxHashMap::default(),
                });
            }
            next += 1;
        }
        tree
    }

    pub fn item(&self, unit: UnitId, item: ItemId) -> &Item {
        &self.units[unit].module.items[item]
    }

    /// The unit, then each that calls it, up to the root.
    pub fn ancestry(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        std::iter::successors(Some(unit), |&unit| Some(self.units[unit].caller?.0))
    }

    /// The calls that lead to a unit, from the root down.
    pub fn calls(&self, unit: UnitId) -> Vec<&Item> {
        let callers = self.ancestry(unit).filter_map(|unit| self.units[unit].caller);
        let mut calls: Vec<&Item> = callers.map(|(unit, call)| self.item(unit, call)).collect();
        calls.reverse();
        calls
    }

    /// For code that is not the user's, the `module` block of theirs that brings it in.
    pub fn user_call(&self, unit: UnitId) -> Option<(UnitId, ItemId)> {
        let foreign =
            self.ancestry(unit).take_while(|&unit| self.units[unit].origin != Origin::Local);
        self.units[foreign.last()?].caller
    }

    /// The unit at the end of a chain of call names.
    pub fn descend<'a>(&self, mut calls: impl Iterator<Item = &'a str>) -> Option<UnitId> {
        calls.try_fold(0, |unit, name| {
            let unit: &Unit = &self.units[unit];
            unit.children.get(&unit.module.find(Kind::Call, "", name)?).copied()
        })
    }

    pub fn find(&self, address: &Address) -> Option<(UnitId, ItemId)> {
        let unit = self.descend(address.module.iter().map(|(name, _)| name.as_str()))?;
        let resource = &address.resource;
        Some((
            unit,
            self.units[unit].module.find(
                Kind::Resource(resource.mode),
                &resource.type_name,
                &resource.name,
            )?,
        ))
    }

    /// The provider block that configures a resource, if there is one.
    pub fn provider(&self, mut unit: UnitId, resource: &Item) -> Option<(UnitId, ItemId)> {
        let named = |expr: &Expr| match expr.names()[..] {
            [name, alias] => (Name::from(name), Name::from(alias)),
            ref names => (names.first().copied().unwrap_or_default().into(), Name::default()),
        };
        let implied =
            || (resource.type_name.split('_').next().unwrap_or_default().into(), Name::default());
        let mut wanted = resource.declaration.expr("provider").map_or_else(implied, named);
        loop {
            let Unit { module, caller, .. } = &self.units[unit];
            let own = module.find(Kind::Provider, &wanted.0, &wanted.1);
            if let Some(own) =
                own.filter(|&own| caller.is_none() || module.items[own].configures_provider())
            {
                return Some((unit, own));
            }
            let (parent, call) = (*caller)?;
            if let Some(Expr::Object(passed)) =
                self.item(parent, call).declaration.expr("providers")
                && let Some((_, outer)) = passed.iter().find(|(inner, _)| named(inner) == wanted)
            {
                wanted = named(outer);
            }
            unit = parent;
        }
    }

    /// The AWS provider versions in use: the locked one, else those that every module allows.
    pub fn aws_versions(&self) -> Versions {
        let constraints = self.units.iter().filter_map(|unit| unit.module.aws_constraint);
        self.locked.unwrap_or_else(|| constraints.fold(Versions::ANY, Versions::and))
    }
}

fn locked_version(loader: &Loader, dir: &Path) -> Option<Versions> {
    let path = dir.join(".terraform.lock.hcl");
    let (_, lock) = loader.file(&path, &path).ok()?;
    let aws = lock
        .body
        .blocks("provider")
        .find(|block| block.labels.iter().any(|name| name.ends_with("/hashicorp/aws")))?;
    aws.body.attribute("version")?.expr.as_str()?.parse().ok()
}

/// A source may carry a token before its host, or a key in its query.
pub(crate) fn without_credentials(source: &str) -> String {
    let (place, query) = source.split_once('?').unwrap_or((source, ""));
    let reference = query
        .split('&')
        .find(|pair| pair.starts_with("ref="))
        .map(|pair| format!("?{pair}"))
        .unwrap_or_default();
    match place
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)))
    {
        Some((scheme, rest)) => format!("{scheme}://{rest}{reference}"),
        None => format!("{place}{reference}"),
    }
}
