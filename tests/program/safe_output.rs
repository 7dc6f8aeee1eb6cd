//! Writing files and messages without losing anything.
