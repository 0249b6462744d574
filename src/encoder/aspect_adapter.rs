//! A second adapter and head for a [`LabelEncoder`], which find what a text says of any aspect.
//!
//! Its file is [`MAGIC`], a version as a `u32`, and then safetensors.

use crate::aspect_head::{AspectHead, AspectQuery, Evidence};
use crate::bert::Adapter;
use crate::blocks::Rounding::BestScale;
use crate::file::{EncoderFile, EncoderWriter, damaged, halves};
use crate::label_encoder::{ABOUT, LabelEncoder, read_adapter};
use crate::label_packing::{OTHER_BITS, add_adapter};
use emochat_core::{Result, ensure};
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

const MAGIC: [u8; 4] = *b"EMOA";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct About {
    /// The fingerprint of the plain weights that it adapts.
    weights: String,
    adapter_rank: usize,
    /// The layers below this one stay plain.
    first_layer: usize,
}

/// What was trained for aspects.
pub struct TrainedForAspects<'a> {
    /// A LoRA on every matrix of the last layers, in PEFT's format, in f16 and with a scale of 1.
    pub adapter: &'a [u8],
    /// Safetensors, with matrices in f16 and vectors in f32.
    pub head: &'a [u8],
}

pub struct AspectAdapter {
    adapter: Rc<Adapter>,
    head: AspectHead,
}

impl AspectAdapter {
    /// Makes the file that [`Self::read`] reads.
    pub fn pack(encoder: &LabelEncoder, trained: &TrainedForAspects) -> Result<Vec<u8>> {
        let mut file = EncoderWriter::default();
        let (adapter_rank, first_layer) =
            add_adapter(&mut file, trained.adapter, encoder.config())?;
        for (name, tensor) in SafeTensors::deserialize(trained.head).map_err(damaged)?.iter() {
            match *tensor.shape() {
                [_, columns] => {
                    let values = halves(tensor.data());
                    let rows = Vec::from_iter(values.chunks(columns));
                    file.add_matrix(name, &rows, OTHER_BITS, BestScale);
                }
                _ => file.add_vector(name, tensor.data()),
            }
        }
        let about = About { weights: encoder.fingerprint(false).into(), adapter_rank, first_layer };
        file.add_bytes(ABOUT, serde_json::to_vec(&about).map_err(damaged)?);
        file.to_versioned(MAGIC, VERSION)
    }

    pub fn read(bytes: &[u8], encoder: &LabelEncoder) -> Result<Self> {
        let file = EncoderFile::parse_versioned(bytes, MAGIC, "The adapter for aspects", VERSION)?;
        let about: About = serde_json::from_slice(file.bytes(ABOUT)?).map_err(damaged)?;
        ensure!(
            about.weights == encoder.fingerprint(false),
            InvalidModel,
            "The adapter for aspects was made for other weights. Make the folder again with \
             `emochat pack emo-mini`."
        );
        Ok(Self {
            adapter: read_adapter(&file, encoder.config(), about.adapter_rank, about.first_layer)?,
            head: AspectHead::read(&file, encoder.width())?,
        })
    }

    pub fn weight_bytes(&self) -> usize {
        self.adapter.bytes() + self.head.bytes()
    }

    /// `state` is the mean of a name's plain states.
    pub fn query(&self, state: &[f32]) -> AspectQuery {
        self.head.query(state)
    }

    /// The adapter with which a passage is read for [`Self::weigh`].
    pub fn adapter(&self) -> &Rc<Adapter> {
        &self.adapter
    }

    /// The evidence for each query in one passage's states. Its support is for the passage's own
    /// tokens, without the two that frame them.
    pub fn weigh(
        &self,
        encoder: &LabelEncoder,
        states: &[f32],
        queries: &[AspectQuery],
    ) -> Vec<Evidence> {
        let mut evidence = self.head.weigh(encoder.cpu(), states, queries);
        for Evidence { support, .. } in &mut evidence {
            support.pop();
            support.remove(0);
        }
        evidence
    }
}
