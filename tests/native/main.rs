//! Tests of the library and the command, as one binary so that they link once.

mod accuracy;
mod adapters;
mod answers;
mod architectures;
mod aspect_model;
mod cli;
mod cli_cases;
mod cli_files;
mod emo_mini;
mod encoder_file;
mod files;
mod interop;
mod label_support;
mod learning;
mod limits;
mod long_texts;
mod pack;
mod pack_defaults;
mod pack_emo;
mod pack_hub;
mod pack_languages;
mod pack_refusals;
mod pack_support;
mod probes;
mod reference;
mod safety;
mod search;
mod search_html;
mod search_publication;
mod search_quotes;
mod search_repeats;
mod search_sources;
mod sentiment;
mod session_lock;

use emochat_tools::{generated, unquantised};
