//! Opening a model from disk, and calls that block.

#![deny(missing_docs)]

use super::aspect_loading::AspectSource;
use super::encoder_loading::EncoderLoading;
use super::loading::Loading;
use super::request::Task;
use super::state::Engine;
use crate::inference::{Emotion, Event, Output, Reply};
use crate::model::Pool;
use crate::model::folder::{read_aspects, read_folder};
use crate::options::{CallOptions, Options, choose_threads};
use emochat_core::{Error, Result, cannot, error};
use emochat_encoder::MAGIC;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

fn read_failure(cause: std::io::Error) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| error!(Io, "Cannot read the model: {cause}."))
}

fn feed(mut file: impl BufRead, mut push: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    while let bytes @ [_, ..] = file.fill_buf().map_err(read_failure)? {
        push(bytes)?;
        let len = bytes.len();
        file.consume(len);
    }
    Ok(())
}

impl Engine {
    /// Loads a packed folder or a GGUF file.
    pub fn open(path: impl AsRef<Path>, options: Options) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() {
            let folder = std::path::absolute(path).map_err(cannot("open", path))?;
            let aspects = Box::new(move || read_aspects(&folder));
            return Self::load(read_folder(path)?, Some(aspects), options);
        }
        let file = std::fs::File::open(path)
            .map_err(|cause| error!(Io, "Cannot open {}: {cause}.", path.display()))?;
        Self::read(file, options)
    }

    /// Loads the bytes of a GGUF file, or the joined parts of any packed folder. Aspects need
    /// `open`, as their model is not among those parts.
    pub fn read(file: impl Read, options: Options) -> Result<Self> {
        Self::load(file, None, options)
    }

    fn load(file: impl Read, aspects: Option<AspectSource>, options: Options) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = Pool::new(choose_threads(options.threads, cores)?);
        pool.spawn_helpers();
        let start = Instant::now();
        let clock = Rc::new(move || start.elapsed().as_secs_f64() * 1000.0);
        let (mut file, mut magic) = (BufReader::with_capacity(1 << 20, file), Vec::new());
        file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic).map_err(read_failure)?;
        let (file, detector) = (magic.chain(file), emochat_risk::TRAINED);
        if magic == MAGIC {
            let mut loading = EncoderLoading::new(options, detector, pool, clock)?;
            if let Some(source) = aspects {
                loading.aspects.source.get_or_init(|| source);
            }
            feed(file, |bytes| loading.push(bytes))?;
            return loading.into_engine();
        }
        let entropy = RandomState::new().hash_one(0);
        let mut loading = Loading::new(options, detector, pool, clock, entropy)?;
        feed(file, |bytes| loading.push(bytes))?;
        loading.into_engine()
    }

    /// Runs one call to its end. `on_event` sees every other event, also of calls submitted earlier.
    pub fn run(
        &mut self,
        task: Task,
        options: CallOptions,
        mut on_event: impl FnMut(&Event),
    ) -> Result<Output> {
        let own = self.submit(task, options)?;
        let mut result = None;
        loop {
            std::thread::sleep(Duration::from_secs_f64(self.wait_ms().unwrap_or(0.0) / 1000.0));
            for event in self.step() {
                match event {
                    Event::Done { id, output } if id == own => result = Some(Ok(output)),
                    Event::Failed { id, error } if id == own => result = Some(Err(error)),
                    event => on_event(&event),
                }
            }
            if let Some(result) = result {
                return result;
            }
        }
    }

    /// Labels `text` positive, neutral or negative, and blocks until that is done.
    pub fn emo(&mut self, text: &str) -> Result<Emotion> {
        match self.run(Task::Emo(text.to_owned()), CallOptions::default(), |_| ())? {
            Output::Emo(emotion) => Ok(emotion),
            _ => unreachable!("each task has its own output"),
        }
    }

    /// Replies to `text` with the default options, and blocks until that is done.
    pub fn chat(&mut self, text: &str) -> Result<Reply> {
        match self.run(Task::Chat(text.to_owned()), CallOptions::default(), |_| ())? {
            Output::Chat(reply) => Ok(reply),
            _ => unreachable!("each task has its own output"),
        }
    }
}
