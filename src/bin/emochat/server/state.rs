//! What every handler shares.

use emochat::CallOptions;

use super::worker::Worker;

pub struct Server {
    pub worker: Worker,
    /// For requests that bring no labels, examples or classifier of their own.
    pub default_labels: CallOptions,
}
