//! The identifiers in a mangled Swift symbol. They say what SIL's types leave out: the name of a
//! global, and the module or function that a type is declared in.
//!
//! An identifier is a length and that many bytes. After a `0`, letters stand for words of earlier
//! identifiers, and an upper-case one is the last of those. After `00` it is in Punycode. All else
//! is operators, which follow their operands. See Swift's `docs/ABI/Mangling.rst`.

use std::borrow::Cow;

use smallvec::SmallVec;

/// A part of a symbol.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) enum Token<'a> {
    Identifier(Cow<'a, str>),
    /// `AB`: repeats of earlier identifiers or types, by what follows the `A`.
    Substitution(&'a str),
    /// `Si`: a type of the standard library, by the letters after the `S`. `So` is C's module.
    Standard(&'a str),
    /// `L0_`: the name before it is local to a function.
    Local,
    /// `Qz` and its like: an associated or opaque type.
    Dependent,
    /// Any other letter.
    Operator(u8),
}

impl Token<'_> {
    /// Whether it makes a struct, an enum or a class of the name before it.
    pub fn is_nominal_kind(&self) -> bool {
        matches!(self, Token::Operator(b'V' | b'O' | b'C'))
    }
}

/// The letter of the kind with which a symbol spells a type of this name: `V`, `O` or `C`.
pub(crate) fn kind_of_type(symbol: &str, name: &str) -> Option<u8> {
    let mut is_named = false;
    tokens(symbol).find_map(|(token, _)| {
        let follows_name = is_named && token.is_nominal_kind();
        is_named = matches!(&token, Token::Identifier(it) if it == name);
        if let (true, Token::Operator(kind)) = (follows_name, token) { Some(kind) } else { None }
    })
}

/// The tokens of a symbol, each with the offset of its end. One that Swift has not mangled has none.
pub(crate) fn tokens(symbol: &str) -> impl Iterator<Item = (Token<'_>, usize)> {
    let rest = symbol.strip_prefix("$s").filter(|it| it.is_ascii()).unwrap_or("");
    let mut reader = Reader { rest, literals: Vec::new(), words: Vec::new() };
    std::iter::from_fn(move || Some((reader.token()?, symbol.len() - reader.rest.len())))
}

/// The identifiers that a symbol spells out, in order.
pub(crate) fn identifiers(symbol: &str) -> impl Iterator<Item = Cow<'_, str>> {
    tokens(symbol).filter_map(|(token, _)| match token {
        Token::Identifier(text) => Some(text),
        _ => None,
    })
}

/// In a mangled symbol, a global's name is the first after the module's that is not a type's.
pub(crate) fn global_name(symbol: &str) -> String {
    let tokens = Vec::from_iter(tokens(symbol).map(|(token, _)| token));
    let name = tokens.windows(2).skip(1).find_map(|pair| match &pair[0] {
        Token::Identifier(name) if !pair[1].is_nominal_kind() => Some(name.as_ref()),
        _ => None,
    });
    // A private name is followed by its file's discriminator, so it is found all the same.
    name.unwrap_or(symbol).to_owned()
}

/// The identifiers and types of a symbol so far, which a [`Token::Substitution`] repeats by number.
///
/// It counts them without a parse, so a rare operator may shift the numbers of those after it.
#[derive(Default)]
pub(crate) struct Substitutions<'a> {
    /// `None` stands for a type.
    entries: SmallVec<[Option<Cow<'a, str>>; 16]>,
    /// The last token, if it is an operator.
    operator: Option<u8>,
}

impl<'a> Substitutions<'a> {
    pub fn note(&mut self, token: &Token<'a>) {
        let previous = self.operator.take();
        match *token {
            Token::Identifier(ref text) => self.entries.push(Some(text.clone())),
            Token::Standard("g") | Token::Dependent => self.entries.push(None),
            Token::Operator(letter) => {
                let makes_type = match previous {
                    // A requirement on an associated type.
                    Some(b'R') => b"cCjJmMpPtT".contains(&letter),
                    // The second letter of an operator.
                    Some(b'M' | b'T' | b'W' | b'X' | b'Y') => false,
                    Some(_) => letter == b'G',
                    None => b"aCGOPV".contains(&letter),
                };
                if makes_type {
                    self.entries.push(None);
                }
                self.operator = Some(letter);
            }
            _ => {}
        }
    }

