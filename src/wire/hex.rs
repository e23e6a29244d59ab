//! Ids as lower-case hexadecimal.

pub fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let valid = text.len() == 2 * N && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(text, 16).ok().filter(|_| valid)?.to_be_bytes()[16 - N..].try_into().ok()
}

pub fn to_hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}
