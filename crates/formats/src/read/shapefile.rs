//! Shapefiles, loose or zipped.

use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::Path;

use arrow_schema::{Field, Fields};
use mapsieve_core::{Error, Result};
use shapefile::{NO_DATA, Patch, Point, PointM, PointZ, PolygonRing, ReadableShape, Shape};

use super::dbf::Dbf;
use crate::ShapeType;
use crate::cells::ColumnsBuilder;
use crate::geometries::GeometryBuilder;
use crate::guess::{Guess, survey};
use crate::input::{Input, cut_short};
use crate::table::{Emit, Opened, PIECE_BYTES, Piece, Pieces, Request, StatedCrs, Table, TableMetadata};

const HEADER_BYTES: u64 = 100;

/// Deflate reaches about 1,000 to 1, and only on what is all padding.
const MAX_ZIP_RATIO: u64 = 1100;

struct Shapefile {
    shapes: Input,
    index: Option<Input>,
    attributes: Option<Dbf>,
    extent: [f64; 4],
}

pub fn open(shapes: Input) -> Result<Opened> {
    let path = shapes.path().map(Path::to_owned);
    let path = path
        .ok_or_else(|| Error::malformed("a Shapefile is read only from its files, or from a zip of them"))?;
    assemble(shapes, &mut |extension| {
        let paths =
            [extension.into(), extension.to_ascii_uppercase()].map(|ending| path.with_extension(ending));
        paths.iter().find(|path| path.is_file()).map(|path| Input::file(path)).transpose()
    })
}

pub fn open_zip(input: &Input) -> Result<Vec<Opened>> {
    let damaged = |cause| Error::malformed("the zip archive is cut short or cannot be read").caused_by(cause);
    let mut archive = zip::ZipArchive::new(input.reader()?).map_err(damaged)?;
    let mut names = Vec::new();
    for index in 0..archive.len() {
        names.push(
            String::from_utf8_lossy(archive.by_index_raw(index).map_err(damaged)?.name_raw()).into_owned(),
        );
    }
    let mut allowance = MAX_ZIP_RATIO.saturating_mul(input.length());
    let mut layers = Vec::new();
    for name in names
        .iter()
        .filter(|name| name.to_ascii_lowercase().ends_with(".shp") && !name.starts_with("__MACOSX"))
    {
        let stem = &name[..name.len() - 4];
        let mut extract = |extension: &str| {
            let wanted = format!("{stem}.{extension}");
            let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(&wanted)) else {
                return Ok(None);
            };
            let member = Input::spool(archive.by_index(index).map_err(damaged)?.take(allowance + 1))?;
            let too_large =
                || Error::malformed(format!("it unpacks to more than {MAX_ZIP_RATIO} times its size"));
            allowance = allowance.checked_sub(member.length()).ok_or_else(too_large)?;
            Ok(Some(member))
        };
        let shapes = extract("shp")?.ok_or_else(cut_short)?;
        let mut layer = assemble(shapes, &mut extract).map_err(|error| error.about(name))?;
        layer.facts.name = stem.rsplit(['/', '\\']).next().map(String::from);
        layers.push(layer);
    }
    if layers.is_empty() {
        Err(Error::malformed("the zip archive holds no Shapefile; unpack it"))
    } else {
        Ok(layers)
    }
}

