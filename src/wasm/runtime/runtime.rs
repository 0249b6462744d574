//! The binding of one engine, from the start of loading on.

use super::HELPERS;
use super::completions;
use emochat_core::{Error, ErrorCode, error};
#[cfg(not(feature = "chat"))]
use emochat_engine::EncoderLoading as Loading;
#[cfg(feature = "chat")]
use emochat_engine::Loading;
use emochat_engine::internal::{export_session_after, lacks_grammar, lacks_layers_for};
use emochat_engine::model::Pool;
use emochat_engine::openai::Completion;
use emochat_engine::{CallOptions, Engine, Event, Info, Options, choose_threads};
use emochat_wasm_boundary::{Result, from_js, to_js};
use std::collections::BTreeMap;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

/// Where this is false, the code behind it is not linked. That holds only within the function that
/// tests it, as little is inlined.
const CHATS: bool = cfg!(feature = "chat");

#[wasm_bindgen]
pub struct Runtime {
    pub(super) loading: Loading,
    address: usize,
    /// The calls that came through `request`, and whether each streams.
    completions: BTreeMap<u32, (Completion, bool)>,
}

fn memory_bytes() -> f64 {
    #[cfg(target_arch = "wasm32")]
    return std::arch::wasm32::memory_size::<0>() as f64 * 65_536.0;
    #[cfg(not(target_arch = "wasm32"))]
    unreachable!("a binding runs only as wasm")
}

