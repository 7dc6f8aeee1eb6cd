//! Runs a style's rules over features, for tiles and files alike.
//!
//! Features that a rule paints alike at every zoom share a class, so a frame works out each class's paint once.

use std::collections::HashMap;

use mapsieve_core::Shared;

use super::{Class, FeatureContext, Paint, Property, Rule, RuleKind, Style};

/// A rule with more classes than this has the most similar ones merged.
const MAX_CLASSES: usize = 8192;

/// The bits of a number's fraction that tell classes apart. That is finer than 8-bit colour.
const PRECISION: u32 = 8;

/// The classes that one rule gives to the rows of a layer.
#[derive(Clone, Default)]
pub struct Classes {
    /// For each row, one more than its class, or 0 where the rule leaves it out. `None` if all rows are alike.
    pub numbers: Option<Shared<Vec<u32>>>,
    pub classes: Vec<Class>,
    /// For each row, the sort key of its label. Empty if the rule has none.
    pub sort_keys: Vec<f32>,
}

impl Classes {
    /// One more than a row's class, or 0 if the rule leaves it out.
    pub fn number(&self, row: u32) -> u32 {
        self.numbers.as_ref().map_or(self.classes.len() as u32, |numbers| numbers[row as usize])
    }

    pub fn paints<'a>(&'a self, rule: &'a Rule, zoom: f64) -> impl Iterator<Item = Paint> + 'a {
        self.classes.iter().map(move |class| rule.paint(class, zoom))
    }
}

/// Runs some rules of a style over the features of one layer, and numbers their classes.
pub struct Classifier<'a> {
    zoom: f64,
    /// The rules that need not read features, with their indices in the style.
    uniform: Vec<(usize, &'a Rule)>,
    varying: Vec<VaryingRule<'a>>,
}

struct VaryingRule<'a> {
    index: usize,
    rule: &'a Rule,
    table: ClassTable,
    numbers: Vec<u32>,
    sort_keys: Vec<f32>,
}

impl<'a> Classifier<'a> {
    /// `rules` are indices into the style's. A row that is never added is left out by every rule that reads features.
    pub fn new(style: &'a Style, rules: &[usize], zoom: f64, rows: usize) -> Self {
        let (mut uniform, mut varying) = (Vec::new(), Vec::new());
        for &index in rules {
            let rule = &style.rules[index];
            let has_sort_key = rule.kind == RuleKind::Symbol && rule.has(Property::SortKey);
            if rule.is_uniform() && !has_sort_key {
                uniform.push((index, rule));
            } else {
                let sort_keys = if has_sort_key { vec![0.0; rows] } else { Vec::new() };
                let (table, numbers) = (ClassTable::default(), vec![0; rows]);
                varying.push(VaryingRule { index, rule, table, numbers, sort_keys });
            }
        }
        Self { zoom, uniform, varying }
    }

    /// Whether any rule depends on features. If none does, there is no need to add them.
    pub fn reads_features(&self) -> bool {
        !self.varying.is_empty()
    }

    pub fn add(&mut self, row: usize, feature: &FeatureContext<'_>) {
        for VaryingRule { rule, table, numbers, sort_keys, .. } in &mut self.varying {
            numbers[row] = table.number(rule, feature);
            if let Some(sort_key) = sort_keys.get_mut(row) {
                *sort_key = rule.value(Property::SortKey, feature).number().unwrap_or(0.0) as f32;
            }
        }
    }

    /// Takes in a classifier of the same rules, whose rows start at `first_row` of this one's.
    pub fn merge(&mut self, first_row: usize, batch: Self) {
        for (whole, mut part) in self.varying.iter_mut().zip(batch.varying) {
            let rows = first_row..first_row + part.numbers.len();
            whole.table.merge(part.table.classes, PRECISION, &mut part.numbers);
            whole.numbers[rows.clone()].copy_from_slice(&part.numbers);
            if let Some(sort_keys) = whole.sort_keys.get_mut(rows) {
                sort_keys.copy_from_slice(&part.sort_keys);
            }
        }
    }

    /// Returns each rule's index in the style, and its classes.
    pub fn finish(self) -> impl Iterator<Item = (usize, Classes)> {
        let no_feature = FeatureContext { zoom: self.zoom, ..Default::default() };
        let uniform = self.uniform.into_iter().map(move |(index, rule)| {
            let classes = rule.common_class.iter().filter(|_| rule.keeps(&no_feature)).cloned().collect();
            (index, Classes { classes, ..Default::default() })
        });
        let finish = |rule: VaryingRule<'_>| {
            (rule.index, Classes { sort_keys: rule.sort_keys, ..rule.table.finish(rule.numbers) })
        };
        uniform.chain(self.varying.into_iter().map(finish))
    }
}

/// The distinct classes that one rule has given so far.
#[derive(Default)]
pub struct ClassTable {
    classes: Vec<Class>,
    numbers_by_key: HashMap<Vec<u32>, u32>,
}

impl ClassTable {
    /// A feature's number, as in [`Classes::numbers`].
    pub fn number(&mut self, rule: &Rule, feature: &FeatureContext<'_>) -> u32 {
        match &rule.common_class {
            _ if !rule.keeps(feature) => 0,
            Some(_) if !self.classes.is_empty() => 1,
            _ => self.intern(rule.class_of(feature), PRECISION),
        }
    }

    fn intern(&mut self, class: Class, precision: u32) -> u32 {
        let steps = (1 << precision) as f32;
        let rounded = |value: f32| {
            if (0.0..=1.0).contains(&value) {
                (value * steps).round() as u32
            } else {
                value.to_bits() >> (23 - precision) << 9
            }
        };
        let key = class.0.as_flattened().iter().copied().map(rounded).collect();
        *self.numbers_by_key.entry(key).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() as u32
        })
    }

    /// Takes in another table's classes, and changes `numbers` from that table's to this one's.
    fn merge(&mut self, classes: Vec<Class>, precision: u32, numbers: &mut [u32]) {
        let interned = classes.into_iter().map(|class| self.intern(class, precision));
        let renumbered: Vec<_> = [0].into_iter().chain(interned).collect();
        for number in numbers.iter_mut() {
            *number = renumbered[*number as usize];
        }
    }

    pub fn finish(mut self, mut numbers: Vec<u32>) -> Classes {
        for precision in (0..PRECISION).rev() {
            if self.classes.len() > MAX_CLASSES {
                let finer = std::mem::take(&mut self).classes;
                self.merge(finer, precision, &mut numbers);
            }
        }
        let are_alike = self.classes.is_empty() || numbers.iter().all(|&number| number == 1);
        let numbers = (!are_alike).then(|| Shared::new(numbers));
        Classes { numbers, classes: self.classes, sort_keys: Vec::new() }
    }
}
