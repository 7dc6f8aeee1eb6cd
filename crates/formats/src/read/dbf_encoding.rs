//! The code pages of dBASE tables.

use std::borrow::Cow;

use encoding_rs::Encoding;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

/// Each code page, with the language drivers that stand for it in a table's header.
const DRIVERS: [(u16, &[u8]); 25] = [
    (437, &[0x01, 0x09, 0x0b, 0x0d, 0x0f, 0x11, 0x15, 0x18, 0x19, 0x1b]),
    (737, &[0x6a, 0x86]),
    (850, &[0x02, 0x0a, 0x0e, 0x10, 0x12, 0x14, 0x16, 0x1a, 0x1d, 0x25, 0x37]),
    (852, &[0x1f, 0x22, 0x23, 0x40, 0x64, 0x87]),
    (857, &[0x6b, 0x88]),
    (860, &[0x24]),
    (861, &[0x67]),
    (863, &[0x1c, 0x6c]),
    (865, &[0x08, 0x17, 0x66]),
    (866, &[0x26, 0x65]),
    (874, &[0x50, 0x7c]),
    (932, &[0x13, 0x7b]),
    (936, &[0x4d, 0x7a]),
    (949, &[0x4e, 0x79]),
    (950, &[0x4f, 0x78]),
    (1250, &[0xc8]),
    (1251, &[0xc9]),
    (1252, &[0x03, 0x57, 0x58, 0x59]),
    (1253, &[0xcb]),
    (1254, &[0xca]),
    (1255, &[0x7d]),
    (1256, &[0x7e]),
    (1257, &[0xcc]),
    (10000, &[0x04]),
    (65001, &[0xf0]),
];

#[derive(Clone, Copy)]
pub enum CodePage {
    Web(&'static Encoding),
    /// One of DOS, which the web's encodings lack.
    Dos(&'static TableType),
}

impl CodePage {
    /// The code page that a `.cpg` file names, as in `UTF-8`, `1252`, `ANSI 1251`, `CP850` or `88591`.
    pub fn named(name: &str) -> Option<Self> {
        let digits: String = name.chars().filter(char::is_ascii_digit).collect();
        let iso = || Self::labelled(&format!("iso-8859-{}", digits.strip_prefix("8859")?));
        Self::labelled(name).or_else(iso).or_else(|| Self::numbered(digits.parse().ok()?))
    }

    pub fn of_driver(driver: u8) -> Option<Self> {
        DRIVERS
            .iter()
            .find(|(_, drivers)| drivers.contains(&driver))
            .and_then(|&(page, _)| Self::numbered(page))
    }

    fn labelled(label: &str) -> Option<Self> {
        Encoding::for_label_no_replacement(label.as_bytes()).map(Self::Web)
    }

    fn numbered(page: u16) -> Option<Self> {
        let web = codepage::to_encoding_no_replacement(page).map(Self::Web);
        web.or_else(|| DECODING_TABLE_CP_MAP.get(&page).map(Self::Dos))
    }

    /// Decodes text, and says whether some of its bytes had no meaning.
    pub fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        match self {
            Self::Web(encoding) => encoding.decode_without_bom_handling(bytes),
            Self::Dos(table) => (table.decode_string_lossy(bytes).into(), false),
        }
    }
}
