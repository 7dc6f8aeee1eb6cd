//! Members of structs, maps, lists and JSON, and the functions that work on several of these.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ListArray};
use arrow_schema::{DataType, Fields, Schema};
use arrow_select::nullif::nullif;
use mapsieve_core::Error;

use super::json::{self, Step};
use super::lists::{List, list_of, within};
use super::table::{Function, MANY};
use super::text::{boundary, count, part};
use crate::compare::{Test, all, compare, conditions, in_list};
use crate::convert::call;
use crate::evaluate::apply;
use crate::fields::{advice_on_field, field_index};
use crate::load::load;
use crate::node::{Bound, Node};
use crate::types::Type::{self, Bool, Int, Text};

pub const FUNCTIONS: &[Function] = &[
    ("length len char_length character_length", 1..=1, |mut x| match x[0].kind {
        Type::List(_) => List::of(x.remove(0))?.length(),
        _ => call(x, &[Text], Int, |a| a.map(|row| Some(count(row.text(0))))),
    }),
    ("contains", 2..=2, |mut x| match x[0].kind {
        Type::List(_) => List::of(x.remove(0))?.contains(x.remove(0)),
        Type::Map(..) => map_side(x.remove(0), 0)?.contains(x.remove(0)),
        _ => call(x, &[Text, Text], Bool, |a| {
            conditions(arrow_string::like::contains(&a.operand(0), &a.operand(1)))
        }),
    }),
    ("struct_extract list_extract list_element array_extract map_extract_value", 2..=2, |mut x| {
        member(x.remove(0), x.remove(0))
    }),
    ("list_value list_pack", 0..=MANY, list_of),
    ("list_slice array_slice", 3..=3, |mut x| slice(x.remove(0), x.remove(0), x.remove(0))),
    ("array_length", 1..=1, |mut x| List::of(x.remove(0))?.length()),
    ("list_contains list_has array_contains array_has", 2..=2, |mut x| {
        List::of(x.remove(0))?.contains(x.remove(0))
    }),
    ("list_position list_indexof array_position", 2..=2, |mut x| {
        let found =
            List::of(x.remove(0))?.search(x.remove(0), |item, wanted| compare(Test::Same, item, wanted))?;
        apply([found], Int, |a| a.map(|row| Some(row.int(0)).filter(|&place| place > 0)))
    }),
    ("list_has_any array_has_any", 2..=2, |mut x| {
        let fixed = x.remove(usize::from(!x[0].is_constant()));
        let (list, wanted) = (List::of(x.remove(0))?, constants(fixed)?);
        compare(Test::Greater, list.search(Node::int(0), |item, _| in_list(&item, wanted))?, Node::int(0))
    }),
    ("list_has_all array_has_all", 2..=2, |mut x| {
        let (list, wanted) = (List::of(x.remove(0))?, constants(x.remove(0))?);
        let is_given = compare(Test::AtLeast, list.clone().length()?, Node::int(0));
        all(wanted
            .into_iter()
            .map(|item| list.clone().contains(item))
            .chain([is_given])
            .collect::<Bound<_>>()?)
    }),
    ("array_to_string", 2..=2, |mut x| List::of(x.remove(0))?.joined(x.remove(0))),
    ("map_keys", 1..=1, |mut x| Ok(map_side(x.remove(0), 0)?.node)),
    ("map_values", 1..=1, |mut x| Ok(map_side(x.remove(0), 1)?.node)),
    ("map_contains", 2..=2, |mut x| map_side(x.remove(0), 0)?.contains(x.remove(0))),
    ("cardinality", 1..=1, |mut x| map_side(x.remove(0), 0)?.length()),
];

/// The items of a constant list, without its nulls.
fn constants(list: Node) -> Bound<Vec<Node>> {
    let list = List::of(list)?;
    list.constants_without_nulls().ok_or_else(|| list.node.mistake("expected a list such as ['a', 'b']"))
}

/// `whole[key]`, or `whole.key` with the key as text.
pub fn member(whole: Node, key: Node) -> Bound {
    let name = whole.name.as_ref().map(|name| match (key.as_text(), key.as_whole()) {
        (Some(key), _) => format!("{name}.{key}").into(),
        (_, Some(index)) => format!("{name}[{index}]").into(),
        _ => name.clone(),
    });
    let node = match (whole.kind.clone(), key.as_text(), key.as_whole()) {
        (Type::Null, ..) => Ok(whole),
        (Type::Struct(members), ..) => struct_member(whole, &members, &key),
        (Type::Map(..), ..) => {
            let found = map_side(whole.clone(), 0)?.position(key)?;
            map_side(whole, 1)?.item(apply([found], Int, |a| a.map(|row| Some(row.int(0).max(0))))?)
        }
        (Type::List(_), Some(_), _) => Err(key
            .mistake("a list has no members by name")
            .with_advice("choose an item first, as in sources[1].name")),
        (Type::List(_), ..) => List::of(whole)?.item(key),
        (Type::Text | Type::Json, Some(key), _) => json::member(whole, vec![Step::Key(key.into())]),
        (Type::Json, _, Some(index)) => json::member(whole, vec![Step::Index(index as i64)]),
        (Type::Json, ..) => Err(key.mistake("expected a number, or a key in single quotes")),
        (Type::Text, ..) => slice(whole, key.clone(), key),
        _ => Err(whole.is_not("a struct, a map, a list or JSON")),
    };
    Ok(Node { name, ..node? })
}

/// `whole[from:to]`.
pub fn slice(whole: Node, from: Node, to: Node) -> Bound {
    if matches!(whole.kind, Type::List(_)) {
        return List::of(whole)?.slice(from, to);
    }
    part(vec![whole, from, to], &[Text, Int, Int], |row| {
        let (text, span) = (row.text(0), within(count(row.text(0)), row.int(1), row.int(2)));
        &text[boundary(text, span.start)..boundary(text, span.end)]
    })
}

fn struct_member(whole: Node, members: &Fields, key: &Node) -> Bound {
    let (name, schema) = (key.fixed_text("a member's name")?, Schema::new(members.clone()));
    let index = field_index(&schema, name).ok_or_else(|| {
        key.mistake(format!("there is no member '{name}'")).with_advice(advice_on_field(&schema, name, ""))
    })?;
    let kind = Type::of(&members[index]).map_err(|error| key.mistake(error.to_string()))?;
    if kind == Type::Null {
        return Ok(Node::null(kind).placed(whole.at));
    }
    apply([whole], kind, move |a| {
        let is_null = arrow_arith::boolean::is_null(&a.columns[0]).map_err(Error::malformed)?;
        nullif(&load(a.columns[0].as_struct().column(index))?, &is_null).map_err(Error::malformed)
    })
}

/// A map's keys, for `side` 0, or its values, for 1.
fn map_side(map: Node, side: usize) -> Bound<List> {
    let Type::Map(entries, _) = &map.kind else { return Err(map.is_not("a map")) };
    let DataType::Struct(sides) = entries.data_type() else { return Err(map.is_not("a map")) };
    let field = sides.get(side).cloned().ok_or_else(|| map.is_not("a map"))?;
    List::of(apply([map], Type::List(field.clone()), move |a| {
        let map = a.columns[0].as_map();
        let items = map.entries().column(side).clone();
        let list = ListArray::try_new(field.clone(), map.offsets().clone(), items, map.nulls().cloned());
        Ok(Arc::new(list.map_err(Error::malformed)?))
    })?)
}
