//! The payload of a frame: bitcode, as one frame of Zstandard that states its size and has a checksum.

use zstd::zstd_safe::{CParameter, get_frame_content_size};

/// Every compilation pays for this, and higher levels gain little on bitcode.
const COMPRESSION_LEVEL: i32 = 1;
/// A few kilobytes can stand for a gigabyte.
pub const MOST_BYTES: u64 = 1 << 30;

pub fn pack(bitcode: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(COMPRESSION_LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    compressor.compress(bitcode)
}

/// It never unpacks more than the payload states. An error completes the sentence "the bitcode in this
/// object ...".
pub fn unpack(payload: &[u8]) -> Result<Vec<u8>, String> {
    let size = get_frame_content_size(payload).ok().flatten().ok_or("is damaged")?;
    if size > MOST_BYTES {
        return Err(format!("claims to be {size} bytes long, and the limit is {MOST_BYTES}"));
    }
    let mut bitcode = Vec::new();
    bitcode.try_reserve_exact(size as usize).map_err(|_| "does not fit in memory")?;
    zstd::zstd_safe::decompress(&mut bitcode, payload).map_err(|_| "is damaged")?;
    Ok(bitcode)
}
