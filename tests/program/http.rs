//! Sources on a server.