fn assemble(shapes: Input, sibling: &mut dyn FnMut(&str) -> Result<Option<Input>>) -> Result<Opened> {
    let header = shapefile::header::Header::read_from(&mut &shapes.read(0, HEADER_BYTES)?[..]);
    let header =
        header.map_err(|cause| Error::malformed("its Shapefile header is damaged").caused_by(cause))?;
    if 2 * u64::from(header.file_length as u32) > shapes.length() {
        return Err(cut_short());
    }
    let mut text = |extension| -> Result<String> {
        let mut bytes = Vec::new();
        if let Some(input) = sibling(extension)? {
            input.text()?.read_more(&mut bytes, 1 << 16)?;
        }
        Ok(String::from_utf8_lossy(&bytes).trim().into())
    };
    let (crs, code_page) = (text("prj")?, text("cpg")?);
    let attributes = sibling("dbf")?.map(|input| Dbf::open(&input, code_page)).transpose()?;
    let index = sibling("shx")?;
    let note = match &attributes {
        None => Some("it has no .dbf file beside it, and so no attributes".into()),
        Some(dbf) if dbf.left_out.is_empty() => None,
        Some(dbf) => Some(format!("its memo and FoxPro columns are not read: {}", dbf.left_out.join(", "))),
    };
    let facts = TableMetadata {
        rows: attributes.as_ref().map(|dbf| dbf.rows),
        crs: if crs.is_empty() { StatedCrs::Unknown } else { StatedCrs::Stated(crs) },
        column_names: attributes
            .iter()
            .flat_map(|dbf| &dbf.columns)
            .map(|column| column.name.clone())
            .collect(),
        notes: note.into_iter().collect(),
        ..Default::default()
    };
    let extent = [header.bbox.min.x, header.bbox.min.y, header.bbox.max.x, header.bbox.max.y];
    Ok(Opened { table: Box::new(Shapefile { shapes, index, attributes, extent }), facts })
}

impl Table for Shapefile {
    fn fields(&self) -> Result<Vec<Field>> {
        let fields =
            self.attributes.iter().flat_map(|dbf| &dbf.columns).map(super::dbf::Column::field).collect();
        survey(self, fields, |text| Guess::of(text, '.'))
    }

    fn pieces(&self, request: Request) -> Result<Pieces<'_>> {
        let records = self.records()?;
        let total = records.len();
        if let Some(dbf) = self.attributes.as_ref().filter(|dbf| dbf.rows != total as u64) {
            return Err(Error::malformed(format!(
                "it has {total} shapes, but its .dbf file has {} rows",
                dbf.rows
            )));
        } else if !request.wants(self.extent) {
            return Ok(Box::new(std::iter::once(Ok(Piece::unread(total as u64, 1.0)))));
        }
        let (record_bytes, mut first) = (self.attributes.as_ref().map_or(0, |dbf| dbf.record_bytes), 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let mut bytes = 0;
            let fits = |record: &&[u32; 2]| {
                let has_room = bytes < 2 * PIECE_BYTES;
                bytes += 8 + 2 * record[1] as usize + record_bytes;
                has_room
            };
            let own: Vec<_> = records[first..].iter().take_while(fits).copied().collect();
            let (rows, fields) = (first as u64..(first + own.len()) as u64, request.fields.clone());
            first += own.len();
            (!own.is_empty()).then(|| {
                Ok(Piece::new(Some(own.len() as u64), first as f64 / total as f64, move |emit| {
                    self.decode(&own, rows, &fields, emit)
                }))
            })
        })))
    }
}

impl Shapefile {
    /// Where each record starts, and the length of its content, both in the format's 16-bit words.
    fn records(&self) -> Result<Vec<[u32; 2]>> {
        let pair =
            |bytes: &[u8; 8]| [(u64::from_be_bytes(*bytes) >> 32) as u32, u64::from_be_bytes(*bytes) as u32];
        if let Some(index) = &self.index {
            let entries = index.read(HEADER_BYTES, index.length().saturating_sub(HEADER_BYTES))?;
            return Ok(entries.as_chunks().0.iter().map(pair).collect());
        }
        let (mut reader, mut records, mut at) = (self.shapes.reader()?, Vec::new(), HEADER_BYTES);
        reader.seek_relative(at as i64)?;
        while at + 8 <= self.shapes.length() {
            let mut header = [0; 8];
            reader.read_exact(&mut header)?;
            let [_, words] = pair(&header);
            records.push([(at / 2) as u32, words]);
            reader.seek_relative(2 * i64::from(words))?;
            at += 8 + 2 * u64::from(words);
        }
        Ok(records)
    }

