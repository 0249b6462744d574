//! An encoder as one safetensors file, with its tokenizer and config inside.

use crate::blocks::{Rounding, block_bytes, read_block, write_block};
use emochat_core::format::check_version;
use emochat_core::{Error, Result, error};
use emochat_kernel::{BLOCK, Bits, Block, Matrix};
use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WORDS: &str = "embeddings.word_embeddings.weight";
/// The bits that a stored matrix may have, and the kernel's type that holds each.
const BITS: [(usize, Bits); 4] =
    [(8, Bits::Eight), (5, Bits::Five), (4, Bits::Four), (3, Bits::Four)];

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(InvalidModel, "The encoder cannot be read: {cause}.")
}

pub(crate) fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

pub(crate) fn halves(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&half| f16::from_le_bytes(half).to_f32()).collect()
}

/// A and B of the matrix `name`, from a LoRA in PEFT's format and in f16.
pub(crate) fn peft_halves(adapter: &SafeTensors, name: &str) -> Option<[Vec<f32>; 2]> {
    let module = name.strip_suffix(".weight")?;
    let [a, b] = ["A", "B"].map(|half| {
        let tensor = adapter.tensor(&format!("base_model.model.{module}.lora_{half}.weight"));
        Some(halves(tensor.ok()?.data()))
    });
    Some([a?, b?])
}

/// Reads tensors by transformers' names, without the model's own prefix.
pub(crate) struct EncoderFile<'a>(SafeTensors<'a>);

impl<'a> EncoderFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        SafeTensors::deserialize(bytes).map(Self).map_err(damaged)
    }

    /// Reads what [`EncoderWriter::to_versioned`] wrote. `subject` names the file in an error.
    pub fn parse_versioned(
        bytes: &'a [u8],
        magic: [u8; 4],
        subject: &str,
        newest: u32,
    ) -> Result<Self> {
        let after_magic = bytes.strip_prefix(&magic).and_then(<[u8]>::split_first_chunk);
        let (&version, rest) = after_magic.ok_or_else(|| damaged("it is another kind of file"))?;
        check_version(subject, u32::from_le_bytes(version).into(), newest.into())?;
        Self::parse(rest)
    }

    #[cfg(feature = "search")]
    pub fn has(&self, name: &str) -> bool {
        self.0.tensor(name).is_ok()
    }

    pub fn bytes(&self, name: &str) -> Result<&'a [u8]> {
        Ok(self.0.tensor(name).map_err(damaged)?.data())
    }

    pub fn text(&self, name: &str) -> Result<&'a str> {
        str::from_utf8(self.bytes(name)?).map_err(damaged)
    }

    pub fn vector(&self, name: &str, len: usize) -> Result<Vec<f32>> {
        let tensor = self.0.tensor(name).map_err(damaged)?;
        let fits = tensor.dtype() == Dtype::F32 && tensor.shape() == [len];
        fits.then(|| floats(tensor.data()))
            .ok_or_else(|| damaged(format!("{name} has another shape")))
    }

    /// The matrices of these names, one below the other. They must have the same bits, and each
    /// must have `rows` rows if that is given.
    pub fn matrix(&self, names: &[String], rows: Option<usize>, columns: usize) -> Result<Matrix> {
        let tensors = names.iter().map(|name| self.0.tensor(name).map_err(damaged));
        let (tensors, name) = (tensors.collect::<Result<Vec<_>>>()?, &names[0]);
        let rows = rows.or(tensors[0].shape().first().copied()).unwrap_or(0);
        let row_bytes = |bits: usize| columns / BLOCK * block_bytes(bits);
        let fit = |&(bits, _): &(usize, Bits)| {
            let shape = [rows, row_bytes(bits)];
            tensors.iter().all(|tensor| tensor.dtype() == Dtype::U8 && tensor.shape() == shape)
        };
        let (bits, held_as) = (BITS.into_iter().find(fit))
            .ok_or_else(|| damaged(format!("{name} has another shape")))?;
        let mut matrix = Matrix::reserve(rows * names.len(), columns, held_as)
            .ok_or_else(|| error!(ModelTooLarge, "Memory ran out while loading {name}."))?;
        let mut blocks: Vec<Block> = Vec::new();
        for row in tensors.iter().flat_map(|tensor| tensor.data().chunks(row_bytes(bits))) {
            blocks.clear();
            blocks.extend(row.chunks(block_bytes(bits)).map(|block| read_block(block, bits)));
            matrix.push_row(&blocks);
        }
        Ok(matrix)
    }
}

/// Collects the tensors of a new file.
#[derive(Default)]
pub(crate) struct EncoderWriter(Vec<(String, Dtype, Vec<usize>, Vec<u8>)>);

impl EncoderWriter {
    pub fn add_bytes(&mut self, name: &str, bytes: impl Into<Vec<u8>>) {
        let bytes = bytes.into();
        self.0.push((name.into(), Dtype::U8, vec![bytes.len()], bytes));
    }

    /// `floats` holds them in little-endian bytes.
    pub fn add_vector(&mut self, name: &str, floats: &[u8]) {
        self.0.push((name.into(), Dtype::F32, vec![floats.len() / 4], floats.into()));
    }

    pub fn add_matrix(&mut self, name: &str, rows: &[&[f32]], bits: usize, rounding: Rounding) {
        let mut bytes = Vec::new();
        for block in rows.iter().flat_map(|row| row.chunks(BLOCK)) {
            write_block(block, bits, rounding, &mut bytes);
        }
        let shape = vec![rows.len(), bytes.len() / rows.len().max(1)];
        self.0.push((name.into(), Dtype::U8, shape, bytes));
    }

    pub fn to_versioned(&self, magic: [u8; 4], version: u32) -> Result<Vec<u8>> {
        Ok([&magic[..], &version.to_le_bytes(), &self.to_bytes()?].concat())
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let views = self.0.iter().map(|(name, data_type, shape, bytes)| {
            Ok((name, TensorView::new(*data_type, shape.clone(), bytes).map_err(damaged)?))
        });
        safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None).map_err(damaged)
    }
}
