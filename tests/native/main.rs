//! Tests of the library and the command, as one binary so that they link once.

mod cli;
mod cli_cases;
mod files;
