//! Ids as lower-case hexadecimal.

pub fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let valid = text.len() == 2 * N && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(text, 16).ok().filter(|_| valid)?.to_be_bytes()[16 - N..].try_into().ok()
}

pub fn to_hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut text = String::with_capacity(2 * bytes.len());
    for &byte in bytes {
        text.push(DIGITS[usize::from(byte >> 4)].into());
        text.push(DIGITS[usize::from(byte & 15)].into());
    }
    text
}
