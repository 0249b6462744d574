//! The file in which a KV cache waits on a visitor's device for the next page.
//!
//! It holds the version (4 bytes), the XXH64 of the rest (8), the cache's adapter (4), and then the
//! cache's stored form. All is little-endian. A file that fails any check counts as none.
//!
//! A site may put a visitor's words into a system prompt, and nothing tells us when it has. So a
//! prefix's file is encrypted, after the checksum, with a key that is made from the prefix. Only
//! someone who has its exact text can read it.

use super::adapter::AdapterTask;
use super::kv_cache::KvCache;
use emochat_kernel::PAGE;
use rand::{RngCore, SeedableRng, rngs::StdRng};
use sha2::{Digest, Sha256};
use twox_hash::XxHash64;

const VERSION: u32 = 1;
const HEADER_WORDS: usize = 3;
/// A file holds at most this many bytes of pages. Of a longer cache, it holds the start.
const MOST_PAGE_BYTES: usize = 60 << 20;
/// The bound on the files of one model's prefixes, and on those of all conversations.
const MOST_BYTES_TOGETHER: u64 = 128 << 20;

/// How many files may stay, given their sizes from the most recently used to the least.
pub fn kv_files_to_keep(sizes: impl IntoIterator<Item = u64>) -> usize {
    let mut total = 0u64;
    let fits = |size: &u64| {
        total = total.saturating_add(*size);
        total <= MOST_BYTES_TOGETHER
    };
    sizes.into_iter().take_while(fits).count()
}

/// Names, writes and reads one file.
pub(crate) struct KvFile {
    /// Seeds the checksum, so that a file passes only under its own name.
    name: u64,
    key: Option<[u8; 32]>,
}

fn adapter_code(adapter: Option<AdapterTask>) -> u32 {
    adapter.map_or(0, |task| task as u32 + 1)
}

fn name_from(key: &[u8; 32]) -> u64 {
    u64::from_le(bytemuck::pod_read_unaligned(&Sha256::digest(key)[..8]))
}

impl KvFile {
    /// `weights` is a hash of everything but the tokens that decides the keys and values.
    pub fn of_prefix(weights: &[u8; 32], adapter: Option<AdapterTask>, tokens: &[u32]) -> Self {
        let mut hash = Sha256::new();
        hash.update(weights);
        hash.update(adapter_code(adapter).to_le_bytes());
        tokens.iter().for_each(|token| hash.update(token.to_le_bytes()));
        let key = hash.finalize().into();
        Self { name: name_from(&key), key: Some(key) }
    }

    /// This file is not encrypted, as it lies beside the conversation's text.
    pub fn of_session(weights: &[u8; 32]) -> Self {
        Self { name: name_from(weights), key: None }
    }

    pub fn name(&self) -> String {
        format!("{:016x}", self.name)
    }

    /// The file's bytes, as words in memory. `None` if there is no memory for them.
    pub fn write(&self, cache: &KvCache) -> Option<Vec<u32>> {
        let mut cache = cache.clone();
        cache.truncate(MOST_PAGE_BYTES / cache.page_bytes() * PAGE);
        let mut words = vec![VERSION, 0, 0, adapter_code(cache.adapter())];
        words.try_reserve_exact(cache.stored_words()).ok()?;
        cache.append_words(&mut words);
        words.iter_mut().for_each(|word| *word = word.to_le());
        let (header, body) = words.split_at_mut(HEADER_WORDS);
        let body = bytemuck::cast_slice_mut(body);
        self.apply_cipher(body);
        bytemuck::cast_slice_mut(&mut header[1..]).copy_from_slice(&self.checksum(body));
        Some(words)
    }

    /// Reads a cache with the shape and depth of `empty`. It decrypts `bytes` in place.
    pub fn read(&self, empty: KvCache, bytes: &mut [u8]) -> Option<KvCache> {
        let (header, body) = bytes.split_at_mut_checked(HEADER_WORDS * size_of::<u32>())?;
        if header[..4] != VERSION.to_le_bytes() || header[4..] != self.checksum(body) {
            return None;
        }
        self.apply_cipher(body);
        let (code, words) = body.as_chunks().0.split_first()?;
        let adapter = [None, Some(AdapterTask::Chat)]
            .into_iter()
            .find(|&adapter| adapter_code(adapter) == u32::from_le_bytes(*code))?;
        let depth = empty.depth();
        empty.with_adapter(adapter).restored(words).filter(|cache| cache.depth() == depth)
    }

    fn checksum(&self, body: &[u8]) -> [u8; 8] {
        XxHash64::oneshot(self.name, body).to_le_bytes()
    }

