//! Makes an image file fit for a model.
//!
//! Every file is decoded, even one that is then passed on as it is: a model API rejects the whole
//! conversation for one broken image.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{
    AnimationDecoder as _, DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder as _,
    ImageError, ImageFormat, Rgba, RgbaImage, imageops,
};
use toolyard_sdk::answer;

/// In pixels. Every major model API takes this much, however many images a request holds.
const LONGEST_EDGE: u32 = 1568;

/// In bytes. As base64 this stays under the 1 MB that the strictest clients allow an answer.
const LARGEST_SENT: usize = 740_000;

/// In bytes. This leaves room under the default memory limit.
const LARGEST_DECODED: u64 = 160 << 20;

const JPEG_QUALITY: u8 = 85;
const JPEG_END: [u8; 2] = [0xff, 0xd9];

/// Adds the image to the answer, and describes it. An error completes "Cannot show it: …".
pub fn show(file: &[u8]) -> Result<String, String> {
    let format = image::guess_format(file).ok();
    let (format, mut decoder, animated) = match format.map(|format| (format, open(file, format))) {
        Some((format, Ok(Some((decoder, animated))))) => (format, decoder, animated),
        Some((_, Err(error))) => return Err(damaged(error)),
        _ => return Err("it is not a PNG, JPEG, GIF or WebP image".to_owned()),
    };
    let (width, height) = decoder.dimensions();
    if decoder.total_bytes() > LARGEST_DECODED {
        return Err(format!("at {width}×{height} it has too many pixels to decode"));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    let name = format!("{format:?}").to_uppercase().replace("WEBP", "WebP");
    let mut caption = format!("{width}×{height} {name}");

    let fits = width.max(height) <= LONGEST_EDGE;
    // The JPEG decoder forgives a file that is cut short, where a model API may not.
    let is_whole = format != ImageFormat::Jpeg || file.ends_with(&JPEG_END);
    let is_plain = is_whole && !animated && orientation == Orientation::NoTransforms;
    if fits && is_plain && file.len() <= LARGEST_SENT {
        answer::add_image(file, format.to_mime_type());
        return Ok(caption);
    }
    if !fits {
        image = image.thumbnail(LONGEST_EDGE, LONGEST_EDGE);
    }
    image.apply_orientation(orientation);
    let shown = add_small_enough(image.into_rgba8(), format).map_err(|error| error.to_string())?;
    if shown != (width, height) {
        caption += &format!(", shown at {}×{}", shown.0, shown.1);
    }
    if animated {
        caption += ", first frame only";
    }
    Ok(caption)
}

type Opened<'a> = (Box<dyn ImageDecoder + 'a>, bool);

/// A decoder, and whether the image moves. `None` for a format that models do not take.
fn open(file: &[u8], format: ImageFormat) -> Result<Option<Opened<'_>>, ImageError> {
    let reader = || Cursor::new(file);
    Ok(Some(match format {
        ImageFormat::Png => (Box::new(PngDecoder::new(reader())?), false),
        ImageFormat::Jpeg => (Box::new(JpegDecoder::new(reader())?), false),
        ImageFormat::Gif => {
            let decoder = GifDecoder::new(reader())?;
            // Looking for a second frame decodes two.
            let animated = decoder.total_bytes() <= LARGEST_DECODED / 4
                && GifDecoder::new(reader())?.into_frames().nth(1).is_some();
            (Box::new(decoder), animated)
        }
        ImageFormat::WebP => {
            let decoder = WebPDecoder::new(reader())?;
            let animated = decoder.has_animation();
            (Box::new(decoder), animated)
        }
        _ => return Ok(None),
    }))
}

fn damaged(error: ImageError) -> String {
    match error {
        ImageError::Limits(_) => "it has too many pixels to decode".to_owned(),
        _ => format!("it cannot be decoded ({})", error.to_string().trim()),
    }
}

/// Adds the image as PNG if that fits, as it keeps text sharp, or else as JPEG. Returns its size.
fn add_small_enough(mut image: RgbaImage, source: ImageFormat) -> Result<(u32, u32), ImageError> {
    let mut encoded = Vec::new();
    if source != ImageFormat::Jpeg {
        let (width, height) = image.dimensions();
        PngEncoder::new(&mut encoded).write_image(
            &image,
            width,
            height,
            ExtendedColorType::Rgba8,
        )?;
        if encoded.len() <= LARGEST_SENT {
            answer::add_image(&encoded, "image/png");
            return Ok((width, height));
        }
    }
    loop {
        let (width, height) = image.dimensions();
        let opaque: Vec<u8> = image.pixels().flat_map(on_white).collect();
        encoded.clear();
        JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY).write_image(
            &opaque,
            width,
            height,
            ExtendedColorType::Rgb8,
        )?;
        if encoded.len() <= LARGEST_SENT {
            answer::add_image(&encoded, "image/jpeg");
            return Ok((width, height));
        }
        image = imageops::thumbnail(&image, (width * 3).div_ceil(4), (height * 3).div_ceil(4));
    }
}

/// JPEG has no transparency.
fn on_white(&Rgba([red, green, blue, alpha]): &Rgba<u8>) -> [u8; 3] {
    [red, green, blue]
        .map(|channel| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8)
}
