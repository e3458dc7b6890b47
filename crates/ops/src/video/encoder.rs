//! A SigLIP or CLIP model, shared by all steps that name it, so that a frame passes through it once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Build, Context, Image, Result};
use tamis_models::{DualEncoder, Precision, device_time};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::model::{DEVICE_TIME, Model};

pub const SIGLIP: &str = "google/siglip-base-patch16-224";
const RECENT_EMBEDDINGS: usize = 4096;

pub struct Encoder {
    /// With the embedding of each prompt.
    pub model: Model<(DualEncoder, HashMap<String, Vec<f32>>)>,
    pub prompts: Mutex<Vec<String>>,
    /// Embeddings by a hash of the pixels: the newest, and those before them.
    recent: Mutex<[HashMap<u128, Arc<[f32]>>; 2]>,
}

impl Encoder {
    /// `key` is the parameter that gave `name`.
    pub fn of(key: &str, name: &str, build: &mut Build) -> Arc<Self> {
        let encoders = build.shared.get_or(Mutex::<HashMap<String, Arc<Self>>>::default);
        let model = Model::new(key, name, build);
        let new = || Arc::new(Self { model, prompts: Mutex::default(), recent: Mutex::default() });
        encoders.lock().entry(name.to_owned()).or_insert_with(new).clone()
    }

    pub fn load(&self) -> Result<()> {
        self.model.load(|runtime, name| {
            let (encoder, prompts) = (DualEncoder::load(runtime, name)?, self.prompts.lock().clone());
            let embeddings = if prompts.is_empty() { Vec::new() } else { encoder.embed_prompts(&prompts)? };
            Ok((encoder, prompts.into_iter().zip(embeddings).collect()))
        })
    }

    pub fn get(&self) -> &DualEncoder {
        &self.model.get().0
    }

    pub fn embed(&self, image: &Image, precision: Precision, cx: &Context) -> Result<Arc<[f32]>> {
        let key = xxh3_128_with_seed(&image.rgb, (image.width as u64) << 1 | precision as u64);
        if let Some(known) = self.recent.lock().iter().find_map(|recent| recent.get(&key)) {
            return Ok(known.clone());
        }
        let embedding: Arc<[f32]> = self.get().embed_image(image, precision)?.into();
        cx.count("frames_embedded", 1);
        cx.count(DEVICE_TIME, device_time().as_micros() as usize);
        let mut recent = self.recent.lock();
        if recent[0].len() == RECENT_EMBEDDINGS {
            recent[1] = std::mem::take(&mut recent[0]);
        }
        recent[0].insert(key, embedding.clone());
        Ok(embedding)
    }
}
