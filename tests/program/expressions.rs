//! Filters, as the commands evaluate them.