    /// Encrypts or decrypts with ChaCha12, which the sampler has linked already. If `rand` changes
    /// its generator, the fixture's test fails, and `VERSION` must rise.
    fn apply_cipher(&self, body: &mut [u8]) {
        let Some(mut stream) = self.key.map(StdRng::from_seed) else { return };
        for word in body.as_chunks_mut().0 {
            *word = (u32::from_le_bytes(*word) ^ stream.next_u32()).to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use emochat_kernel::AttentionHeads;
    use std::sync::Arc;

    const WEIGHTS: [u8; 32] = [7; 32];
    const TOKENS: [u32; 3] = [0x1111_1111, 0x2222_2222, 0x3333_3333];
    const CHAT: Option<AdapterTask> = Some(AdapterTask::Chat);

    fn empty(depth: usize) -> KvCache {
        let heads = AttentionHeads { queries: 1, key_values: 1, size: 8, scale: 1.0 };
        KvCache::new(depth, heads, Arc::default())
    }

    fn filled(tokens: &[u32]) -> KvCache {
        let mut cache = empty(1).with_adapter(CHAT);
        cache.extend(tokens);
        for position in 0..tokens.len() {
            let keys: [f32; 8] = std::array::from_fn(|index| (position + index) as f32 - 2.5);
            cache.store(0, position, &keys, &keys.map(|key| key * key));
        }
        cache
    }

    fn bytes_of(file: &KvFile, cache: &KvCache) -> Vec<u8> {
        bytemuck::cast_slice(&file.write(cache).unwrap()).to_vec()
    }

    #[test]
    fn version_1_is_read_and_written() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/kv-file-v1.bin");
        let file = KvFile::of_prefix(&WEIGHTS, CHAT, &TOKENS);
        let mut fixture = std::fs::read(path).unwrap();
        assert_eq!(bytes_of(&file, &filled(&TOKENS)), fixture);
        let cache = file.read(empty(1), &mut fixture).unwrap();
        assert_eq!((cache.adapter(), cache.to_words()), (CHAT, filled(&TOKENS).to_words()));
    }

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        for file in [KvFile::of_prefix(&WEIGHTS, CHAT, &TOKENS), KvFile::of_session(&WEIGHTS)] {
            let whole = bytes_of(&file, &filled(&TOKENS));
            assert!(file.read(empty(1), &mut whole.clone()).is_some());
            assert!(file.read(empty(1), &mut [&whole[..], &[0]].concat()).is_none());
            for place in 0..whole.len() {
                let mut bytes = whole.clone();
                assert!(file.read(empty(1), &mut bytes[..place]).is_none());
                bytes[place] ^= 1;
                assert!(file.read(empty(1), &mut bytes).is_none());
            }
        }
    }

    #[test]
    fn a_file_serves_only_its_own_weights_adapter_tokens_and_depth() {
        let file = KvFile::of_prefix(&WEIGHTS, CHAT, &TOKENS);
        let bytes = bytes_of(&file, &filled(&TOKENS));
        for other in [
            KvFile::of_prefix(&[8; 32], CHAT, &TOKENS),
            KvFile::of_prefix(&WEIGHTS, None, &TOKENS),
            KvFile::of_prefix(&WEIGHTS, CHAT, &TOKENS[..2]),
            KvFile::of_session(&WEIGHTS),
        ] {
            assert_ne!(other.name(), file.name());
            assert!(other.read(empty(1), &mut bytes.clone()).is_none());
        }
        assert!(file.read(empty(2), &mut bytes.clone()).is_none());
    }

    #[test]
    fn a_prefix_file_does_not_show_its_tokens() {
        let shows = |file| bytes_of(&file, &filled(&TOKENS)).windows(4).any(|run| run == [0x22; 4]);
        assert!(shows(KvFile::of_session(&WEIGHTS)));
        assert!(!shows(KvFile::of_prefix(&WEIGHTS, CHAT, &TOKENS)));
    }

    #[test]
    fn tokens_that_were_cut_off_leave_no_trace() {
        let (file, mut cut) = (KvFile::of_session(&WEIGHTS), filled(&TOKENS));
        cut.truncate(1);
        assert_eq!(bytes_of(&file, &cut), bytes_of(&file, &filled(&TOKENS[..1])));
    }

    #[test]
    fn a_cache_too_long_for_a_file_keeps_its_start() {
        let mut cache = empty(1000);
        let most = MOST_PAGE_BYTES / cache.page_bytes() * PAGE;
        cache.extend(&vec![5; most + 1]);
        let file = KvFile::of_session(&WEIGHTS);
        assert_eq!(file.read(empty(1000), &mut bytes_of(&file, &cache)).unwrap().len(), most);
    }

    #[test]
    fn the_least_recently_used_files_go() {
        assert_eq!(kv_files_to_keep([60 << 20, 60 << 20, 8 << 20]), 3);
        assert_eq!(kv_files_to_keep([60 << 20, 60 << 20, 9 << 20, 1]), 2);
        assert_eq!(kv_files_to_keep([1, u64::MAX]), 1);
    }
}
