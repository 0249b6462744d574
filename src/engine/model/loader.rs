//! Repacks a GGUF's tensors row by row as their bytes stream in, so that weights exist only once.

use super::adapter::{Adapter, AdapterTask};
use super::config::Config;
use super::gguf::{Header, TensorInfo};
use super::layout::{EMBEDDING, OUTPUT_NORM, ROPE_FACTORS, layer_of, tensor_specs};
use super::weights::{Layer, Model, OutputHead};
use super::{origin, tensor};
use candle_core::quantized::GgmlDType;
use emochat_core::{Result, ensure, error, limits};
use emochat_kernel::{Block, Matrix};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// A tensor whose shape and type have been checked. A vector has one row.
struct Planned {
    name: String,
    is_vector: bool,
    rows: usize,
    columns: usize,
    data_type: GgmlDType,
    start: u64,
}

impl Planned {
    fn row_bytes(&self) -> usize {
        self.columns / self.data_type.block_size() * self.data_type.type_size()
    }

    fn matrix_bytes(&self) -> u64 {
        if self.is_vector { 0 } else { tensor::bits(self.data_type).bytes(self.rows, self.columns) }
    }

    fn layer(&self) -> Option<usize> {
        layer_of(&self.name)
    }
}

fn plan(header: &Header, config: &Config) -> Result<Vec<Planned>> {
    let specs = tensor_specs(config);
    let mut expected: BTreeMap<_, _> = specs.iter().map(|spec| (&spec.name, spec)).collect();
    let mut tensors: Vec<&TensorInfo> = header.tensors.iter().collect();
    tensors.sort_unstable_by_key(|tensor| tensor.offset);
    let (mut plan, mut end, mut memory) = (Vec::new(), 0, 0);
    for TensorInfo { name, shape, type_id, offset } in tensors {
        let spec = expected.remove(name).ok_or_else(|| {
            error!(
                UnsupportedModel,
                "The model has a tensor that is not supported, or has it twice: {name:?}."
            )
        })?;
        let wanted: Vec<usize> = spec.shape.iter().rev().copied().collect();
        let fits = shape.iter().copied().eq(wanted.iter().map(|&side| side as u64));
        ensure!(
            fits,
            InvalidModel,
            "The tensor {name} has the shape {shape:?}, where the config needs {wanted:?}."
        );
        let data_type = tensor::data_type(name, *type_id)?;
        let (columns, rows) = (wanted[0], wanted.get(1).copied().unwrap_or(1));
        ensure!(
            columns.is_multiple_of(data_type.block_size()),
            InvalidModel,
            "The rows of {name} are not whole {data_type:?} blocks."
        );
        ensure!(
            (end..=end + (1 << 20)).contains(offset),
            InvalidModel,
            "The tensor {name} overlaps the one before it, or lies far beyond it."
        );
        let (is_vector, start) = (wanted.len() == 1, header.data_start + offset);
        let planned = Planned { name: name.clone(), is_vector, rows, columns, data_type, start };
        end = offset + rows as u64 * planned.row_bytes() as u64;
        memory += planned.matrix_bytes();
        plan.push(planned);
    }
    if let Some((name, _)) = expected.iter().find(|(_, spec)| spec.required) {
        return Err(error!(InvalidModel, "The model lacks the tensor {name}."));
    }
    limits::check_model_bytes(memory)?;
    Ok(plan)
}

pub struct WeightLoader {
    model: Arc<Model>,
    waiting: VecDeque<Planned>,
    /// How far into the file the bytes pushed so far reach.
    position: u64,
    partial_row: Vec<u8>,
    rows_done: usize,
    blocks: Vec<Block>,
    current: Option<Matrix>,
    /// The embedding or the output matrix, whichever came first: some files hold a tied one twice.
    tied: Option<Arc<Matrix>>,
    output: Option<Arc<Matrix>>,
    matrices: BTreeMap<String, Matrix>,
    vectors: BTreeMap<String, Vec<f32>>,
}

impl WeightLoader {
    /// Checks every tensor against the config before any memory is taken for one.
    pub fn new(header: &Header) -> Result<Self> {
        let config = Config::read(header)?;
        let plan = plan(header, &config)?;
        let [chat, emo] = AdapterTask::ALL.map(|task| Adapter::read(header, &config, task));
        let mut model = Model::empty(config, [chat?, emo?]);
        model.pack_arguments = origin::pack_arguments(header);
        model.languages = header.text(origin::LANGUAGES_KEY).unwrap_or_default().to_owned();
        if plan.iter().all(|tensor| tensor.name != ROPE_FACTORS) {
            model.set_rope_factors(&[]);
        }
        Ok(Self {
            waiting: plan.into(),
            model: Arc::new(model),
            position: 0,
            partial_row: Vec::new(),
            rows_done: 0,
            blocks: Vec::new(),
            current: None,
            tied: None,
            output: None,
            matrices: BTreeMap::new(),
            vectors: BTreeMap::new(),
        })
    }

    /// The most memory that the file's matrices and a KV cache of `tokens` will take, each.
    pub fn planned_bytes(header: &Header, tokens: usize) -> Result<(u64, usize)> {
        let config = Config::read(header)?;
        let matrices = plan(header, &config)?.iter().map(Planned::matrix_bytes).sum();
        Ok((matrices, Model::empty(config, [None, None]).sequence_bytes(tokens)))
    }

