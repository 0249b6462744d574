//! Limits on the size of input. docs/limits.md lists them for users.

const MIB: usize = 1 << 20;

/// One text, system prompt or message.
pub const TEXT_BYTES: usize = 4 * MIB;
/// All the text of one call.
pub const CALL_BYTES: usize = 128 * MIB;
pub const BATCH_TEXTS: usize = 200_000;
pub const LABELS: usize = 128;
/// A label, or the name of an aspect.
pub const LABEL_BYTES: usize = 128;
pub const ASPECTS: usize = 32;
/// Examples shown to the model in a prompt.
pub const PROMPT_EXAMPLES: usize = 128;
/// Examples that a classifier is fitted on.
pub const LEARN_EXAMPLES: usize = 5_000;
pub const CLASSIFIER_BYTES: usize = 8 * MIB;
pub const HISTORY_MESSAGES: usize = 2_000;
/// Sessions that are open in one engine.
pub const SESSIONS: usize = 100_000;
/// How long the server keeps a session that no request uses.
pub const SESSION_IDLE_HOURS: u64 = 24;
/// The latest sessions to expire, whose ids the server still knows.
pub const EXPIRED_SESSIONS: usize = 1_000_000;
pub const SESSION_ID_BYTES: usize = 256;
/// One session's transcript, as JSON.
pub const SESSION_BYTES: usize = 16 * MIB;
/// An export, which also holds the system prompt and may have been indented.
pub const SESSION_FILE_BYTES: usize = 48 * MIB;
/// The likeliest tokens that a reply's next one is drawn from.
pub const TOP_K: usize = 1_000;
/// A schema, or all the tools of a request, as JSON.
pub const SCHEMA_BYTES: usize = MIB;
/// Schemas within schemas. Each `$ref` on the way counts, and each member of an `allOf`.
pub const SCHEMA_LEVELS: usize = 256;
/// The schemas and constants in one schema, once the `$ref`s that it merges are written out.
pub const SCHEMA_PARTS: usize = 200_000;
/// The different names of properties in one schema.
pub const SCHEMA_PROPERTIES: usize = 2_000;
/// Texts in one request to the server for embeddings.
pub const EMBEDDED_TEXTS: usize = 2_048;
pub const STOP_STRINGS: usize = 64;
pub const STOP_BYTES: usize = 1_024;
pub const RULES_BYTES: usize = MIB;
/// The router's reject patterns. Each costs one pass over a routed text.
pub const REJECT_PATTERNS: usize = 1_000;
/// One word, phrase or pattern of the routing rules.
pub const RULE_CHARACTERS: usize = 200;
/// Requests between two changes of the router's length limit; a length is kept for each.
pub const ADAPTIVE_REQUESTS: usize = 1_000_000;
pub const THREADS: usize = 64;
pub const BATCH_TOKENS: usize = 512;
pub const GATHER_MS: f64 = 1_000.0;
/// A file of texts, and its rows times its columns.
pub const TABLE_BYTES: usize = 256 * MIB;
pub const TABLE_CELLS: usize = 20_000_000;
/// The columns of such a file.
pub const TABLE_COLUMNS: usize = 100_000;
/// The parts of an .xlsx file, once unpacked.
pub const WORKBOOK_BYTES: u64 = 1 << 30;
/// One HTML or Markdown file of a site.
pub const PAGE_BYTES: u64 = 16 << 20;
/// Elements within elements in such a file. The parser's time grows with the square of this.
pub const PAGE_LEVELS: usize = 25_000;
/// Lists and tables within each other in a page's YAML.
pub const FRONT_MATTER_LEVELS: usize = 64;
/// The sentences in an index, which is fetched and searched whole.
pub const INDEX_SENTENCES: usize = 500_000;
pub const INDEX_BYTES: usize = 1 << 30;
pub const QUESTION_BYTES: usize = 16 << 10;
pub const SEARCH_RESULTS: usize = 1_000;
/// The body of a request to the server, and the time that it may take to arrive.
pub const BODY_BYTES: usize = 16 * MIB;
pub const BODY_SECONDS: u64 = 30;

/// What a 32-bit address space leaves for weights once caches and scratch have room.
pub const WASM_WEIGHT_BYTES: u64 = 3 << 30;
pub const NATIVE_WEIGHT_BYTES: u64 = 32 << 30;
/// The file of an encoder that is a model of its own, which is held whole while it loads.
pub const ENCODER_BYTES: usize = 256 * MIB;
pub const GGUF_HEADER_BYTES: usize = 256 * MIB;
/// Metadata keys, and tensors.
pub const GGUF_ENTRIES: usize = 10_000;
pub const VOCABULARY: usize = 1 << 20;
pub const LAYERS: usize = 256;
/// The longest side of a matrix, other than the vocabulary.
pub const MATRIX_SIDE: usize = 1 << 16;
/// The rank of one matrix of a LoRA adapter.
pub const ADAPTER_RANK: usize = 256;
pub const TEMPLATE_BYTES: usize = 64 << 10;
/// Instructions that a chat template may run for each message.
pub const TEMPLATE_STEPS: u64 = 5_000;
/// The tokens in one tag of a chat template, and its `elif`s. Its compiler recurses for each.
pub const TEMPLATE_TAG_TOKENS: usize = 1_000;
pub const TEMPLATE_BRANCHES: usize = 200;
/// Lists and maps within each other in a template, which is as deep as a request's tools can be.
pub const TEMPLATE_VALUE_LEVELS: usize = 128;
pub const MANIFEST_BYTES: usize = MIB;
/// One part of a packed folder: the largest file that every static host takes.
pub const PART_BYTES: u64 = 25 << 20;
/// A config, tokenizer or index that `pack` reads.
pub const MODEL_JSON_BYTES: u64 = 64 << 20;
/// The weights that `pack` reads, which it holds in memory.
pub const SOURCE_BYTES: u64 = 8 << 30;

pub fn check_model_bytes(bytes: u64) -> crate::Result<()> {
    let limit = if cfg!(target_arch = "wasm32") { WASM_WEIGHT_BYTES } else { NATIVE_WEIGHT_BYTES };
    crate::ensure!(
        bytes <= limit,
        ModelTooLarge,
        "The model needs {} MiB, and at most {} MiB fit here. Use a smaller model.",
        bytes >> 20,
        limit >> 20
    );
    Ok(())
}

/// The share of a device's memory that weights may take. The system, the browser and the KV caches
/// need the rest.
const DEVICE_SHARE: f64 = 0.4;

/// Refuses a model of `bytes` on a device with `device_bytes` of memory, of which the browser gives
/// a page `page_bytes`.
pub fn check_device_holds(bytes: f64, device_bytes: f64, page_bytes: f64) -> crate::Result<()> {
    let room = page_bytes.min(DEVICE_SHARE * device_bytes);
    crate::ensure!(
        bytes <= room,
        ModelTooLarge,
        "The model needs {} MiB, and this device has room for {} MiB. Use a smaller model.",
        bytes as u64 >> 20,
        room as u64 >> 20
    );
    Ok(())
}

/// Refuses an `amount` of something, such as "bytes in the text", that is past its `limit`.
pub fn check(amount: usize, limit: usize, what: &str) -> crate::Result<()> {
    crate::ensure!(
        amount <= limit,
        InputTooLarge,
        "There are {amount} {what}, and the limit is {limit}."
    );
    Ok(())
}
