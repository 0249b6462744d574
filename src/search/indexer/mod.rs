//! An index on disk: making it from a built site, and opening it.

mod build;
mod files;
mod folder;
mod front_matter;
mod generator;
mod html;
mod markdown;
mod open;
mod page_file;
mod publication;
mod site;
mod summary;
mod template;
mod text_file;

pub use build::{IndexOptions, IndexReport, build_index};
pub use open::{OpenIndex, open_embedder};
pub use summary::{LeftOut, Summary};
