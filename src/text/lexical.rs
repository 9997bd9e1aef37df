//! Where a word, a comment or a string ends, and what a string stands for.

/// A set of bytes that answers with one load.
pub(super) struct ByteSet([bool; 256]);

impl ByteSet {
    pub const fn of(bytes: &[u8]) -> Self {
        let (mut table, mut at) = ([false; 256], 0);
        while at < bytes.len() {
            table[bytes[at] as usize] = true;
            at += 1;
        }
        ByteSet(table)
    }

    const fn and_all_outside_ascii(mut self) -> Self {
        let mut byte = 0x80;
        while byte < self.0.len() {
            self.0[byte] = true;
            byte += 1;
        }
        self
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte)]
    }

    /// The offset of the first of these bytes at or after `from`, or else the end.
    #[inline]
    pub fn find(&self, bytes: &[u8], from: usize) -> usize {
        let rest = bytes.get(from..).unwrap_or_default();
        rest.iter().position(|&byte| self.contains(byte)).map_or(bytes.len(), |at| from + at)
    }

    /// As [`find`](Self::find), and quicker where these bytes are far apart: it branches once for eight.
    #[inline]
    pub fn find_rare(&self, bytes: &[u8], from: usize) -> usize {
        let (chunks, _) = bytes.get(from..).unwrap_or_default().as_chunks::<8>();
        let holds_none =
            |chunk: &&[u8; 8]| !chunk.iter().fold(false, |any, &it| any | self.contains(it));
        self.find(bytes, from + 8 * chunks.iter().take_while(holds_none).count())
    }
}

#[inline]
pub(super) fn is_word_byte(byte: u8) -> bool {
    static WORD: ByteSet =
        ByteSet::of(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$")
            .and_all_outside_ascii();
    WORD.contains(byte)
}

/// The end of the comment that starts at `at`, if one does. Block comments nest.
pub(super) fn comment_end(bytes: &[u8], at: usize) -> Option<usize> {
    match bytes.get(at..at + 2)? {
        b"//" => Some(memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |end| at + end)),
        b"/*" => {
            let (mut at, mut depth) = (at + 2, 1_usize);
            while depth > 0 && at < bytes.len() {
                (at, depth) = match bytes.get(at..at + 2) {
                    Some(b"/*") => (at + 2, depth + 1),
                    Some(b"*/") => (at + 2, depth - 1),
                    _ => (at + 1, depth),
                };
            }
            Some(at)
        }
        _ => None,
    }
}

/// The end of the string that starts at `start`. `Err` has the end of one that is not closed.
pub(super) fn string_end(bytes: &[u8], start: usize) -> Result<usize, usize> {
    if bytes[start..].starts_with(b"\"\"\"") {
        let end = memchr::memmem::find(&bytes[start + 3..], b"\"\"\"");
        return end.map(|end| start + end + 6).ok_or(bytes.len());
    }
    if let Some(end) = raw_string_end(bytes, start) {
        return Ok(end);
    }
    // What closes each interpolation `\(…)` that is open, and each string or bracket within one.
    let (mut at, mut closers) = (start + 1, Vec::new());
    while let Some(&byte) = bytes.get(at) {
        let closer = closers.last().copied().unwrap_or(b'"');
        match byte {
            b'\n' => return Err(at),
            b'"' if closers.is_empty() => return Ok(at + 1),
            _ if byte == closer => _ = closers.pop(),
            b'\\' if bytes.get(at + 1).is_some_and(|&next| next != b'\n') => {
                at += 1;
                if bytes[at] == b'(' {
                    closers.push(b')');
                }
            }
            b'(' if closer == b')' => closers.push(b')'),
            b'"' => closers.push(b'"'),
            _ => {}
        }
        at += 1;
    }
    Err(bytes.len())
}

/// The end of a short `#"…"#`, as a default argument may be. Elsewhere `#"` starts a member's name.
fn raw_string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let hashes = bytes[..start].rsplit(|&it| it != b'#').next().filter(|it| !it.is_empty())?;
    let line = (start + 1..bytes.len()).take(1000).take_while(|&at| bytes[at] != b'\n');
    let mut quotes = line.filter(|&at| bytes[at] == b'"');
    Some(quotes.find(|&at| bytes[at + 1..].starts_with(hashes))? + 1 + hashes.len())
}

/// The text that the inside of a SIL string stands for.
pub(crate) fn unescaped(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let mut characters = after.chars();
        let escaped = characters.next();
        rest = characters.as_str();
        plain.extend(match escaped {
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('0') => Some('\0'),
            Some('u')
                if let Some((digits, tail)) =
                    rest.strip_prefix('{').and_then(|it| it.split_once('}')) =>
            {
                rest = tail;
                u32::from_str_radix(digits, 16).ok().and_then(char::from_u32)
            }
            other => other,
        });
    }
    plain + rest
}
