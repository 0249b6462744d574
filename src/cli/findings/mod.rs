//! `aspects`, `themes` and `report`: what texts praise and blame, and what recurs in them.

mod aspects;
mod column;
mod page;
mod report;
mod themes;

pub use aspects::{AspectsArgs, aspects};
pub use report::{ReportArgs, report};
pub use themes::{ThemesArgs, themes};
