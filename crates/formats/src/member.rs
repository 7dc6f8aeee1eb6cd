//! The tables that a dataset is made of.

use std::path::PathBuf;

use crate::format::Format;
use crate::listing::PartitionKey;
use crate::stamp::FileStamp;
use crate::table::{Table, TableMetadata};

/// One table of a dataset, and the file that it comes from.
pub struct Member {
    pub file: String,
    pub bytes: u64,
    pub is_remote: bool,
    /// Absent unless the file lies on disk, as it is read.
    pub path: Option<PathBuf>,
    /// Absent unless the file lies on disk, or on a server that tells when it changes.
    pub stamp: Option<FileStamp>,
    pub format: Format,
    pub table: Box<dyn Table>,
    pub metadata: TableMetadata,
    /// The Hive partition that the file lies in.
    pub partition: Vec<PartitionKey>,
}
