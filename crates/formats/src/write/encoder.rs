//! What the writer of every format provides.

use mapsieve_core::Result;

use crate::rows::Rows;

pub trait Encoder: Send {
    fn write(&mut self, rows: &Rows) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}
