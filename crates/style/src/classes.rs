//! Features that a rule paints alike at every zoom are of one class, so a frame works out each class's paint once.

use std::collections::HashMap;

use mapsieve_core::Shared;

use super::{FeatureContext, Paint, Rule};

/// More than this are merged with their nearest.
const MAX_CLASSES: usize = 8192;

/// The bits of a number's fraction that tell classes apart. That is finer than 8-bit colour.
const PRECISION: u32 = 8;

/// The value of each paint property at each of its stops.
#[derive(Clone, Debug)]
pub struct Class(pub(super) Vec<[f32; 4]>);

impl Class {
    fn key(&self, precision: u32) -> Vec<u32> {
        let steps = (1 << precision) as f32;
        let rounded = |value: f32| {
            if value <= 1.0 {
                (value * steps).round() as u32
            } else {
                value.to_bits() >> (23 - precision) << 9
            }
        };
        self.0.as_flattened().iter().copied().map(rounded).collect()
    }
}

/// What one rule makes of some rows.
#[derive(Clone, Default)]
pub struct Classes {
    /// For each row, one more than its class; 0 where the rule leaves it out. Absent if all are of the first.
    pub numbers: Option<Shared<Vec<u32>>>,
    pub classes: Vec<Class>,
}

impl Classes {
    /// For a rule that reads no feature.
    pub fn uniform(rule: &Rule, zoom: f64) -> Self {
        let is_kept = rule.keeps(&FeatureContext { zoom, ..Default::default() });
        Self { numbers: None, classes: rule.common.iter().filter(|_| is_kept).cloned().collect() }
    }

    pub fn number(&self, row: u32) -> u32 {
        self.numbers.as_ref().map_or(self.classes.len() as u32, |numbers| numbers[row as usize])
    }

    pub fn paints<'a>(&'a self, rule: &'a Rule, zoom: f64) -> impl Iterator<Item = Paint> + 'a {
        self.classes.iter().map(move |class| rule.paint(class, zoom))
    }
}

#[derive(Default)]
pub struct Classifier {
    classes: Vec<Class>,
    known: HashMap<Vec<u32>, u32>,
}

impl Classifier {
    /// A feature's number, as in [`Classes::numbers`].
    pub fn number(&mut self, rule: &Rule, facts: &FeatureContext<'_>) -> u32 {
        match &rule.common {
            _ if !rule.keeps(facts) => 0,
            Some(_) if !self.classes.is_empty() => 1,
            _ => self.intern(rule.class_of(facts), PRECISION),
        }
    }

    fn intern(&mut self, class: Class, precision: u32) -> u32 {
        *self.known.entry(class.key(precision)).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() as u32
        })
    }

    /// Takes in another's classes, and changes `numbers` from its own to these.
    pub fn absorb(&mut self, other: Self, numbers: &mut [u32]) {
        self.merge(other.classes, PRECISION, numbers);
    }

    fn merge(&mut self, classes: Vec<Class>, precision: u32, numbers: &mut [u32]) {
        let own = classes.into_iter().map(|class| self.intern(class, precision));
        let renumbered: Vec<_> = [0].into_iter().chain(own).collect();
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
        Classes { numbers: (!are_alike).then(|| Shared::new(numbers)), classes: self.classes }
    }
}
