//! Builds and reads a short `Str` in registers.
//!
//! `Str::new` copies with a call whose branches depend on the length, and the processor then stalls on reading the
//! pieces back as a whole. For a key or a short value, that costs more than all the rest of reading it.

use std::mem::transmute;

use tamis_core::Str;

/// A `Str` holds this many bytes and their count without allocating.
pub const SHORT: usize = size_of::<Str>() - 1;
/// The last byte of such a `Str` is this plus the count.
const MARK: u8 = 0xC0;

// The build fails if the layout changes.
const _: () = {
    // SAFETY: a short `Str` is made of plain bytes.
    let bytes: [u8; SHORT + 1] = unsafe { transmute(Str::const_new("ab")) };
    assert!(matches!(bytes, [b'a', b'b', 0, .., 0, last] if last == MARK + 2));
};

/// # Safety
/// The first `length` of `bytes` must be UTF-8, and no more than `SHORT`.
#[inline(always)]
pub unsafe fn short(bytes: &[u8; SHORT + 1], length: usize) -> Str {
    let ([a, b, c], kept, count) = (words(bytes), first_bytes(length), u64::from(MARK + length as u8) << 56);
    // SAFETY: this is the layout that is asserted above, and the caller vouches for the text.
    unsafe { transmute([(a & kept[0]).to_le(), (b & kept[1]).to_le(), (c & kept[2] | count).to_le()]) }
}

/// The bytes of a short `Str`, with a mask of those that are its text, and their count.
#[inline(always)]
pub fn opened(text: &Str) -> Option<(Words, Words, usize)> {
    // SAFETY: a `Str` is a pointer and numbers, or plain bytes. It has no padding.
    let bytes: &[u8; SHORT + 1] = unsafe { &*std::ptr::from_ref(text).cast() };
    let length = usize::from(bytes[SHORT].wrapping_sub(MARK));
    (length <= SHORT).then(|| (words(bytes), first_bytes(length), length))
}

/// Little-endian, so that the first byte is the lowest.
pub type Words = [u64; 3];

#[inline(always)]
pub fn words(bytes: &[u8]) -> Words {
    let whole = bytes.as_chunks().0;
    [u64::from_le_bytes(whole[0]), u64::from_le_bytes(whole[1]), u64::from_le_bytes(whole[2])]
}

/// A mask of so many bytes.
#[inline(always)]
pub fn first_bytes(count: usize) -> Words {
    static KEPT: [[u8; SHORT + 1]; 2] = [[u8::MAX; SHORT + 1], [0; SHORT + 1]];
    words(&KEPT.as_flattened()[SHORT + 1 - count..][..SHORT + 1])
}
