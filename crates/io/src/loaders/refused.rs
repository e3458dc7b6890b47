//! SmartETL's loaders that are not built, so that a flow which names one is told what to do.

use std::sync::Arc;

use tamis_core::{Build, Error, Loader, Pairs, Rest, Result, Source, Value, parameters};

use crate::read::selection::{DOCUMENTS, RAR};

pub const DOCUMENT_LOADERS: &[&str] =
    &["doc.Doc", "doc.Docx", "Docx", "pptx.PPT", "pptx.PPTX", "eml.EML", "msg.MSG", "pst.PST", "pst.OST", "html.HTML"];

parameters! {
    /// Not supported. Unpack a RAR archive, or pack it as zip, tar or 7z.
    pub struct Rar {
        args: Rest<Value>,
        kwargs: Pairs,
    }

    /// Not supported. List documents with `Directory`, and read them with a Python function.
    pub struct Document {
        args: Rest<Value>,
        kwargs: Pairs,
    }
}

impl Loader for Rar {
    fn build(self, _: &mut Build) -> Result<Arc<dyn Source>> {
        Err(Error::usage("RAR archives are not supported").hint(RAR))
    }
}

impl Loader for Document {
    fn build(self, _: &mut Build) -> Result<Arc<dyn Source>> {
        Err(Error::usage("loaders of PDF, Office, mail and HTML documents are not supported").hint(DOCUMENTS))
    }
}
