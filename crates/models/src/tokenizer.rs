//! A model's `tokenizer.json`. Text is only ever text: the name of a special token in it is spelled out.

use tamis_core::{Error, Result};
use tokenizers::{DecodeOptions, EncodeOptions, Override};

use crate::files::{ModelFiles, reading};

pub(crate) struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let path = files.path("tokenizer.json")?;
        tokenizers::from_file(&path).map(Self).map_err(reading(&path))
    }

    pub fn id(&self, token: &str) -> Result<u32> {
        self.0.token_to_id(token).ok_or_else(|| Error::run(format!("the tokenizer has no token `{token}`")))
    }

    /// Encodes a whole input, with the tokens that mark its start and end.
    pub fn encode_whole(&self, text: &str) -> Result<Vec<u32>> {
        self.encode(text, true)
    }

    pub fn encode_part(&self, text: &str) -> Result<Vec<u32>> {
        self.encode(text, false)
    }

    fn encode(&self, text: &str, add_special_tokens: bool) -> Result<Vec<u32>> {
        let mut options = EncodeOptions::default().with_add_special_tokens(add_special_tokens);
        options.encode_special_tokens = true;
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        let encodings = self.0.encode(text, &options).wait();
        let encodings = encodings.map_err(|cause| Error::row(format!("cannot tokenize the text: {cause}")))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    /// Leaves special tokens out.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.0.decode(ids, &DecodeOptions::default()).map_err(|cause| Error::row(format!("cannot decode: {cause}")))
    }
}
