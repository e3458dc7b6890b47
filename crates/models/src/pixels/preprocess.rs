//! What `preprocessor_config.json` asks for: resize, crop the centre, rescale and normalise.

use tamis_core::{Error, Image, Result};

use super::resize::{Filter, resize_and_crop};
use crate::files::Settings;

/// The defaults of one of transformers' image processors.
pub(crate) struct Processing {
    pub filter: Filter,
    /// Whether a `size` of one number is the short edge, and the centre is cropped.
    pub crops: bool,
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
}

enum Target {
    Exactly([usize; 2]),
    ShortEdge(usize),
}

pub(crate) struct Preprocessor {
    target: Target,
    filter: Filter,
    /// Side of the square that the model reads.
    side: usize,
    /// The model's value for each byte of each channel.
    levels: [[f32; 256]; 3],
}

impl Preprocessor {
    pub fn new(settings: &Settings, defaults: &Processing, side: usize) -> Result<Self> {
        let target = match settings.section("size") {
            // A model that tiles large pictures gets each frame as one tile.
            Some(size) if size.get::<usize>("longest_edge")?.is_some() => Target::Exactly([side; 2]),
            Some(size) if size.get::<usize>("shortest_edge")?.is_some() => {
                Target::ShortEdge(size.size("shortest_edge", side)?)
            }
            None if defaults.crops => Target::ShortEdge(settings.size("size", side)?),
            _ => Target::Exactly(width_and_height(settings, "size", side)?),
        };
        let crop = settings.get_or("do_center_crop", defaults.crops)?;
        let crop = crop.then(|| width_and_height(settings, "crop_size", side)).transpose()?;
        let fits = match (&target, crop) {
            (Target::Exactly(size), None) => *size == [side; 2],
            (Target::Exactly([width, height]), Some(crop)) => crop == [side; 2] && *width.min(height) >= side,
            (Target::ShortEdge(edge), crop) => crop == Some([side; 2]) && *edge >= side,
        };
        if !fits || !settings.get_or("do_resize", true)? {
            return Err(Error::run(format!(
                "preprocessor_config.json does not bring every picture to the model's {side}x{side} pixels"
            )));
        }
        let filter = match settings.get("resample")? {
            None => defaults.filter,
            Some(1) => Filter::Lanczos,
            Some(2) => Filter::Bilinear,
            Some(3) => Filter::Bicubic,
            Some(other @ (..=0 | 4..)) => {
                return Err(Error::run(format!("preprocessor_config.json asks for resampling filter {other}"))
                    .hint("set `resample` to 1 (Lanczos), 2 (bilinear) or 3 (bicubic)"));
            }
        };
        Ok(Self { target, filter, side, levels: levels(settings, defaults)? })
    }

    /// The picture as square patches in reading order, each as `[channel, row, column]`.
    pub fn patches(&self, image: &Image, patch: usize) -> Result<Vec<f32>> {
        let &Image { width, height, .. } = image;
        if width == 0 || height == 0 || image.rgb.len() != width * height * 3 {
            return Err(Error::row(format!("a picture of {width}x{height} has {} bytes", image.rgb.len())));
        }
        let size = match self.target {
            Target::Exactly(size) => size,
            Target::ShortEdge(edge) => [width, height].map(|length| edge * length / width.min(height)),
        };
        let centre = size.map(|length| (length - self.side) / 2).map(|start| start..start + self.side);
        let square = resize_and_crop(image, size, centre, self.filter);

        let (pixels, grid) = (square.rgb.as_chunks::<3>().0, self.side / patch);
        let mut patches = Vec::with_capacity(square.rgb.len());
        for index in 0..grid * grid {
            let corner = (index / grid * self.side + index % grid) * patch;
            for (channel, levels) in self.levels.iter().enumerate() {
                for row in pixels[corner..].chunks(self.side).take(patch) {
                    patches.extend(row[..patch].iter().map(|pixel| levels[usize::from(pixel[channel])]));
                }
            }
        }
        Ok(patches)
    }
}

/// Older files give a size as one number.
fn width_and_height(settings: &Settings, key: &str, default: usize) -> Result<[usize; 2]> {
    match settings.section(key) {
        Some(size) => Ok([size.size("width", default)?, size.size("height", default)?]),
        None => Ok([settings.size(key, default)?; 2]),
    }
}

fn levels(settings: &Settings, defaults: &Processing) -> Result<[[f32; 256]; 3]> {
    let per_channel = |key, default| match settings.list::<f32>(key)?[..] {
        [] => Ok(default),
        [all] => Ok([all; 3]),
        [red, green, blue] => Ok([red, green, blue]),
        _ => Err(Error::run(format!("`{key}` must hold one number or three"))),
    };
    let scale =
        if settings.get_or("do_rescale", true)? { settings.get_or("rescale_factor", 1.0 / 255.0)? } else { 1.0 };
    let (mean, deviation) = if settings.get_or("do_normalize", true)? {
        (per_channel("image_mean", defaults.mean)?, per_channel("image_std", defaults.deviation)?)
    } else {
        ([0.0; 3], [1.0; 3])
    };
    let level = |channel: usize, byte: usize| ((byte as f64 * scale) as f32 - mean[channel]) / deviation[channel];
    Ok(std::array::from_fn(|channel| std::array::from_fn(|byte| level(channel, byte))))
}
