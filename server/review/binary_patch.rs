//! The body of a git patch for data that is not text.

use crate::text;

const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINE_LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const COMPRESSION_LEVEL: u8 = 6;

/// A side is `None` where there is no file.
pub fn render(before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let data = after.unwrap_or_default();
    let mut patch = format!(
        "index {}..{}\nGIT binary patch\nliteral {}\n",
        object_id(before),
        object_id(after),
        data.len()
    );
    for line in miniz_oxide::deflate::compress_to_vec_zlib(data, COMPRESSION_LEVEL).chunks(LINE_LENGTHS.len())
    {
        patch.push(LINE_LENGTHS[line.len() - 1].into());
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            for power in (0..5).rev() {
                patch.push(BASE85[(number / 85_u32.pow(power) % 85) as usize].into());
            }
        }
        patch.push('\n');
    }
    patch + "\n"
}

/// Git applies a binary patch only to the file that this names.
fn object_id(data: Option<&[u8]>) -> String {
    let Some(data) = data else { return "0".repeat(40) };
    let object = [format!("blob {}\0", data.len()).as_bytes(), data].concat();
    text::hex(ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &object).as_ref())
}