    /// What each part of a substitution repeats, if that is an identifier.
    pub fn identifiers(&self, letters: &str) -> impl Iterator<Item = Option<Cow<'a, str>>> {
        let parts = letters.split_inclusive(|it: char| !it.is_ascii_digit());
        let index = |part: &str| match part.strip_suffix('_') {
            Some("") => Some(26),
            Some(number) => number.parse::<usize>().ok()?.checked_add(27),
            None => part.bytes().last()?.to_ascii_lowercase().checked_sub(b'a').map(usize::from),
        };
        parts.map(move |part| self.entries.get(index(part)?)?.clone())
    }
}

/// The struct, enum or class that a [`Token::Standard`] stands for.
pub(crate) fn standard_type(letters: &str) -> Option<&'static str> {
    Some(match letters {
        "a" => "Array",
        "b" => "Bool",
        "D" => "Dictionary",
        "d" => "Double",
        "f" => "Float",
        "h" => "Set",
        "i" => "Int",
        "J" => "Character",
        "N" => "ClosedRange",
        "n" => "Range",
        "O" => "ObjectIdentifier",
        "g" | "q" => "Optional",
        "S" => "String",
        "s" => "Substring",
        "u" => "UInt",
        "cC" => "CheckedContinuation",
        "cE" => "CancellationError",
        "cG" => "TaskGroup",
        "cg" => "ThrowingTaskGroup",
        "cP" => "TaskPriority",
        "cS" => "AsyncStream",
        "cs" => "AsyncThrowingStream",
        "cT" => "Task",
        _ => return None,
    })
}

/// A letter can name only so many words.
const WORDS: usize = 26;

struct Reader<'a> {
    rest: &'a str,
    /// The pieces of identifiers that have not been cut into words, since few symbols need those.
    literals: Vec<&'a str>,
    words: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, test: impl Fn(&u8) -> bool) -> Option<u8> {
        let first = self.rest.bytes().next().filter(test)?;
        self.rest = &self.rest[1..];
        Some(first)
    }

    fn digits(&mut self) -> &'a str {
        let (digits, rest) =
            self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        digits
    }

    /// Takes `_` or `12_`, if that comes next.
    fn index(&mut self) -> bool {
        let after = self.rest.trim_start_matches(|it: char| it.is_ascii_digit()).strip_prefix('_');
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn token(&mut self) -> Option<Token<'a>> {
        let Some(letter) = self.eat(|it| !it.is_ascii_digit()) else {
            return self.identifier().map(Token::Identifier);
        };
        Some(match letter {
            b'A' => {
                // Each lower-case letter is one more substitution, and a number repeats one.
                let start = self.rest;
                loop {
                    self.digits();
                    if !self.eat(|_| true)?.is_ascii_lowercase() {
                        break Token::Substitution(&start[..start.len() - self.rest.len()]);
                    }
                }
            }
            b'S' => {
                self.digits();
                let length = if self.rest.starts_with('c') { 2 } else { 1 };
                let (letters, rest) = self.rest.split_at_checked(length)?;
                self.rest = rest;
                Token::Standard(letters)
            }
            b'L' if self.index() => Token::Local,
            // The second letter of these is no operator of its own, and a number after it no length.
            b'B' | b'f' | b'Q' | b'q' => {
                let second = self.eat(u8::is_ascii_alphabetic);
                if second.is_none_or(|it| b"AUudfiy".contains(&it)) {
                    self.index();
                }
                let is_dependent =
                    letter == b'Q' && second.is_some_and(|it| b"aoxXyYzZ".contains(&it));
                if is_dependent { Token::Dependent } else { Token::Operator(letter) }
            }
            _ => Token::Operator(letter),
        })
    }

    fn identifier(&mut self) -> Option<Cow<'a, str>> {
        if let Some(rest) = self.rest.strip_prefix("00") {
            self.rest = rest;
            let length = self.digits().parse().ok()?;
            self.eat(|&it| it == b'_');
            let (encoded, rest) = self.rest.split_at_checked(length)?;
            self.rest = rest;
            // A raw identifier is mangled with its backticks, and with a no-break space for each space.
            return Some(punycode(encoded)?.trim_matches('`').replace('\u{a0}', " ").into());
        }
        if self.eat(|&it| it == b'0').is_none() {
            return self.literal().map(Cow::Borrowed);
        }
        let (mut text, mut has_words) = (String::new(), true);
        loop {
            while has_words && let Some(letter) = self.eat(u8::is_ascii_alphabetic) {
                text.push_str(self.word(usize::from(letter.to_ascii_lowercase() - b'a'))?);
                has_words = letter.is_ascii_lowercase();
            }
            if self.eat(|&it| it == b'0').is_some() {
                return Some(text.into());
            }
            text.push_str(self.literal()?);
            if !has_words {
                return Some(text.into());
            }
        }
    }

    fn literal(&mut self) -> Option<&'a str> {
        let length = self.digits().parse().ok()?;
        let (literal, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        self.literals.push(literal);
        Some(literal)
    }

    /// A word ends at a `_`, and where an upper-case letter follows another kind of character.
    fn word(&mut self, index: usize) -> Option<&'a str> {
        let starts_word =
            |pair: &[u8]| !pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase();
        for part in self.literals.drain(..).flat_map(|literal| literal.split('_')) {
            let mut part = part.trim_start_matches(|it: char| it.is_ascii_digit());
            while !part.is_empty() && self.words.len() < WORDS {
                let end = part.as_bytes().windows(2).position(starts_word);
                let (word, tail) = part.split_at(end.map_or(part.len(), |at| at + 1));
                if word.len() > 1 {
                    self.words.push(word);
                }
                part = tail;
            }
        }
        self.words.get(index).copied()
    }
}

