//! Works out what the name of a model stands for, and reads it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::emo_small;
use super::options::{PackOptions, Quant};
use super::safetensors::{self, Files};
use super::staged::StagedModel;
use emochat_core::parts::is_plain_name;
use emochat_core::progress::OnProgress;
use emochat_core::{Error, Result, cannot, ensure, error};
use emochat_engine::model::folder::{MANIFEST, read_folder};
use emochat_engine::preset::{EMO_MINI, EMO_SMALL, PRESETS, Preset};
use emochat_hub::Hub;

pub(super) enum ModelSource {
    Preset(&'static Preset),
    EmoMini,
    EmoSmall,
    Safetensors(Files),
    Gguf(PathBuf),
    HubGguf { repository: String, file: String },
    Packed(PathBuf),
}

impl ModelSource {
    /// Tries `name` as a path, then as a preset, then as a repository.
    pub fn resolve(name: &str) -> Result<Self> {
        let path = Path::new(name);
        if path.is_file() {
            return Ok(Self::Gguf(path.into()));
        }
        if path.join(safetensors::CONFIG).exists() {
            return Ok(Self::Safetensors(Files::Folder(path.into())));
        }
        if path.join(MANIFEST).exists() {
            return Ok(Self::Packed(path.into()));
        }
        if let Some(preset) = Preset::find(name) {
            return Ok(Self::Preset(preset));
        }
        if name.eq_ignore_ascii_case(EMO_MINI) {
            return Ok(Self::EmoMini);
        }
        if name.eq_ignore_ascii_case(EMO_SMALL) {
            return Ok(Self::EmoSmall);
        }
        if path.is_dir() {
            return Err(error!(
                InvalidModel,
                "The folder {name} holds no model: it has neither config.json nor {MANIFEST}. For \
                 a GGUF, name the file itself."
            ));
        }
        let segments: Vec<&str> = name.split('/').collect();
        let plain = segments.iter().all(|segment| is_plain_name(segment));
        match segments[..] {
            [_, repository] if plain && !repository.ends_with(".gguf") => {
                Ok(Self::Safetensors(Files::Hub(name.into())))
            }
            [owner, repository, file] if plain && file.ends_with(".gguf") => {
                Ok(Self::HubGguf { repository: format!("{owner}/{repository}"), file: file.into() })
            }
            _ => Err(unknown(name)),
        }
    }

    pub fn check_options(&self, options: &PackOptions) -> Result<()> {
        let name = match self {
            Self::EmoMini => EMO_MINI,
            Self::EmoSmall => EMO_SMALL,
            _ => return Ok(()),
        };
        ensure!(
            options.quant.is_none() && options.adapters.is_empty(),
            InvalidOption,
            "{name} was trained on its own weights, so it takes neither --quant nor --adapter."
        );
        ensure!(
            options.languages.is_none(),
            InvalidOption,
            "{name} was trained with its own vocabulary, so it does not take --languages."
        );
        Ok(())
    }

    pub fn default_quant(&self) -> Option<Quant> {
        let quant = if self.is_large() { Quant::Q4_0 } else { Quant::Fast };
        matches!(self, Self::Preset(_) | Self::Safetensors(_)).then_some(quant)
    }

    pub fn is_large(&self) -> bool {
        matches!(self, Self::Preset(Preset { is_large: true, .. }))
    }

    /// `quant` is what the model will be quantised to.
    pub fn read(&self, quant: Option<Quant>, on_progress: OnProgress) -> Result<StagedModel> {
        // `fast` has to run the unquantised model first.
        let at_once = quant.filter(|&quant| quant != Quant::Fast);
        match self {
            Self::Preset(preset) => {
                let files = Files::Hub(preset.source.into());
                let mut model = safetensors::convert(&files, at_once, on_progress)?;
                model.set_text("general.name", preset.name);
                model.set_text("general.license", preset.licence);
                Ok(model)
            }
            Self::EmoMini => unreachable!("an encoder is packed apart"),
            Self::EmoSmall => emo_small::read(on_progress),
            Self::Safetensors(files) => safetensors::convert(files, at_once, on_progress),
            Self::Gguf(path) => read_gguf_file(path, on_progress),
            Self::HubGguf { repository, file } => {
                let path = Hub::from_env().fetch(repository, file, on_progress)?;
                let path = path.ok_or_else(|| unknown(&format!("{repository}/{file}")))?;
                read_gguf_file(&path, on_progress)
            }
            Self::Packed(folder) => read_gguf(read_folder(folder)?, folder, on_progress),
        }
    }
}

fn read_gguf_file(path: &Path, on_progress: OnProgress) -> Result<StagedModel> {
    safetensors::check_source_size(path)?;
    let file = File::open(path).map_err(cannot("read", path))?;
    read_gguf(file, path, on_progress)
}

fn read_gguf(mut reader: impl Read, path: &Path, on_progress: OnProgress) -> Result<StagedModel> {
    let mut bytes = Vec::new();
    reader
        .read_to_end(&mut bytes)
        .map_err(|error| error.downcast().unwrap_or_else(cannot("read", path)))?;
    ensure!(
        !bytes.starts_with(&emochat_encoder::MAGIC),
        InvalidOption,
        "{} is a packed encoder, which packing cannot change. Copy it, or pack {EMO_MINI} again.",
        path.display()
    );
    let mut model = StagedModel::from_gguf(&bytes, on_progress)?;
    if model.text("general.name").is_none() {
        let name = path.file_stem().unwrap_or_default();
        model.set_text("general.name", &name.to_string_lossy());
    }
    Ok(model)
}

fn unknown(name: &str) -> Error {
    let presets: Vec<&str> =
        PRESETS.iter().map(|preset| preset.name).chain([EMO_MINI, EMO_SMALL]).collect();
    error!(
        InvalidOption,
        "There is no model {name:?}. Give a preset ({}), a Hugging Face repository (owner/name), \
         or the path of a folder or GGUF file.",
        presets.join(", ")
    )
}
