//! How the supported architectures differ: tensor names, and transformers' defaults for their settings.

use tamis_kernels::encoder::Activation;

use super::Shape;
use crate::pixels::{Filter, Processing};

pub(crate) struct Encoder {
    /// What the names of the tower's tensors start with.
    pub prefix: &'static str,
    /// The section of config.json that describes the tower, unless the file describes nothing else.
    pub section: &'static str,
    pub defaults: Shape,
    /// Where the numbered layers are.
    pub layers: &'static str,
    /// The parts of a layer, in the order of [`super::layer::Parts`].
    pub parts: [&'static str; 8],
    pub final_norm: &'static str,
    /// Whether a token sees only those before it.
    pub causal: bool,
}

pub(crate) struct Vision {
    pub encoder: Encoder,
    pub processing: Processing,
    pub default_patch: usize,
    pub patches: &'static str,
    pub patch_bias: bool,
    pub positions: &'static str,
    /// With a class token, the head reads only that token.
    pub class_token: Option<&'static str>,
    pub first_norm: Option<&'static str>,
}

pub(crate) struct Text {
    pub encoder: Encoder,
    pub projection: &'static str,
    pub projection_bias: bool,
}

const BASE: Shape =
    Shape { width: 768, heads: 12, mlp_width: 3072, layers: 12, activation: Activation::Gelu, norm_eps: 1e-12 };

pub(crate) const VIT: Vision = Vision {
    encoder: Encoder {
        prefix: "vit.",
        section: "vision_config",
        defaults: BASE,
        layers: "encoder.layer",
        parts: [
            "layernorm_before",
            "attention.attention.query",
            "attention.attention.key",
            "attention.attention.value",
            "attention.output.dense",
            "layernorm_after",
            "intermediate.dense",
            "output.dense",
        ],
        final_norm: "layernorm",
        causal: false,
    },
    processing: Processing { filter: Filter::Bilinear, crops: false, mean: [0.5; 3], deviation: [0.5; 3] },
    default_patch: 16,
    patches: "embeddings.patch_embeddings.projection",
    patch_bias: true,
    positions: "embeddings.position_embeddings",
    class_token: Some("embeddings.cls_token"),
    first_norm: None,
};

pub(crate) const CLIP_VISION: Vision = Vision {
    encoder: Encoder {
        prefix: "vision_model.",
        section: "vision_config",
        defaults: Shape { activation: Activation::QuickGelu, norm_eps: 1e-5, ..BASE },
        layers: "encoder.layers",
        parts: [
            "layer_norm1",
            "self_attn.q_proj",
            "self_attn.k_proj",
            "self_attn.v_proj",
            "self_attn.out_proj",
            "layer_norm2",
            "mlp.fc1",
            "mlp.fc2",
        ],
        final_norm: "post_layernorm",
        causal: false,
    },
    processing: Processing {
        filter: Filter::Bicubic,
        crops: true,
        mean: [0.481_454_66, 0.457_827_5, 0.408_210_73],
        deviation: [0.268_629_54, 0.261_302_6, 0.275_777_1],
    },
    default_patch: 32,
    patches: "embeddings.patch_embedding",
    patch_bias: false,
    positions: "embeddings.position_embedding.weight",
    class_token: Some("embeddings.class_embedding"),
    // So spelled in the checkpoints.
    first_norm: Some("pre_layrnorm"),
};

pub(crate) const SIGLIP_VISION: Vision = Vision {
    encoder: Encoder {
        defaults: Shape { activation: Activation::GeluTanh, norm_eps: 1e-6, ..BASE },
        ..CLIP_VISION.encoder
    },
    processing: Processing { filter: Filter::Bicubic, ..VIT.processing },
    default_patch: 16,
    patch_bias: true,
    class_token: None,
    first_norm: None,
    ..CLIP_VISION
};

pub(crate) const SMOLVLM_VISION: Vision = Vision {
    encoder: Encoder {
        prefix: "model.vision_model.",
        defaults: Shape { width: 1152, heads: 16, ..SIGLIP_VISION.encoder.defaults },
        ..SIGLIP_VISION.encoder
    },
    processing: Processing { filter: Filter::Lanczos, ..VIT.processing },
    default_patch: 32,
    ..SIGLIP_VISION
};

pub(crate) const CLIP_TEXT: Text = Text {
    encoder: Encoder {
        prefix: "text_model.",
        section: "text_config",
        defaults: Shape { width: 512, heads: 8, mlp_width: 2048, ..CLIP_VISION.encoder.defaults },
        final_norm: "final_layer_norm",
        causal: true,
        ..CLIP_VISION.encoder
    },
    projection: "text_projection",
    projection_bias: false,
};

pub(crate) const SIGLIP_TEXT: Text = Text {
    encoder: Encoder { defaults: SIGLIP_VISION.encoder.defaults, causal: false, ..CLIP_TEXT.encoder },
    projection: "text_model.head",
    projection_bias: true,
};
