//! Gives the layers of a file the fields that the user has added: joined, computed, and members of nested ones.

use std::sync::Arc;

use arrow_schema::{Field, Schema};
use mapsieve_core::{Error, Result};
use mapsieve_filter::{Expression, find_field};
use mapsieve_formats::members::{find_member, member_values};
use mapsieve_formats::{Dataset, DerivedField};
use mapsieve_geo::Crs;
use mapsieve_io::{AddedFields, ComputedField, FILE_NAME_FIELD, Join, SourceName, SourceOptions};

use crate::join::JoinedTable;
use crate::source::Source;

type Open = fn(&SourceName, &SourceOptions) -> Result<Source>;

/// The tables of a source's joins.
pub struct JoinedTables(Vec<Arc<JoinedTable>>);

impl JoinedTables {
    pub fn read(options: &SourceOptions, open: Open) -> Result<Self> {
        let read = |join: &Join| read_table(join, open).map_err(|error| error.about(&join.table));
        options.added.joins.iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// Gives a layer all fields that the options add.
    pub fn extend(&self, layer: &mut Dataset, options: &SourceOptions) -> Result<()> {
        extend(layer, &options.added, &self.0, options.bbox.is_none())
    }
}

/// Of several layers, those that lack the fields for a definition go without it and those after it.
pub fn add_fields(source: &mut Source, options: &SourceOptions, open: Open) -> Result<()> {
    let Source::Files(datasets) = source else {
        let refusal = Error::usage("only files take computed or joined fields")
            .with_advice("export it to a file first");
        return if options.added.has_definitions() { Err(refusal) } else { Ok(()) };
    };
    let tables = JoinedTables::read(options, open)?;
    // Nothing else has them yet.
    let layers = datasets.iter_mut().filter_map(Arc::get_mut);
    let outcomes: Vec<_> = layers.map(|layer| tables.extend(layer, options)).collect();
    outcomes
        .into_iter()
        .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
        .unwrap_or(Ok(()))
}

fn read_table(join: &Join, open: Open) -> Result<Arc<JoinedTable>> {
    let options = SourceOptions {
        table_key: Some(join.table_key.clone()),
        crs: Some(Crs::wgs84()),
        encoding: join.encoding,
        ..Default::default()
    };
    let Source::Files(sheets) = open(&join.table, &options)? else {
        return Err(Error::usage("it is no table"));
    };
    let has_key = |sheet: &&Arc<Dataset>| {
        sheet.schema().is_ok_and(|schema| find_field(&schema, &join.table_key).is_ok())
    };
    JoinedTable::read(sheets.iter().find(has_key).unwrap_or(&sheets[0]), &join.table_key).map(Arc::new)
}

fn extend(
    layer: &mut Dataset,
    added: &AddedFields,
    tables: &[Arc<JoinedTable>],
    is_whole: bool,
) -> Result<()> {
    let expressions = added.computed.iter().map(|field| &field.expression);
    let texts = expressions.chain(added.joins.iter().map(|join| &join.layer_key)).chain(&added.members);
    let parts_words = |letter: char| !letter.is_alphanumeric() && letter != '_';
    if texts.flat_map(|text| text.split(parts_words)).any(|word| word.eq_ignore_ascii_case(FILE_NAME_FIELD)) {
        layer.add_file_names(FILE_NAME_FIELD);
    }
    for (join, table) in added.joins.iter().zip(tables) {
        let remarks = table.join(layer, join, is_whole)?;
        layer.warnings.extend(remarks);
    }
    for ComputedField { name, expression } in &added.computed {
        let schema = layer.schema()?;
        if find_field(&schema, name).is_err() {
            let bound = Expression::new(expression, &schema)
                .map_err(|error| error.about(format_args!("the field '{name}'")))?;
            layer.add_field(field_of(name, expression, bound));
        } else if !name.eq_ignore_ascii_case(expression) {
            return Err(
                Error::usage(format!("it has a field '{name}' already")).with_advice("choose another name")
            );
        }
    }
    for path in &added.members {
        let schema = layer.schema()?;
        // Whoever uses the name reports it if there is no such member.
        if let (Err(_), Ok(bound)) = (find_field(&schema, path), Expression::of_path(path, &schema)) {
            layer.add_field(member_field(path, &schema).unwrap_or_else(|| field_of(path, path, bound)));
        }
    }
    Ok(())
}

/// The field for a member of a struct, for which no other member has to be read.
fn member_field(name: &str, schema: &Schema) -> Option<DerivedField> {
    let names: Vec<_> = name.split('.').collect();
    let column = find_field(schema, names[0]).ok()?;
    let (member, path) = find_member(schema.field(column), &names[1..])?;
    let expression =
        Expression::new("member", &Schema::new(vec![member.clone().with_name("member")])).ok()?;
    Some(DerivedField {
        field: Field::new(name, expression.data_type(), true),
        inputs: vec![column],
        member: Some(path.clone()),
        compute: Box::new(move |columns, len| expression.over(&[member_values(&columns[0], &path)?], len)),
        definition: name.into(),
    })
}

fn field_of(name: &str, text: &str, expression: Expression) -> DerivedField {
    DerivedField {
        field: Field::new(name, expression.data_type(), true),
        inputs: expression.columns.clone(),
        member: None,
        compute: Box::new(move |columns, len| expression.over(columns, len)),
        definition: text.into(),
    }
}
