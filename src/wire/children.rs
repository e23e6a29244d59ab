//! Splits an object or an array that is known to be valid JSON. Only quotes and brackets matter then, so this is
//! several times quicker than parsing it again.

use super::escapes::string_end;

pub(super) struct Child<'a> {
    /// With its quotes. It is empty for an item of an array.
    pub key: &'a str,
    pub value: &'a str,
}

pub(super) struct Children<'a> {
    parent: &'a str,
    at: usize,
}

impl<'a> Children<'a> {
    pub fn of(parent: &'a str) -> Self {
        Children { parent, at: 1 }
    }

    /// The next key or value, unless the parent ends first.
    #[inline(always)]
    fn token(&mut self) -> Option<&'a str> {
        let bytes = self.parent.as_bytes();
        let mut start = self.at;
        while matches!(bytes[start], b',' | b':' | ..=b' ') {
            start += 1;
        }
        self.at = match bytes[start] {
            b'"' => string_end(bytes, start),
            b'}' | b']' => return None,
            b'{' | b'[' => nested_end(bytes, start),
            _ => start + bytes[start..].iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']' | ..=b' ')).count(),
        };
        Some(&self.parent[start..self.at])
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Child<'a>;

    fn next(&mut self) -> Option<Child<'a>> {
        let key = if self.parent.starts_with('{') { self.token()? } else { "" };
        Some(Child { key, value: self.token()? })
    }
}

fn nested_end(json: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start, 0);
    loop {
        match json[at] {
            b'"' => {
                at = string_end(json, at);
                continue;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return at + 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}
