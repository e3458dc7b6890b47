//! Operators that ask a language model for text or for vectors.

mod chat;
mod embed;
mod prompt;
mod server;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    registry.processor::<chat::Llm>("model.LLM").also(&["LLM", "model.base.LLM"]);
    registry.service::<chat::Invoke>("gestata.llm.invoke_v2");
    registry.processor::<embed::Embed>("Embed");
    registry.processor::<embed::Local>("model.embed.Local");
    registry.service::<embed::TextV2>("gestata.embedding.text_v2");
}