    fn decode(&self, records: &[[u32; 2]], rows: Range<u64>, fields: &Fields, emit: Emit<'_>) -> Result<()> {
        let (mut geometries, mut columns) = (GeometryBuilder::default(), ColumnsBuilder::new(fields));
        let mut is_deleted = vec![false; records.len()];
        if let Some(dbf) = &self.attributes {
            let find = |field: &std::sync::Arc<Field>| {
                dbf.columns.iter().find(|column| column.name == *field.name())
            };
            let (wanted, encoding): (Vec<_>, _) = (fields.iter().filter_map(find).collect(), dbf.encoding());
            for (row, record) in dbf.records(rows)?.chunks(dbf.record_bytes).enumerate() {
                is_deleted[row] = record[0] == b'*';
                for (index, column) in wanted.iter().enumerate() {
                    columns.set(row, index, column.cell(record, &encoding));
                }
            }
        }
        let (mut reader, mut at, mut content) = (self.shapes.reader()?, 0, Vec::new());
        for (&[start, words], is_deleted) in records.iter().zip(is_deleted) {
            let (start, length) = (2 * i64::from(start) + 8, 2 * i64::from(words));
            if (start + length) as u64 > self.shapes.length() {
                return Err(cut_short());
            }
            reader.seek_relative(start - at)?;
            content.resize(length as usize, 0);
            reader.read_exact(&mut content)?;
            at = start + length;
            let outcome = match Shape::read_from(&mut Cursor::new(&content), length as i32) {
                _ if is_deleted => Err("it is marked as deleted".into()),
                Ok(shape) => Ok(shape),
                Err(cause) => Err(format!("its shape is damaged ({cause})")),
            };
            let outcome = outcome.map(|shape| add(&mut geometries, &shape));
            geometries.end_row(outcome);
        }
        emit(geometries.finish(), columns.finish(records.len())?)
    }
}

trait Vertex: Copy {
    fn xy(self) -> [f64; 2];

    fn extras(self) -> [Option<f64>; 2];
}

impl Vertex for Point {
    fn xy(self) -> [f64; 2] {
        [self.x, self.y]
    }

    fn extras(self) -> [Option<f64>; 2] {
        [None; 2]
    }
}

impl Vertex for PointM {
    fn xy(self) -> [f64; 2] {
        [self.x, self.y]
    }

    fn extras(self) -> [Option<f64>; 2] {
        [None, (self.m > NO_DATA).then_some(self.m)]
    }
}

impl Vertex for PointZ {
    fn xy(self) -> [f64; 2] {
        [self.x, self.y]
    }

    fn extras(self) -> [Option<f64>; 2] {
        [Some(self.z), (self.m > NO_DATA).then_some(self.m)]
    }
}

fn add(builder: &mut GeometryBuilder, shape: &Shape) {
    match shape {
        Shape::NullShape => {}
        Shape::Point(point) => add_point(builder, *point),
        Shape::PointM(point) => add_point(builder, *point),
        Shape::PointZ(point) => add_point(builder, *point),
        Shape::Multipoint(all) => add_points(builder, all.points()),
        Shape::MultipointM(all) => add_points(builder, all.points()),
        Shape::MultipointZ(all) => add_points(builder, all.points()),
        Shape::Polyline(line) => add_paths(builder, line.parts()),
        Shape::PolylineM(line) => add_paths(builder, line.parts()),
        Shape::PolylineZ(line) => add_paths(builder, line.parts()),
        Shape::Polygon(polygon) => add_polygons(builder, &nest(polygon.rings())),
        Shape::PolygonM(polygon) => add_polygons(builder, &nest(polygon.rings())),
        Shape::PolygonZ(polygon) => add_polygons(builder, &nest(polygon.rings())),
        Shape::Multipatch(all) => {
            let mut polygons: Vec<Vec<Vec<PointZ>>> = Vec::new();
            for patch in all.patches() {
                let triangle = |a, b, c| vec![vec![a, b, c, a]];
                match (patch, polygons.last_mut()) {
                    (Patch::TriangleStrip(all), _) => {
                        polygons.extend(all.windows(3).map(|it| triangle(it[0], it[1], it[2])));
                    }
                    (Patch::TriangleFan(all), _) => {
                        polygons.extend(all.windows(3).map(|it| triangle(all[0], it[1], it[2])));
                    }
                    (Patch::InnerRing(ring) | Patch::Ring(ring), Some(last)) => last.push(ring.clone()),
                    (patch, _) => polygons.push(vec![patch.points().to_vec()]),
                }
            }
            add_polygons(
                builder,
                &polygons.iter().map(|rings| rings.iter().map(Vec::as_slice).collect()).collect::<Vec<_>>(),
            );
        }
    }
}

