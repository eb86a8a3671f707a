//! Finds the things whose name or tag may match a text, without trying them all. Either text may
//! have unknown parts, and the wanted one wildcards.

use rustc_hash::FxHashMap;

use super::{InstanceId, Value};

/// What can be said of a text without knowing all of it.
pub(super) struct Pattern {
    /// The known text before the first unknown part or wildcard.
    start: String,
    /// The known text after the last, backwards.
    end: String,
    /// Its unknown parts in order, unless it has a wildcard. Texts that share these, as
    /// `"${var.env}-a"` and `"${var.env}-b"` do, are equal only if they are written alike.
    unknowns: Option<Vec<u64>>,
    fingerprint: u64,
}

impl Pattern {
    pub fn of(text: &Value) -> Self {
        let mut spelled = String::new();
        let (mut unknowns, mut has_wildcard) = (Vec::new(), false);
        for part in text.parts() {
            match part.to_text() {
                Some(known) => {
                    has_wildcard |= known.contains(['*', '?']);
                    spelled += &known;
                }
                None => {
                    unknowns.push(part.fingerprint());
                    spelled.push('*');
                }
            }
        }
        let is_known = |character: &char| !matches!(character, '*' | '?');
        Self {
            start: spelled.chars().take_while(is_known).collect(),
            end: spelled.chars().rev().take_while(is_known).collect(),
            unknowns: if has_wildcard { None } else { Some(unknowns) },
            fingerprint: text.fingerprint(),
        }
    }

    /// Whether the two are the same text for some value of their unknown parts, as far as their
    /// ends and those parts tell.
    pub fn may_equal(&self, other: &Pattern) -> bool {
        if self.unknowns.is_some() && self.unknowns == other.unknowns {
            return self.fingerprint == other.fingerprint;
        }
        let agree = |a: &str, b: &str| a.starts_with(b) || b.starts_with(a);
        agree(&self.start, &other.start) && agree(&self.end, &other.end)
    }
}

/// Instances, sorted by a text of each.
#[derive(Default)]
struct Sorted {
    texts: Vec<String>,
    instances: Vec<InstanceId>,
}

impl Sorted {
    fn new(mut entries: Vec<(String, InstanceId)>) -> Self {
        entries.sort();
        let (texts, instances) = entries.into_iter().unzip();
        Self { texts, instances }
    }

    /// Those whose text starts with this one, or that this one starts with.
    fn agreeing(&self, text: &str) -> Candidates<'_> {
        let first = |text: &str| self.texts.partition_point(|it| it.as_str() < text);
        let longer = self.texts.partition_point(|it| it.as_str() < text || it.starts_with(text));
        let mut runs = vec![&self.instances[first(text)..longer]];
        for (length, _) in text.char_indices() {
            let shorter = &text[..length];
            let end = self.texts.partition_point(|it| it.as_str() <= shorter);
            runs.push(&self.instances[first(shorter)..end]);
        }
        Candidates(runs)
    }
}

/// Some instances, which can be counted without being listed.
pub(super) struct Candidates<'a>(Vec<&'a [InstanceId]>);

impl Candidates<'_> {
    pub fn count(&self) -> usize {
        self.0.iter().map(|run| run.len()).sum()
    }

    pub fn list(&self) -> Vec<InstanceId> {
        let mut all = self.0.concat();
        all.sort_unstable();
        all.dedup();
        all
    }
}

/// The things of one kind by the text of one tag or attribute.
#[derive(Default)]
pub(super) struct TextIndex {
    by_start: Sorted,
    by_end: Sorted,
    by_unknowns: FxHashMap<Option<Vec<u64>>, Vec<InstanceId>>,
    by_fingerprint: FxHashMap<u64, Vec<InstanceId>>,
}

impl TextIndex {
    pub fn new(texts: Vec<(Pattern, InstanceId)>) -> Self {
        let mut index = Self::default();
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for (pattern, instance) in texts {
            starts.push((pattern.start, instance));
            ends.push((pattern.end, instance));
            index.by_unknowns.entry(pattern.unknowns).or_default().push(instance);
            index.by_fingerprint.entry(pattern.fingerprint).or_default().push(instance);
        }
        Self { by_start: Sorted::new(starts), by_end: Sorted::new(ends), ..index }
    }

    /// Every instance that may match one of the patterns, and as few others as one test leaves.
    pub fn candidates(&self, wanted: &[Pattern]) -> Candidates<'_> {
        let mut runs = Vec::new();
        for pattern in wanted {
            let ends = [self.by_start.agreeing(&pattern.start), self.by_end.agreeing(&pattern.end)];
            let fewest = ends.into_iter().min_by_key(Candidates::count).expect("there are two");
            let alike = pattern.unknowns.as_ref().and(self.by_unknowns.get(&pattern.unknowns));
            let unlike = self.by_start.texts.len() - alike.map_or(0, Vec::len);
            if alike.is_none() || fewest.count() <= unlike {
                runs.extend(fewest.0);
                continue;
            }
            runs.extend(self.by_fingerprint.get(&pattern.fingerprint).map(Vec::as_slice));
            let others = self.by_unknowns.iter().filter(|(it, _)| **it != pattern.unknowns);
            runs.extend(others.map(|(_, instances)| instances.as_slice()));
        }
        Candidates(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Capital letters are unknown parts.
    fn pattern(text: &str) -> Pattern {
        let part = |it: char| match it.to_string() {
            name if it.is_uppercase() => Value::unread(&name, 0),
            known => Value::string(known),
        };
        Pattern::of(&Value::text(text.chars().map(part)))
    }

    #[test]
    fn no_possible_match_is_left_out_and_numbered_names_find_only_their_own() {
        let texts = ["a1", "a11", "E-1", "E-11", "1-E", "E1R", "E2R", "R", "a*", "aE1", "é-E", ""];
        let index = |texts: &[&str]| {
            TextIndex::new(texts.iter().map(|it| pattern(it)).zip((0..).map(InstanceId)).collect())
        };
        for wanted in texts.map(pattern) {
            let found = index(&texts).candidates(std::slice::from_ref(&wanted)).list();
            for (position, text) in texts.iter().enumerate() {
                assert!(!wanted.may_equal(&pattern(text)) || found.contains(&InstanceId(position)));
            }
        }
        for texts in [["E-1", "E-2"], ["1-E", "2-E"], ["E1R", "E2R"], ["aA-1", "aB-2"]] {
            assert_eq!(index(&texts).candidates(&[pattern(texts[1])]).list(), [InstanceId(1)]);
        }
    }
}