/// Decodes Swift's variant of RFC 3492, which no crate reads: its delimiter is `_`, its digits end
/// in `A` to `J`, and it writes ASCII punctuation as surrogates.
fn punycode(encoded: &str) -> Option<String> {
    const BASE: u32 = 36;
    let (plain, deltas) = encoded.rsplit_once('_').unwrap_or(("", encoded));
    let mut decoded: Vec<char> = plain.chars().collect();
    let (mut code, mut position, mut bias) = (128_u32, 0_u32, 72_u32);
    let mut digits = deltas.bytes().peekable();
    while digits.peek().is_some() {
        let (start, mut weight) = (position, 1_u32);
        for level in (BASE..).step_by(BASE as usize) {
            let digit = u32::from(match digits.next()? {
                letter @ b'a'..=b'z' => letter - b'a',
                letter @ b'A'..=b'J' => letter - b'A' + 26,
                _ => return None,
            });
            position = position.checked_add(digit.checked_mul(weight)?)?;
            let threshold = level.saturating_sub(bias).clamp(1, 26);
            if digit < threshold {
                break;
            }
            weight = weight.checked_mul(BASE - threshold)?;
        }
        let length = decoded.len() as u32 + 1;
        let mut delta = (position - start) / if start == 0 { 700 } else { 2 };
        (delta, bias) = (delta + delta / length, 0);
        while delta > 455 {
            (delta, bias) = (delta / 35, bias + BASE);
        }
        bias += BASE * delta / (delta + 38);
        (code, position) = (code.checked_add(position / length)?, position % length);
        let scalar = if (0xD800..0xD880).contains(&code) { code - 0xD800 } else { code };
        decoded.insert(position as usize, char::from_u32(scalar)?);
        position += 1;
    }
    Some(decoded.into_iter().collect())
}

#[cfg(test)]
mod tests {
    fn identifiers(symbol: &str) -> String {
        super::identifiers(symbol).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn words_of_earlier_identifiers_are_filled_in() {
        assert_eq!(identifiers("$s4main0A5CountSivp"), "main|mainCount");
        assert_eq!(identifiers("$s4main8UserNameV05firstC0SSvi"), "main|UserName|firstName");
        assert_eq!(identifiers("plain"), "");
    }

    #[test]
    fn numbers_of_operators_are_no_lengths() {
        assert_eq!(identifiers("$s4main1fyS2i_A2BtFfU0_3BoxL0_V4sizeBi64_vg"), "main|f|Box|size");
    }

    #[test]
    fn punycode_is_decoded() {
        assert_eq!(identifiers("$s4main009gre_GkaIiSivp"), "main|größe");
        assert_eq!(
            identifiers("$s4main4FormV0021firstname_kjaAGGIBdkaSSvg"),
            "main|Form|first name"
        );
    }
}
