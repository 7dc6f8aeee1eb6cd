//! Shapes and boxes across 180°.
