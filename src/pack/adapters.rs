//! Chooses the adapters that go into a packed model: the user's, or else the preset's.

use std::fs;
use std::path::{Path, PathBuf};

use super::safetensors::{check_source_size, read_text};
use super::source::ModelSource;
use super::staged::StagedModel;
use super::{check, trained};
use emochat_core::{Result, cannot, ensure, error};
use emochat_engine::model::AdapterTask;
use emochat_engine::model::peft::PeftAdapter;

pub(super) struct Adapters {
    chosen: Vec<(AdapterTask, PeftAdapter<'static>)>,
    /// Whether the user gave a label adapter, which changes the states that trained probes read.
    has_own_for_labels: bool,
}

impl Adapters {
    /// Call this before downloading the model, so that a mistake is found at once.
    pub fn open(source: &ModelSource, own: &[(String, PathBuf)]) -> Result<Self> {
        let mut adapters = Self { chosen: Vec::new(), has_own_for_labels: false };
        for (name, folder) in own {
            let task =
                AdapterTask::ALL.into_iter().find(|task| task.name().eq_ignore_ascii_case(name));
            let task = task.ok_or_else(|| {
                error!(InvalidOption, "There is no task {name:?} to adapt. Use chat or emo.")
            })?;
            ensure!(!adapters.has(task), InvalidOption, "Two adapters are given for {name}.");
            adapters.chosen.push((task, open_folder(folder)?));
        }
        adapters.has_own_for_labels = adapters.has(AdapterTask::Emo);
        let ours = trained::adapter(source)?.filter(|(task, _)| !adapters.has(*task));
        adapters.chosen.extend(ours);
        Ok(adapters)
    }

    /// The trained probes that go with these adapters, if `model` is a preset that has any.
    pub fn probes(&self, source: &ModelSource, model: &StagedModel) -> Option<&'static str> {
        let probes = trained::probes(source).or_else(|| trained::probes_after_trimming(model));
        probes.filter(|_| !self.has_own_for_labels)
    }

    fn has(&self, task: AdapterTask) -> bool {
        self.chosen.iter().any(|(own, _)| *own == task)
    }

    /// Adds the adapters to `model`, each in place of any that it has for the same task.
    pub fn add_to(&self, model: &mut StagedModel) -> Result<()> {
        for (task, adapter) in &self.chosen {
            let config = check::config(&model.to_gguf()?)?;
            model.metadata.retain(|key, _| !key.starts_with(&task.key("")));
            for (key, words) in adapter.metadata(&config, *task)? {
                model.set_numbers(&key, words);
            }
        }
        Ok(())
    }
}

fn open_folder(folder: &Path) -> Result<PeftAdapter<'static>> {
    let config = read_text(&folder.join("adapter_config.json"))?;
    let path = folder.join("adapter_model.safetensors");
    check_source_size(&path)?;
    let weights = fs::read(&path).map_err(cannot("read", &path))?;
    PeftAdapter::new(&folder.display().to_string(), &config, weights.into())
}
