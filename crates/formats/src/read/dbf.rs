//! The attributes of a Shapefile.
//!
//! The crate reads the header. Cells are cut out here, since it reads every column, rounds long
//! integers to floats and fails a record over one bad number.

use std::borrow::Cow;
use std::ops::Range;

use arrow_schema::{DataType, Field};
use mapsieve_core::{Error, Result};
use shapefile::dbase::encoding::{DynEncoding, EncodingRs};
use shapefile::dbase::{CodePageMark, Encoding, FieldType, ReaderBuilder, UnicodeLossy};

use crate::attributes::unique_name;
use crate::cells::Cell;
use crate::input::{Input, cut_short};

pub struct Column {
    pub name: String,
    kind: FieldType,
    bytes: Range<usize>,
    has_fraction: bool,
}

pub struct Dbf {
    input: Input,
    /// The text of the `.cpg` file.
    code_page: String,
    mark: CodePageMark,
    pub rows: u64,
    pub record_bytes: usize,
    first_record: u64,
    pub columns: Vec<Column>,
    /// The names of the columns whose type is not read.
    pub left_out: Vec<String>,
}

impl Dbf {
    pub fn open(input: &Input, code_page: String) -> Result<Self> {
        let read = |encoding: DynEncoding| {
            let reader = ReaderBuilder::new().with_encoding(encoding).build(input.reader()?);
            reader.map_err(|cause| Error::malformed("its .dbf file is damaged").caused_by(cause))
        };
        let header = *read(UnicodeLossy.into())?.header();
        let mut dbf = Self {
            input: input.clone(),
            code_page,
            mark: header.code_page_mark,
            rows: header.num_records.into(),
            record_bytes: header.size_of_record.into(),
            first_record: header.offset_to_first_record.into(),
            columns: Vec::new(),
            left_out: Vec::new(),
        };
        // A record starts with its deletion flag.
        let mut end = 1;
        for (index, field) in read(dbf.encoding())?.fields().iter().enumerate() {
            let name = unique_name(field.name(), |name| dbf.columns.iter().any(|column| column.name == name));
            let bytes = end..end + usize::from(field.length());
            end = bytes.end;
            match field.field_type() {
                FieldType::Memo | FieldType::DateTime | FieldType::Currency => dbf.left_out.push(name),
                kind => {
                    let has_fraction = input.read(32 * (index as u64 + 1) + 17, 1)? != [0];
                    dbf.columns.push(Column { name, kind, bytes, has_fraction });
                }
            }
        }
        if end > dbf.record_bytes || dbf.offset(dbf.rows) > input.length() {
            return Err(cut_short().about("its .dbf file"));
        }
        Ok(dbf)
    }

    pub fn records(&self, rows: Range<u64>) -> Result<Vec<u8>> {
        self.input.read(self.offset(rows.start), self.offset(rows.end) - self.offset(rows.start))
    }

    /// The text encoding that the `.cpg` file names, or else the header, or else Windows-1252.
    pub fn encoding(&self) -> DynEncoding {
        let labelled =
            || Some(EncodingRs::from(encoding_rs::Encoding::for_label(self.code_page.as_bytes())?).into());
        let stated = DynEncoding::from_name(&self.code_page).or_else(labelled);
        let marked = || {
            self.mark
                .to_encoding()
                .filter(|_| !matches!(self.mark, CodePageMark::Undefined | CodePageMark::Invalid))
        };
        stated.or_else(marked).unwrap_or_else(|| EncodingRs::from(encoding_rs::WINDOWS_1252).into())
    }

    fn offset(&self, row: u64) -> u64 {
        self.first_record + row * self.record_bytes as u64
    }
}

impl Column {
    /// The column's field, whose type is `DataType::Null` where only the values can tell.
    pub fn field(&self) -> Field {
        let kind = match self.kind {
            FieldType::Logical => DataType::Boolean,
            FieldType::Integer => DataType::Int32,
            FieldType::Double => DataType::Float64,
            FieldType::Numeric | FieldType::Float if self.has_fraction => DataType::Float64,
            FieldType::Numeric | FieldType::Float | FieldType::Date => DataType::Null,
            _ => DataType::Utf8,
        };
        Field::new(&self.name, kind, true)
    }

    pub fn cell<'a>(&self, record: &'a [u8], encoding: &DynEncoding) -> Cell<'a> {
        let stored = &record[self.bytes.clone()];
        let bytes = stored.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii();
        match (self.kind, bytes) {
            (FieldType::Integer, _) => {
                stored.try_into().map_or(Cell::Null, |bytes| Cell::Integer(i32::from_le_bytes(bytes).into()))
            }
            (FieldType::Double, _) => {
                stored.try_into().map_or(Cell::Null, |bytes| Cell::Float(f64::from_le_bytes(bytes)))
            }
            (FieldType::Logical, [b'T' | b't' | b'Y' | b'y' | b'1']) => Cell::Boolean(true),
            (FieldType::Logical, [b'F' | b'f' | b'N' | b'n' | b'0']) => Cell::Boolean(false),
            (FieldType::Logical, _)
            | (_, [])
            | (FieldType::Numeric | FieldType::Float, [b'*', ..])
            | (FieldType::Date, b"00000000") => Cell::Null,
            (FieldType::Date, digits) if digits.len() == 8 => {
                let dashed = [&digits[..4], &digits[4..6], &digits[6..]].join(&b'-');
                Cell::Text(Cow::Owned(String::from_utf8_lossy(&dashed).into()))
            }
            _ => Cell::Text(encoding.decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes))),
        }
    }
}