fn add_point(builder: &mut GeometryBuilder, point: impl Vertex) {
    builder.point(point.xy()[0], point.xy()[1], point.extras());
}

fn add_points(builder: &mut GeometryBuilder, points: &[impl Vertex]) {
    builder
        .shape(ShapeType::MultiPoint, |builder| points.iter().for_each(|&point| add_point(builder, point)));
}

fn add_path(builder: &mut GeometryBuilder, path: &[impl Vertex]) {
    builder.shape(ShapeType::LineString, |builder| {
        for at in path {
            builder.vertex(at.xy()[0], at.xy()[1], at.extras());
        }
    });
}

fn add_paths(builder: &mut GeometryBuilder, paths: &[Vec<impl Vertex>]) {
    let add = |builder: &mut GeometryBuilder| paths.iter().for_each(|path| add_path(builder, path));
    if paths.len() == 1 { add(builder) } else { builder.shape(ShapeType::MultiLineString, add) }
}

fn add_polygons(builder: &mut GeometryBuilder, polygons: &[Vec<&[impl Vertex]>]) {
    let add = |builder: &mut GeometryBuilder| {
        for rings in polygons {
            builder
                .shape(ShapeType::Polygon, |builder| rings.iter().for_each(|ring| add_path(builder, ring)));
        }
    };
    if polygons.len() == 1 { add(builder) } else { builder.shape(ShapeType::MultiPolygon, add) }
}

/// Rings come in any order. A hole belongs to the smallest outer ring around it; with none it is an island.
fn nest<V: Vertex>(rings: &[PolygonRing<V>]) -> Vec<Vec<&[V]>> {
    if let [only] = rings {
        return vec![vec![only.points()]];
    }
    let around = |ring: &[V]| {
        ring.iter()
            .map(|at| at.xy())
            .fold([f64::MAX, f64::MAX, f64::MIN, f64::MIN], |[w, s, e, n], [x, y]| {
                [w.min(x), s.min(y), e.max(x), n.max(y)]
            })
    };
    let (outer, inner): (Vec<_>, Vec<_>) =
        rings.iter().partition(|ring| matches!(ring, PolygonRing::Outer(_)));
    let mut polygons: Vec<_> = outer.iter().map(|ring| vec![ring.points()]).collect();
    let boxes: Vec<_> = outer.iter().map(|ring| around(ring.points())).collect();
    for hole in inner.into_iter().map(PolygonRing::points).filter(|hole| hole.len() > 1) {
        let [west, south, east, north] = around(hole);
        let encloses = |[w, s, e, n]: [f64; 4]| w <= west && s <= south && east <= e && north <= n;
        let mut owners: Vec<_> = (0..boxes.len()).filter(|&index| encloses(boxes[index])).collect();
        owners.sort_by(|&a, &b| (boxes[a][2] - boxes[a][0]).total_cmp(&(boxes[b][2] - boxes[b][0])));
        // The middle of an edge, since a hole may touch its outer ring at a vertex.
        let inside = [0, 1].map(|axis| hole[0].xy()[axis].midpoint(hole[1].xy()[axis]));
        let is_owner = |&index: &usize| Some(&index) == owners.last() || contains(polygons[index][0], inside);
        match owners.iter().copied().find(is_owner) {
            Some(owner) => polygons[owner].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}

fn contains(ring: &[impl Vertex], [x, y]: [f64; 2]) -> bool {
    let edges = ring.windows(2).map(|edge| (edge[0].xy(), edge[1].xy()));
    let crossed = edges
        .filter(|&([ax, ay], [bx, by])| (ay > y) != (by > y) && x < ax + (y - ay) / (by - ay) * (bx - ax));
    crossed.count() % 2 == 1
}
