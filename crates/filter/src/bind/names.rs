//! Fields, and the members that follow them.

use sqlparser::ast::{AccessExpr, Expr, Ident, Subscript};
use sqlparser::tokenizer::Location;

use super::binder::{Binder, mistake_in, within_limits};
use crate::fields::{advice_on_field, field_index};
use crate::functions::{self, call_named};
use crate::node::{Bound, Mistake, Node};
use crate::syntax::{MAX_DEPTH, too_deep};
use crate::types::Type;

impl Binder<'_> {
    /// Binds `a.b.c`. A field's own name may have dots, so the longest start that names a field is taken.
    pub(super) fn named(&mut self, parts: &[&Ident]) -> Bound {
        let at = parts.first().map_or(Location::empty(), |first| first.span.start);
        if parts.len() > MAX_DEPTH {
            return Err(Mistake::new(at, too_deep()));
        }
        let name =
            |len: usize| parts[..len].iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
        let found =
            (1..=parts.len()).rev().find_map(|len| Some((len, field_index(self.schema, &name(len))?)));
        let Some((len, index)) = found else {
            let name = name(parts.len());
            if ["current_date", "current_timestamp"].iter().any(|word| word.eq_ignore_ascii_case(&name)) {
                return call_named(&name, Vec::new(), at);
            }
            let advice = advice_on_field(self.schema, &name, ". Text takes single quotes");
            return Err(Mistake::new(at, format!("there is no field '{name}'")).with_advice(advice));
        };
        let column = self.columns.iter().position(|&known| known == index).unwrap_or_else(|| {
            self.columns.push(index);
            self.columns.len() - 1
        });
        let field = self.schema.field(index);
        let kind = Type::of(field).map_err(|error| Mistake::new(at, error.to_string()))?;
        let node = Node { name: Some(field.name().as_str().into()), ..Node::column(column, kind).placed(at) };
        parts[len..].iter().try_fold(node, |whole, key| member(whole, key))
    }

    /// Binds a chain such as `sources[1].dataset`.
    pub(super) fn members(&mut self, root: &Expr, mut chain: &[AccessExpr]) -> Bound {
        let mut node = if let Expr::Identifier(first) = root {
            let mut parts = vec![first];
            while let [AccessExpr::Dot(Expr::Identifier(part)), rest @ ..] = chain {
                parts.push(part);
                chain = rest;
            }
            self.named(&parts)?
        } else {
            self.bind(root)?
        };
        for access in chain {
            node = within_limits(match access {
                AccessExpr::Dot(Expr::Identifier(key)) => member(node, key),
                AccessExpr::Dot(other) => Err(mistake_in(other, "expected a member's name")),
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    functions::member(node, self.bind(index)?)
                }
                AccessExpr::Subscript(Subscript::Slice { stride: Some(stride), .. }) => {
                    Err(mistake_in(stride, "a slice takes no step"))
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, .. }) => {
                    let from = self.bind_all(lower_bound)?.pop().unwrap_or(Node::int(1));
                    functions::slice(node, from, self.bind_all(upper_bound)?.pop().unwrap_or(Node::int(-1)))
                }
            }?)?;
        }
        Ok(node)
    }
}

fn member(whole: Node, key: &Ident) -> Bound {
    within_limits(functions::member(whole, Node::text(&key.value).placed(key.span.start))?)
}
