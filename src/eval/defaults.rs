//! What a value is when a library's callers leave its inputs alone. A protection that comes from
//! a variable is judged this way.

use super::members::{Member, NOT_EMPTY, Shape};
use super::types::Type;
use super::{Guard, Term, Value, functions, operators};

impl Value {
    pub fn by_default(&self) -> Value {
        let each = |items: &[Value]| items.iter().map(Value::by_default).collect::<Vec<_>>();
        match self {
            _ if self.is_known() => self.clone(),
            Value::List(items) => Value::list(each(items)),
            Value::Set(items) => Value::set(each(items)),
            Value::Text(parts) => Value::text(each(parts)),
            Value::Map(entries) => {
                Value::map(entries.iter().map(|(key, item)| (key.clone(), item.by_default())))
            }
            Value::Either(choices) => Value::either(
                choices
                    .iter()
                    .filter_map(|(guard, it)| Some((guard.by_default()?, it.by_default()))),
            ),
            Value::Partial(shape, members) => {
                let member = |it: &Member| {
                    Some(Member {
                        guard: it.guard.by_default()?,
                        key: it.key.by_default(),
                        value: it.value.by_default(),
                    })
                };
                Value::collect(*shape, members.iter().filter_map(member).collect())
            }
            Value::Unknown(term) => term.by_default().unwrap_or_else(|| self.clone()),
            _ => self.clone(),
        }
    }

    /// The declared type of an unknown input, or of a part of one.
    fn declared_type(&self) -> Option<&Type> {
        match self.term()? {
            Term::Input { declared, .. } => Some(declared),
            Term::Index(whole, key) => match whole.declared_type()? {
                Type::Collection(_, element) => Some(element),
                object => Some(&object.field(key.as_str()?)?.declared),
            },
            _ => None,
        }
    }

    /// Whether this stands for an entry that a caller adds to a collection, or is a part of one.
    /// The collection's own default, often empty, says nothing about it.
    fn is_added_entry(&self) -> bool {
        let Some(Term::Index(whole, key)) = self.term() else { return false };
        matches!(key.term(), Some(Term::Key(_))) || whole.is_added_entry()
    }
}

impl Term {
    fn by_default(&self) -> Option<Value> {
        Some(match self {
            Term::Input { default, .. } => default.clone()?,
            Term::Unread(..) | Term::Attribute { .. } | Term::Key(_) => return None,
            Term::Index(_, key) if matches!(key.term(), Some(Term::Key(_))) => return None,
            Term::Index(whole, key) => match whole.by_default() {
                Value::Unknown(_) | Value::Null if whole.declared_type().is_some() => {
                    whole.declared_type()?.field(key.as_str()?)?.default.clone()?
                }
                whole => {
                    Value::for_combinations(&[whole, key.by_default()], |it| it[0].index(&it[1]))
                }
            },
            Term::Not(operand) => operators::not(&operand.by_default()),
            Term::Binary(operator, left, right) => {
                operators::binary(*operator, &left.by_default(), &right.by_default())
            }
            Term::Call(name, arguments) => {
                let arguments: Vec<Value> = arguments.iter().map(Value::by_default).collect();
                match (name.as_str(), arguments.as_slice()) {
                    // An untyped entry is taken to leave out what the module lets it leave out.
                    ("can", [value]) if value.is_added_entry() => Value::Bool(false),
                    ("can", [value]) => functions::can(value),
                    ("has", [whole, key]) => functions::can(&whole.index(key)),
                    (
                        NOT_EMPTY,
                        [
                            Value::Partial(Shape::List | Shape::Set | Shape::Map, _)
                            | Value::Unknown(_)
                            | Value::Either(_),
                        ],
                    ) => return None,
                    (NOT_EMPTY, [value]) => Value::Bool(
                        value
                            .members()
                            .map_or(value.is_blank() == Some(false), |it| !it.is_empty()),
                    ),
                    _ => functions::call(name, &arguments),
                }
            }
        })
    }
}

impl Guard {
    fn by_default(&self) -> Option<Guard> {
        self.conditions().try_fold(Guard::default(), |all, (atom, holds)| {
            all.and(&Guard::when(&atom.by_default(), holds)?)
        })
    }
}