    pub fn config(&self) -> &Config {
        &self.model().config
    }

    pub(crate) fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The name of the tensor that is arriving. `None` once all have.
    pub fn awaited(&self) -> Option<&str> {
        self.waiting.front().map(|tensor| tensor.name.as_str())
    }

    /// Takes the next bytes of the file, counted from its very start.
    pub fn push(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some(tensor) = self.waiting.front().filter(|_| !bytes.is_empty()) {
            let (gap, row_bytes) = (tensor.start.saturating_sub(self.position), tensor.row_bytes());
            let wanted = if gap > 0 { gap as usize } else { row_bytes - self.partial_row.len() };
            let piece;
            (piece, bytes) = bytes.split_at(wanted.min(bytes.len()));
            self.position += piece.len() as u64;
            if gap > 0 {
                continue;
            }
            if piece.len() == row_bytes {
                self.take_row(piece)?;
                continue;
            }
            self.partial_row.extend_from_slice(piece);
            if self.partial_row.len() == row_bytes {
                let row = std::mem::take(&mut self.partial_row);
                self.take_row(&row)?;
            }
        }
        Ok(())
    }

    fn take_row(&mut self, row: &[u8]) -> Result<()> {
        let tensor = &self.waiting[0];
        if tensor.is_vector {
            self.vectors.insert(tensor.name.clone(), tensor::floats(tensor.data_type, row)?);
        } else {
            tensor::blocks(tensor.data_type, row, &mut self.blocks)?;
            self.store_blocks()?;
        }
        self.rows_done += 1;
        if let Some(tensor) = self.waiting.pop_front_if(|tensor| tensor.rows == self.rows_done) {
            self.rows_done = 0;
            self.place(tensor);
        }
        Ok(())
    }

    /// Appends the current row to its matrix. One that may be tied to the embedding gets memory of
    /// its own only once a row differs.
    fn store_blocks(&mut self) -> Result<()> {
        let (tensor, row) = (&self.waiting[0], &self.blocks);
        if self.current.is_none() {
            let bits = tensor::bits(tensor.data_type);
            let tied =
                self.tied.as_ref().filter(|tied| tensor.layer().is_none() && tied.bits == bits);
            if tied.is_some_and(|tied| tied.row(self.rows_done) == *row) {
                return Ok(());
            }
            let mut matrix = Matrix::reserve(tensor.rows, tensor.columns, bits).ok_or_else(|| {
                error!(ModelTooLarge, "Memory ran out while loading {}. Use a smaller model, or one packed with --quant q4_0.", tensor.name)
            })?;
            if let Some(tied) = tied {
                (0..self.rows_done).for_each(|equal| matrix.push_row(&tied.row(equal)));
            }
            self.model
                .weight_bytes
                .fetch_add(bits.bytes(tensor.rows, tensor.columns) as usize, Relaxed);
            self.current = Some(matrix);
        }
        self.current.iter_mut().for_each(|matrix| matrix.push_row(row));
        Ok(())
    }

    /// Gives the model each part that the finished `tensor` completes.
    fn place(&mut self, tensor: Planned) {
        if let Some(index) = tensor.layer() {
            self.matrices.extend(self.current.take().map(|matrix| (tensor.name, matrix)));
            if !self.waiting.iter().any(|later| later.layer() == Some(index)) {
                let layer = self.assemble(index).expect("the plan holds every tensor of a layer");
                self.model.layers[index].get_or_init(|| layer);
            }
        } else if tensor.name == ROPE_FACTORS {
            self.model.set_rope_factors(&self.vectors[ROPE_FACTORS]);
        } else if !tensor.is_vector {
            self.tied = self.current.take().map(Arc::new).or(self.tied.take());
            match self.tied.clone() {
                Some(matrix) if tensor.name == EMBEDDING => _ = self.model.embedding.set(matrix),
                matrix => self.output = matrix,
            }
        }
        if self.waiting.is_empty() {
            let matrix = self.output.take().or(self.model.embedding.get().cloned());
            let norm = self.vectors.remove(OUTPUT_NORM).unwrap_or_default();
            matrix
                .into_iter()
                .zip([norm])
                .for_each(|(matrix, norm)| _ = self.model.head.set(OutputHead { norm, matrix }));
        }
    }

    fn assemble(&mut self, index: usize) -> Option<Layer> {
        let config = &self.model.config;
        let mut matrix = |name: &str| self.matrices.remove(&format!("blk.{index}.{name}.weight"));
        let mut vector = |name: &str| self.vectors.remove(&format!("blk.{index}.{name}"));
        let biases =
            [("q", config.query_width()), ("k", config.key_width()), ("v", config.key_width())]
                .map(|(part, width)| {
                    vector(&format!("attn_{part}.bias")).unwrap_or(vec![0.0; width])
                });
        Some(Layer {
            attention_norm: vector("attn_norm.weight")?,
            query: matrix("attn_q")?,
            key: matrix("attn_k")?,
            value: matrix("attn_v")?,
            bias: biases.concat(),
            head_norms: vector("attn_q_norm.weight")
                .zip(vector("attn_k_norm.weight"))
                .map(Into::into),
            attention_out: matrix("attn_output")?,
            ffn_norm: vector("ffn_norm.weight")?,
            gate: matrix("ffn_gate")?,
            up: matrix("ffn_up")?,
            down: matrix("ffn_down")?,
        })
    }
}
