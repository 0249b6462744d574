//! Chooses the adapters that go into a packed model: the user's, or else the preset's.

use std::path::PathBuf;

use super::check;
use super::safetensors::PeftAdapter;
use super::source::ModelSource;
use super::staged::Staged;
use crate::error::{Result, ensure, error};
use crate::model::AdapterTask;
use crate::preset::GRANITE;

const GRANITE_CHAT_CONFIG: &str =
    include_str!("../../data/adapters/granite-4.0-350m/chat/adapter_config.json");
const GRANITE_CHAT_WEIGHTS: &[u8] =
    include_bytes!("../../data/adapters/granite-4.0-350m/chat/adapter_model.safetensors");

pub(super) struct Adapters(Vec<(AdapterTask, PeftAdapter)>);

impl Adapters {
    /// It comes before the model's download, so that a mistake costs no time.
    pub fn open(source: &ModelSource, own: &[(String, PathBuf)]) -> Result<Self> {
        let mut adapters = Self(Vec::new());
        for (name, folder) in own {
            let task =
                AdapterTask::ALL.into_iter().find(|task| task.name().eq_ignore_ascii_case(name));
            let task = task.ok_or_else(|| {
                error!(InvalidOption, "There is no task {name:?} to adapt. Use chat or emo.")
            })?;
            ensure!(!adapters.has(task), InvalidOption, "Two adapters are given for {name}.");
            adapters.0.push((task, PeftAdapter::open(folder)?));
        }
        if matches!(source, ModelSource::Preset(preset) if preset.name == GRANITE)
            && !adapters.has(AdapterTask::Chat)
        {
            let chat = PeftAdapter::new(GRANITE, GRANITE_CHAT_CONFIG, GRANITE_CHAT_WEIGHTS.into())?;
            adapters.0.push((AdapterTask::Chat, chat));
        }
        Ok(adapters)
    }

    fn has(&self, task: AdapterTask) -> bool {
        self.0.iter().any(|(own, _)| *own == task)
    }

    pub fn add_to(&self, model: &mut Staged) -> Result<()> {
        for (task, adapter) in &self.0 {
            let config = check::config(&model.to_gguf()?)?;
            adapter.add_to(model, &config, *task)?;
        }
        Ok(())
    }
}
