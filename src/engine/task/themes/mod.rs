//! The complaints and the praise that recur in many texts.
//!
//! Texts are cut into statements, by the labels of their clauses. A sample of the statements is
//! clustered by meaning, words and sentiment, and then every statement joins the nearest cluster, if
//! one is near enough. So the work that grows with the square is bounded by the sample's size.

mod clusters;
mod find;
mod linkage;
mod names;
mod reader;
mod sentiment;
mod space;
mod statements;
mod words;

pub(crate) use find::find;
pub(crate) use reader::Reader;
pub(crate) use sentiment::Sentiment;
