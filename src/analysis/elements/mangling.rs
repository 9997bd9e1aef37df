//! The identifiers in a mangled Swift symbol, which alone name a global or an accessor's property.
//!
//! An identifier is a length and that many bytes. After a `0`, letters stand for words of earlier
//! identifiers, and an upper-case one is the last of those. See Swift's `docs/ABI/Mangling.rst`.

/// The identifiers of a symbol, in order. Those after its first type may be garbled.
pub(super) fn identifiers(symbol: &str) -> Vec<String> {
    let mut reader = Reader { rest: symbol.strip_prefix("$s").unwrap_or(""), words: Vec::new() };
    std::iter::from_fn(|| reader.identifier()).collect()
}

struct Reader<'a> {
    rest: &'a str,
    words: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, test: impl Fn(&u8) -> bool) -> Option<u8> {
        let first = self.rest.bytes().next().filter(test)?;
        self.rest = &self.rest[1..];
        Some(first)
    }

    fn identifier(&mut self) -> Option<String> {
        self.rest = self.rest.trim_start_matches(|it: char| !it.is_ascii_digit());
        let mut has_words = self.eat(|&it| it == b'0').is_some();
        let mut text = String::new();
        loop {
            while has_words && let Some(letter) = self.eat(u8::is_ascii_alphabetic) {
                text.push_str(self.words.get(usize::from(letter.to_ascii_lowercase() - b'a'))?);
                has_words = letter.is_ascii_lowercase();
            }
            if self.eat(|&it| it == b'0').is_some() {
                return Some(text);
            }
            text.push_str(self.literal()?);
            if !has_words {
                return Some(text);
            }
        }
    }

    fn literal(&mut self) -> Option<&'a str> {
        let (digits, rest) = self.rest.split_at(self.rest.find(|it: char| !it.is_ascii_digit())?);
        let (literal, rest) = rest.split_at_checked(digits.parse().ok()?)?;
        self.rest = rest;
        for part in literal.split('_') {
            let mut part = part.trim_start_matches(|it: char| it.is_ascii_digit());
            while !part.is_empty() {
                let starts_word =
                    |pair: &[u8]| !pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase();
                let (word, tail) = part.split_at(
                    part.as_bytes()
                        .windows(2)
                        .position(starts_word)
                        .map_or(part.len(), |at| at + 1),
                );
                self.words.extend((word.len() > 1).then_some(word));
                part = tail;
            }
        }
        Some(literal)
    }
}

#[cfg(test)]
mod tests {
    use super::identifiers;

    #[test]
    fn words_of_earlier_identifiers_are_filled_in() {
        assert_eq!(identifiers("$s4main0A5CountSivp"), ["main", "mainCount"]);
        assert_eq!(
            identifiers("$s4main8UserNameV05firstC0SSvi"),
            ["main", "UserName", "firstName"]
        );
        assert_eq!(identifiers("plain"), [""; 0]);
    }
}
