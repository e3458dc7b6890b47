//! Downloads: the functions of `util.http`, and images.

pub mod client;

use std::fs::{self, Permissions};
use std::io::Cursor;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use client::{Client, IN_MEMORY, ON_DISK};
use encoding_rs::Encoding;
use tamis_core::{
    Applied, Build, Context, Error, Flow, Given, Pairs, Processor, Registry, Result, Served, Service, Settings, Str,
    Value, parameters, storage,
};
use tempfile::NamedTempFile;

pub fn register(registry: &mut Registry) {
    registry.service::<Content>("util.http.content");
    registry.service::<Text>("util.http.text");
    registry.service::<Json>("util.http.json");
    registry.service::<Save>("util.http.download");
    registry.service::<Image>("util.http.image");
    registry.processor::<Download>("web.image.Download");
}

macro_rules! bodies {
    ($($(#[doc = $doc:literal])* $name:ident: $read:expr;)*) => {$(
        parameters! {
            $(#[doc = $doc])*
            struct $name {
                /// The address.
                url: Value,
                /// The HTTP method.
                method: Str = "get",
                /// The options of downloads in docs/web.md, such as `headers`, `timeout` and `allow_private`.
                kwargs: Pairs,
            }
        }

        impl Served for $name {
            fn service(mut self, _: &Settings, _: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
                self.kwargs.0.push(("method".into(), self.method.into()));
                let read: fn(Option<(String, Vec<u8>)>) -> Result<Value> = $read;
                let service = Client::new(self.kwargs, IN_MEMORY)?.service(move |web, url, cx| read(web.bytes(&url[0], cx)?));
                Ok((vec![self.url], service))
            }
        }
    )*};
}

bodies! {
    /// The bytes at a web address.
    Content: |reply| Ok(Bytes::from(reply.unwrap_or_default().1).into());
    /// The text at a web address, in the encoding that the reply or the page names, or else UTF-8.
    Text: |reply| reply.map_or(Ok("".into()), |(kind, body)| text(&kind, &body));
    /// The JSON value at a web address.
    Json: |reply| reply.map_or(Ok(Value::Null), |(_, body)| tamis_json::parse_owned(body));
}

fn text(content_type: &str, body: &[u8]) -> Result<Value> {
    let named = |text: &str| {
        let label = text.to_lowercase().split_once("charset=")?.1.trim_start_matches(['"', '\'']).to_owned();
        Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
    };
    let in_page =
        || named(&String::from_utf8_lossy(&body[..body.len().min(2048)])).filter(|_| content_type.contains("html"));
    match named(content_type).or_else(in_page).unwrap_or(encoding_rs::UTF_8).decode(body) {
        (text, _, false) => Ok(text.into()),
        (_, encoding, true) => Err(Error::row(format!("the reply is not {} text", encoding.name()))
            .hint("take its bytes with `util.http.content`")),
    }
}

parameters! {
    /// Saves what is at a web address in a file, which appears whole, and gives true.
    struct Save {
        /// The address.
        url: Value,
        /// The file, which must lie in `save_path`.
        filename: Value,
        /// The folder; by default the current one.
        save_path: Option<PathBuf>,
        /// The options of downloads in docs/web.md.
        kwargs: Pairs,
    }

    /// The bytes of the image at a web address, or null if it is outside the bounds.
    struct Image {
        /// The address.
        url: Value,
        /// The fewest bytes.
        min_size: usize = 2048,
        /// The least width.
        min_width: usize = 10,
        /// The least height.
        min_height: usize = 10,
        /// It must be narrower than this.
        max_width: usize = 2000,
        /// The least height for a width of 1.
        min_ratio: f64 = 0.4,
        /// The options of downloads in docs/web.md.
        kwargs: Pairs,
    }

    /// Turns the address of an image into its bytes, or into null if it is too small.
    ///
    /// One that cannot be had or decoded also becomes null, and is listed as failed.
    struct Download {
        /// The least width.
        min_width: usize = 10,
        /// The least height.
        min_height: usize = 10,
        /// The field with the address; by default the record is one.
        key: Option<Str>,
        /// The field for the bytes; by default `key`.
        target_key: Given<Option<Str>>,
        /// The options of downloads in docs/web.md.
        kwargs: Pairs,
    }
}

/// The folder in which files are saved, which in a trial is another.
pub struct Folder {
    named: PathBuf,
    real: PathBuf,
}

impl Folder {
    pub fn new(path: &Path, build: Option<&Build>) -> Result<Self> {
        if storage::is_remote(path) {
            return Err(Error::usage("`save_path` must be a folder on this machine"));
        }
        let named = storage::absolute(path);
        Ok(Self { real: build.map_or(named.clone(), |build| build.host.output(named.clone())), named })
    }

    /// Downloads to `name`, which may come from data. `None` as for [`Client::fetch`].
    pub fn save(&self, name: &str, url: &Value, web: &Client, cx: &Context) -> Result<Option<PathBuf>> {
        let name = Path::new(name).strip_prefix(&self.named).unwrap_or(name.as_ref());
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_inside || name.file_name().is_none() {
            return Err(Error::row(format!("{name:?} names no file in {}", self.named.display()))
                .hint("give the folder that is meant as `save_path`"));
        }
        fs::create_dir_all(&self.real).map_err(Error::writing(&self.real))?;
        let mut draft = tempfile::Builder::new();
        draft.prefix(".download-").permissions(Permissions::from_mode(0o666));
        let make = || draft.tempfile_in(&self.real).map_err(Error::writing(&self.real));
        let Some((_, file)): Option<(_, NamedTempFile)> = web.fetch(url, cx, make)? else { return Ok(None) };
        file.as_file().sync_data().map_err(Error::writing(&self.real))?;
        let path = self.real.join(name);
        let placed = fs::create_dir_all(path.parent().expect("it has a name")).and_then(|()| Ok(file.persist(&path)?));
        placed.map(|_| Some(path)).map_err(|cause| Error::row(format!("cannot save {name:?}: {cause}")))
    }
}

impl Served for Save {
    fn service(self, _: &Settings, build: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
        let folder = Folder::new(self.save_path.as_deref().unwrap_or(".".as_ref()), build.as_deref())?;
        let service = Client::new(self.kwargs, ON_DISK)?.service(move |web, inputs, cx| {
            let name = inputs[1].as_text().ok_or_else(|| Error::row("the file's name is not text"))?;
            Ok(folder.save(&name, &inputs[0], web, cx)?.is_some().into())
        });
        Ok((vec![self.url, self.filename], service))
    }
}

/// `fits` is given an image's bytes, width and height.
fn images(
    options: Pairs,
    fits: impl Fn(usize, usize, usize) -> bool + Send + Sync + 'static,
) -> Result<Box<dyn Service>> {
    Ok(Client::new(options, IN_MEMORY)?.service(move |web, url, cx| {
        let Some((_, bytes)) = web.bytes(&url[0], cx)? else { return Ok(Value::Null) };
        let reader = image::ImageReader::new(Cursor::new(&bytes)).with_guessed_format().map_err(Error::row)?;
        match reader.decode() {
            Ok(it) if fits(bytes.len(), it.width() as usize, it.height() as usize) => {
                return Ok(Bytes::from(bytes).into());
            }
            Ok(_) => cx.count("images_outside_the_bounds", 1),
            Err(cause) => web.tolerate(Error::row(format!("the reply is no image: {cause}")), cx)?,
        }
        Ok(Value::Null)
    }))
}

impl Served for Image {
    fn service(self, _: &Settings, _: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)> {
        let Self { url, min_size, min_width, min_height, max_width, min_ratio, kwargs } = self;
        let fits = move |bytes, width, height| {
            bytes >= min_size
                && (min_width..max_width).contains(&width)
                && height >= min_height
                && height as f64 / width as f64 >= min_ratio
        };
        Ok((vec![url], images(kwargs, fits)?))
    }
}

impl Processor for Download {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let Self { min_width, min_height, key, target_key, kwargs } = self;
        let applied = Applied { target: target_key.0.unwrap_or(key.clone()), keys: key.into_iter().collect() };
        applied.step(images(kwargs, move |_, width, height| width >= min_width && height >= min_height)?, build)
    }
}
