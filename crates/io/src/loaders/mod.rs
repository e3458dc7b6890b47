//! The loaders that flows name.

mod directory;
mod files;
mod refused;
mod repeat;
mod values;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    registry.loader::<files::Text>("Text").also(&["text.Text"]);
    registry.loader::<files::TextPlain>("TextPlain").also(&["text.TextPlain", "TextBase", "text.TextBase"]);
    registry.loader::<files::Json>("Json").also(&["text.Json"]);
    registry.loader::<files::JsonLine>("JsonLine").also(&["text.JsonLine"]);
    registry.loader::<files::JsonArray>("JsonArray").also(&["text.JsonArray"]);
    registry.loader::<files::JsonFree>("JsonFree").also(&["text.JsonFree"]);
    registry.loader::<files::Yaml>("Yaml").also(&["text.Yaml"]);
    registry.loader::<files::Csv>("CSV").also(&["text.CSV"]);
    registry.loader::<files::Binary>("file.BinaryFile").also(&["BinaryFile"]);
    registry.loader::<files::Parquet>("parquet.Parquet").also(&["Parquet"]);
    registry.loader::<files::Excel>("xls.ExcelStream").also(&["ExcelStream", "xls.Excel", "Excel"]);
    registry.loader::<directory::File>("File");
    registry.loader::<directory::Directory>("Directory").also(&["directory.Directory"]);
    registry.loader::<directory::Zip>("ar.Zip").also(&["Zip"]);
    registry.loader::<directory::Tar>("ar.Tar").also(&["Tar"]);
    registry.loader::<directory::SevenZip>("ar.SevenZip").also(&["SevenZip"]);
    registry.loader::<values::Array>("Array").also(&["base.Array"]);
    registry.loader::<values::Parts>("String").also(&["base.String"]);
    registry.loader::<values::Random>("Random").also(&["base.Random"]);
    registry.loader::<values::Input>("Input").also(&["base.Input"]);
    registry.loader::<values::Call>("Function").also(&["base.Function"]);
    registry.loader::<repeat::Timed>("TimedLoader").also(&["base.TimedLoader"]);
    registry.loader::<repeat::Multi>("MultiLoader").also(&["base.MultiLoader"]);
    registry.loader::<refused::Rar>("ar.Rar");
    registry.loader::<refused::Document>("pdf.PDF").also(refused::DOCUMENT_LOADERS);
}
