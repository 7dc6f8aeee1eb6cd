//! HTTP requests, with the user's headers and proxies, a cache, and messages that keep secrets out.

mod body;
mod cache;
mod client;
mod connections;
mod failure;
mod head;
mod header;
mod proxy;
mod remote_file;
mod s3;
mod s3_settings;
#[cfg(test)]
mod tests;
mod traffic;
mod transfer;
mod transport;

pub use body::Body;
pub use cache::revalidate_cache;
pub use client::{Client, Download, TileAnswer};
pub use header::Header;
pub use remote_file::HttpRanges;
pub use s3::{S3Object, bucket_and_key};
pub use traffic::{CancelOnDrop, Cancellation, Traffic};
