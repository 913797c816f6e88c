//! Every test that needs no live engine, in one binary so that it is linked once.

mod baseline;
mod cases;
mod cli;
mod counts;
mod docs;
mod engine_table;
mod fixes;
mod input;
mod limits;
mod measured;
mod properties;
mod reports;
mod server;
mod structure;
mod support;
mod trust;