#[wasm_bindgen]
impl Runtime {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue, detector: &[u8]) -> Result<Self> {
        let options: Options = from_js(&options, "options")?;
        let pool = Pool::new(choose_threads(options.threads, 1)?);
        let address = HELPERS.lock().map_or(0, |mut helpers| {
            helpers.push(pool.helper());
            helpers.len() - 1
        });
        let scope: web_sys::WorkerGlobalScope = js_sys::global().unchecked_into();
        let performance = scope.performance().expect("every worker has `performance`");
        let loading = Loading::new(
            options,
            detector,
            pool,
            Rc::new(move || performance.now()),
            #[cfg(feature = "chat")]
            js_sys::Math::random().to_bits(),
        )?;
        Ok(Self { loading, address, completions: BTreeMap::new() })
    }

    fn engine(&mut self) -> Result<&mut Engine> {
        Ok(self
            .loading
            .engine()
            .ok_or_else(|| error!(InvalidModel, "The model has not loaded yet."))?)
    }

    #[wasm_bindgen(js_name = threadAddress)]
    pub fn thread_address(&self) -> usize {
        self.address
    }

    /// Takes the next bytes of the model, and says what can run. Past `header`, memory has its planned size.
    #[wasm_bindgen(unchecked_return_type = "'header' | 'loading' | 'emo' | 'whole'")]
    pub fn push(&mut self, bytes: &[u8]) -> Result<String> {
        self.loading.push(bytes)?;
        Ok(self.loading.stage().into())
    }

    pub fn finish(&mut self) -> Result<()> {
        Ok(self.loading.finish()?)
    }

    /// Submits a call and returns its id, or nothing if a file must be fetched first: a chat model's
    /// grammar module, or an encoder's model for aspects.
    pub fn submit(&mut self, task: JsValue, options: JsValue) -> Result<Option<u32>> {
        let task = from_js(&task, "input").map_err(|error| match error.code() {
            ErrorCode::InvalidOption => Error::new(ErrorCode::InvalidInput, error.to_string()),
            _ => error,
        })?;
        let options = from_js::<Option<CallOptions>>(&options, "options")?.unwrap_or_default();
        if CHATS && lacks_grammar(&options) {
            return Ok(None);
        }
        #[cfg(not(feature = "chat"))]
        if self.loading.lacks_aspects(&task, &options) {
            return Ok(None);
        }
        Ok(Some(self.engine()?.submit(task, options)?))
    }

    /// Submits a request to one of OpenAI's routes, like `submit`. A request that needs no call
    /// gets its whole response at once.
    pub fn request(&mut self, method: &str, path: &str, body: Vec<u8>) -> Result<JsValue> {
        if !CHATS {
            return Ok(to_js(&completions::refused(lacks_layers_for("chat"))));
        }
        let engine = self.engine()?;
        let (task, options, completion) =
            match completions::route(method, path, body, engine.info().model) {
                Ok(call) => call,
                Err(response) => return Ok(to_js(&response)),
            };
        if lacks_grammar(&options) {
            return Ok(JsValue::UNDEFINED);
        }
        let streams = options.stream;
        match engine.submit(task, options) {
            Ok(id) => {
                self.completions.insert(id, (completion, streams));
                Ok(id.into())
            }
            Err(error) => Ok(to_js(&completions::refused(error))),
        }
    }

    pub fn cancel(&mut self, id: u32) -> Result<()> {
        self.completions.remove(&id);
        self.engine().map(|engine| engine.cancel(id))
    }

    pub fn step(&mut self) -> Result<JsValue> {
        let events = js_sys::Array::new();
        for event in self.engine()?.step() {
            let mut translated = None;
            if let Event::Text { id, .. } | Event::Done { id, .. } | Event::Failed { id, .. } =
                event
                && CHATS
                && let Some((completion, streams)) = self.completions.get_mut(&id)
            {
                translated = completions::translate(completion, *streams, &event);
                if !matches!(event, Event::Text { .. }) {
                    self.completions.remove(&id);
                }
            }
            events.push(&translated.map_or_else(|| to_js(&event), |own| to_js(&own)));
        }
        Ok(events.into())
    }

    #[wasm_bindgen(js_name = waitMs)]
    pub fn wait_ms(&mut self) -> Option<f64> {
        self.loading.engine()?.wait_ms()
    }

    pub fn route(&mut self, text: JsValue) -> Result<JsValue> {
        Ok(to_js(&self.engine()?.route(&from_js::<String>(&text, "text")?)?))
    }

    #[wasm_bindgen(js_name = setRules)]
    pub fn set_rules(&mut self, json: JsValue) -> Result<()> {
        Ok(self.engine()?.set_rules(&from_js::<String>(&json, "rules")?)?)
    }

    /// The engine's metrics. The memory is all of wasm's, which is what the page pays for.
    pub fn metrics(&mut self) -> Result<JsValue> {
        let mut metrics = self.engine()?.metrics();
        metrics.memory_bytes = memory_bytes() as usize;
        Ok(to_js(&metrics))
    }

    pub fn info(&mut self) -> Result<JsValue> {
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        struct WithMemory {
            #[serde(flatten)]
            info: Info,
            memory_bytes: f64,
        }
        Ok(to_js(&WithMemory { info: self.engine()?.info(), memory_bytes: memory_bytes() }))
    }

    #[wasm_bindgen(js_name = openSession)]
    pub fn open_session(&mut self, options: JsValue) -> Result<String> {
        if !CHATS {
            return Err(lacks_layers_for("chat").into());
        }
        let options: Option<_> = from_js(&options, "options")?;
        Ok(self.engine()?.open_session(options.unwrap_or_default())?)
    }

    /// The export, without the messages of the `known` turns that the page has already.
    #[wasm_bindgen(js_name = exportSession)]
    pub fn export_session(&mut self, id: &str, known: usize) -> Result<String> {
        if !CHATS {
            return Err(lacks_layers_for("chat").into());
        }
        Ok(export_session_after(self.engine()?, id, known)?)
    }

    #[wasm_bindgen(js_name = closeSession)]
    pub fn close_session(&mut self, id: &str) -> Result<()> {
        self.engine().map(|engine| engine.close_session(id))
    }

    pub fn tokenize(&mut self, text: &str) -> Result<Vec<u32>> {
        Ok(self.engine()?.tokenize(text)?)
    }
}

#[cfg(not(feature = "chat"))]
#[wasm_bindgen]
impl Runtime {
    #[wasm_bindgen(js_name = loadAspects)]
    pub fn load_aspects(&mut self, file: Option<Vec<u8>>) -> Result<()> {
        Ok(self.loading.load_aspects(file.as_deref())?)
    }
}

#[cfg(feature = "chat")]
#[wasm_bindgen]
impl Runtime {
    /// Declares that the bytes to come are a preset's file from the hub. Call it before the first
    /// `push`.
    #[wasm_bindgen(js_name = usePreset)]
    pub fn use_preset(&mut self, name: &str, supplement: Vec<u8>) {
        self.loading.use_preset(name, supplement);
    }

    /// The logits after the last of `tokens`, with the model's chat adapter if it has one.
    pub fn logits(&mut self, tokens: &[u32]) -> Result<Vec<f32>> {
        Ok(emochat_engine::internal::chat_logits(self.engine()?, tokens)?)
    }
}
