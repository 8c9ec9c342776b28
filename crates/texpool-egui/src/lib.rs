//! An egui panel that shows what a pool is doing.
