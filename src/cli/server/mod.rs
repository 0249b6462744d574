//! `serve`: the engine behind HTTP.

mod api_key;
mod embedder;
mod embeddings;
mod expiry;
mod guard;
mod open_sessions;
mod openai;
mod prometheus;
mod routes;
mod sessions;
mod signals;
mod state;
mod unread_body;
mod wire;
mod worker;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use clap::Args;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::disk;
use crate::failure::{Failure, Result};
use crate::files::LabelFlags;
use crate::flags::EngineFlags;
use crate::output::{note, print};
use api_key::ApiKey;
use embedder::Embedder;
use guard::Guard;
use signals::{Signal, Signals};
use state::Server;
use worker::Worker;

/// Clients such as Open WebUI put thousands of tokens of tools before the first message.
const CONTEXT_TOKENS: usize = 16_384;

#[derive(Args)]
pub struct ServeArgs {
    /// 0 takes any free port
    #[arg(long, short, default_value_t = 8080)]
    port: u16,
    /// The address to listen on. Beyond loopback, set --api-key, and put a proxy in front for TLS
    #[arg(long, default_value = "127.0.0.1", value_name = "IP")]
    host: IpAddr,
    /// Answer only requests that have the header "Authorization: Bearer KEY"
    #[arg(long, env = "EMOCHAT_API_KEY", hide_env_values = true, value_name = "KEY", value_parser = ApiKey::parse)]
    api_key: Option<ApiKey>,
    /// Let web pages of this origin call the server, such as https://example.com; * is every page
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// On loopback, also answer to this host name, as a proxy may pass it on
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// How long running requests get to finish after SIGTERM
    #[arg(long, default_value_t = 30, value_name = "N")]
    drain_seconds: u64,
    /// For /v1/embeddings: a folder of `emochat index`, or a published embedder's name
    #[arg(long, default_value = "all-MiniLM-L6-v2", value_name = "MODEL")]
    embedder: String,
    #[command(flatten)]
    labels: LabelFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub fn run(args: ServeArgs) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve(args))
}

async fn serve(args: ServeArgs) -> Result<()> {
    let listener = TcpListener::bind((args.host, args.port)).await.map_err(|error| {
        Failure::new(
            "io",
            format!("Cannot listen on port {} of {}: {error}.", args.port, args.host),
        )
        .advise("Choose another with --port or --host.")
    })?;
    let address = listener.local_addr()?;
    let (rules, default_labels) = (args.engine.rules.clone(), args.labels.options()?);
    let worker =
        Worker::start(args.engine.preferring_context(CONTEXT_TOKENS), default_labels.clone())
            .await?;
    let guard = Guard::new(args.host.is_loopback(), args.allow_host, args.allow_origin);
    let server =
        Server { worker: worker.clone(), embedder: Embedder::new(args.embedder), default_labels };
    let app = routes::router(Arc::new(server), guard, args.api_key);

    let mut signals = Signals::new()?;
    let (drain, drain_begun) = oneshot::channel::<()>();
    // Without this, each piece of a stream waits for the last one's acknowledgement.
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let serving =
        axum::serve(listener, app).with_graceful_shutdown(async { drop(drain_begun.await) });
    let serving = tokio::spawn(serving.into_future());
    print(format_args!("Listening on http://{address}\n"))?;

    loop {
        tokio::select! {
            signal = signals.next() => match signal {
                Signal::Reload => reload_rules(&worker, rules.clone()).await,
                Signal::Stop => break,
            },
            () = worker.ended() => return Err(worker::engine_stopped()),
        }
    }
    drop(drain);
    note("Finishing the running requests. A second signal ends them now.");
    let stopped_again = async { while signals.next().await != Signal::Stop {} };
    tokio::select! {
        _ = serving => return Ok(()),
        () = stopped_again => {}
        () = tokio::time::sleep(Duration::from_secs(args.drain_seconds)) => {}
    }
    Err(Failure::new(
        "deadline_exceeded",
        "Stopped with requests still open. --drain-seconds gives them longer.",
    ))
}

async fn reload_rules(worker: &Worker, path: Option<PathBuf>) {
    let Some(path) = path else {
        return note("There are no rules to reload: the server was started without --rules.");
    };
    let reloaded = async {
        let rules = disk::read_text(&path)?;
        worker.call(move |engine| engine.set_rules(&rules)).await
    };
    match reloaded.await {
        Ok(()) => note(format_args!("Reloaded the rules from {}.", path.display())),
        Err(failure) => note(format_args!("Kept the old rules: {}", failure.message)),
    }
}
