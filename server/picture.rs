//! Makes an image fit for every model that can see: a sound PNG or JPEG of modest size.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

pub const MAX_INPUT_BYTES: usize = 16 << 20;
/// Anthropic refuses longer edges once a request has many images.
const MAX_EDGE: u32 = 2000;
/// Every later request carries it again.
const MAX_BYTES: usize = 1 << 20;
const JPEG_QUALITY: u8 = 85;
const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub struct Picture {
    pub mime_type: &'static str,
    pub bytes: Vec<u8>,
    /// Its size, and what it was scaled down from.
    pub description: String,
}

pub fn has_image_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// All of it is decoded, since a provider would refuse each later request over a damaged one. This blocks.
pub fn prepare(bytes: &[u8]) -> Result<Picture> {
    ensure!(
        bytes.len() <= MAX_INPUT_BYTES,
        "it is over the {} MiB limit for an image",
        MAX_INPUT_BYTES >> 20
    );
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let format = reader
        .format()
        .filter(ImageFormat::reading_enabled)
        .context("it is not a PNG, JPEG, GIF or WebP image")?;
    let mut decoder = reader.into_decoder().context("the image is damaged")?;
    ensure!(decoder.total_bytes() <= 512 << 20, "the image has too many pixels. Scale it down");
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).context("the image is damaged")?;
    image.apply_orientation(orientation);

    let size = format!("{} by {} pixels", image.width(), image.height());
    let is_small = image.width().max(image.height()) <= MAX_EDGE;
    let is_usual =
        matches!(format, ImageFormat::Png | ImageFormat::Jpeg) && orientation == Orientation::NoTransforms;
    if is_small && is_usual && bytes.len() <= MAX_BYTES {
        return Ok(Picture { mime_type: format.to_mime_type(), bytes: bytes.to_vec(), description: size });
    }
    let mut edge = image.width().max(image.height()).min(MAX_EDGE);
    loop {
        let scaled =
            if edge < image.width().max(image.height()) { &image.thumbnail(edge, edge) } else { &image };
        let (format, bytes) = encode(scaled, format == ImageFormat::Jpeg)?;
        if bytes.len() <= MAX_BYTES {
            let description = if scaled.width() == image.width() && scaled.height() == image.height() {
                size
            } else {
                format!("{size}, scaled down to {} by {}", scaled.width(), scaled.height())
            };
            return Ok(Picture { mime_type: format.to_mime_type(), bytes, description });
        }
        edge = edge * 3 / 4;
    }
}

/// PNG keeps the text of a screenshot sharp, so it is used where it is small enough.
fn encode(image: &DynamicImage, is_photo: bool) -> Result<(ImageFormat, Vec<u8>)> {
    let mut bytes = Vec::new();
    if !is_photo {
        image.to_rgba8().write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= MAX_BYTES {
            return Ok((ImageFormat::Png, bytes));
        }
        bytes.clear();
    }
    JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&image.to_rgb8())?;
    Ok((ImageFormat::Jpeg, bytes))
}
