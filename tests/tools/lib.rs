//! What the tests, the examples and the fuzzer share.

pub mod fuzz;
pub mod generated;
pub mod trimmed;
pub mod unquantised;
