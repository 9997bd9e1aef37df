//! A cursor over tokens and brackets. SIL's tokens depend on their context, so the parsers
//! ask for what they expect and there is no token stream.

use std::borrow::Cow;

use super::error::{Parsed, SyntaxError};
use super::lexical::{ByteSet, comment_end, is_word_byte, string_end};
use crate::Code;

/// A position in a text. It always stands at the start of a token, or at the end.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'t> {
    pub text: &'t str,
    at: usize,
    /// Where the token before it ends.
    previous_end: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str) -> Self {
        Scanner::starting_at(text, 0)
    }

    pub fn starting_at(text: &'t str, offset: usize) -> Self {
        let mut scanner = Scanner { text, at: 0, previous_end: 0 };
        scanner.advance_to(offset);
        scanner
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn previous_end(&self) -> usize {
        self.previous_end
    }

    pub fn rest(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte, or 0 at the end.
    pub fn peek(&self) -> u8 {
        self.rest().first().copied().unwrap_or(0)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// Whether no space stands before the next token.
    pub fn is_attached(&self) -> bool {
        self.at == self.previous_end
    }

    pub fn is_on_new_line(&self) -> bool {
        self.text.as_bytes()[self.previous_end..self.at].contains(&b'\n')
    }

    /// The text from an offset to the end of the last token.
    pub fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.previous_end.max(start)]
    }

    /// Ends a token at `end`, and skips the spaces and comments after it.
    #[inline]
    pub fn advance_to(&mut self, end: usize) {
        static STARTS_A_GAP: ByteSet = ByteSet::of(b" \n\t/");
        let bytes = self.text.as_bytes();
        // Most tokens are followed by another at once, or after one space.
        self.previous_end = end;
        self.at = end + usize::from(bytes.get(end) == Some(&b' '));
        if bytes.get(self.at).is_some_and(|&next| STARTS_A_GAP.contains(next)) {
            self.skip_gap();
        }
    }

    #[inline(never)]
    fn skip_gap(&mut self) {
        let (bytes, mut at) = (self.text.as_bytes(), self.at);
        loop {
            match bytes.get(at) {
                // Swift aligns its comments.
                Some(b' ') if bytes[at..].starts_with(&[b' '; 8]) => at += 8,
                Some(b' ' | b'\n' | b'\t') => at += 1,
                Some(b'/') if let Some(end) = comment_end(bytes, at) => at = end,
                _ => break,
            }
        }
        self.at = at;
    }

    /// Whether a punctuation mark or a whole word comes next.
    #[inline]
    pub fn sees(&self, token: &str) -> bool {
        let (rest, token) = (self.rest(), token.as_bytes());
        let is_word = || token.last().is_some_and(|&last| last != b'$' && is_word_byte(last));
        // Tokens are too short for a call of `memcmp` to pay.
        rest.len() >= token.len()
            && token.iter().zip(rest).all(|(a, b)| a == b)
            && !(is_word() && rest.get(token.len()).is_some_and(|&next| is_word_byte(next)))
    }

    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = self.sees(token);
        if is_there {
            self.advance_to(self.at + token.len());
        }
        is_there
    }

    /// Takes all the tokens, or none.
    pub fn eat_all(&mut self, tokens: &[&str]) -> bool {
        let mut ahead = *self;
        let is_there = tokens.iter().all(|token| ahead.eat(token));
        if is_there {
            *self = ahead;
        }
        is_there
    }

    #[inline]
    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected_token(token)) }
    }

    #[cold]
    fn expected_token(&self, token: &str) -> Box<SyntaxError> {
        self.expected(&format!("`{token}`"))
    }

    /// Takes the bytes that pass a test. It must pass all bytes outside ASCII, or none.
    #[inline]
    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> Option<&'t str> {
        let (start, length) = (self.at, self.rest().iter().take_while(|&&byte| test(byte)).count());
        (length > 0).then(|| {
            self.advance_to(start + length);
            &self.text[start..start + length]
        })
    }

    /// Takes a word. One in backticks keeps them.
    #[inline]
    pub fn word(&mut self) -> Option<&'t str> {
        if self.peek() == b'`' { self.word_in_backticks() } else { self.take_while(is_word_byte) }
    }

    #[cold]
    fn word_in_backticks(&mut self) -> Option<&'t str> {
        let (start, rest) = (self.at, self.rest());
        let length =
            memchr::memchr2(b'`', b'\n', &rest[1..]).filter(|&end| rest[end + 1] == b'`')?;
        self.advance_to(start + length + 2);
        Some(self.since(start))
    }

    /// Takes `%name`, and returns it with its `%`.
    #[inline]
    pub fn value_name(&mut self) -> Option<&'t str> {
        let (start, name) = (self.at, self.rest().strip_prefix(b"%")?);
        let length = name.iter().take_while(|&&byte| is_word_byte(byte)).count();
        if length > 0 {
            self.advance_to(start + 1 + length);
        } else {
            let mut quoted = Scanner { at: start + 1, ..*self };
            name.starts_with(b"`").then(|| quoted.word_in_backticks())??;
            *self = quoted;
        }
        Some(self.since(start))
    }

    pub fn expect_word(&mut self, what: &str) -> Parsed<&'t str> {
        self.word().ok_or_else(|| self.expected(what))
    }

    pub fn number(&mut self) -> Parsed<u32> {
        let mut ahead = *self;
        let number = ahead.word().and_then(|word| word.parse().ok());
        let number = number.ok_or_else(|| self.expected("a number below 2^32"))?;
        *self = ahead;
        Ok(number)
    }

    /// Takes a string, and returns it with its quotes.
    pub fn string(&mut self) -> Parsed<&'t str> {
        let start = self.at;
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let end = string_end(self.text.as_bytes(), start)
            .map_err(|_| self.error("this string is not closed"))?;
        self.advance_to(end);
        Ok(self.since(start))
    }

    /// Takes `@name`, and returns the name.
    pub fn symbol(&mut self) -> Parsed<&'t str> {
        self.expect("@")?;
        if self.peek() == b'"' {
            return self.string();
        }
        self.take_while(|byte| is_word_byte(byte) || byte == b'.')
            .ok_or_else(|| self.expected("a name after `@`"))
    }

    /// Takes a word, a string, `->` or one other character.
    pub fn skip_token(&mut self) {
        if self.peek() == b'"' {
            let (Ok(end) | Err(end)) = string_end(self.text.as_bytes(), self.at);
            self.advance_to(end);
        } else if !self.eat("->") && self.word().is_none() && !self.is_at_end() {
            self.advance_to(self.at + 1);
        }
    }

    /// Takes the bracket that comes next and all up to its partner.
    pub fn bracketed(&mut self) -> Parsed<&'t str> {
        let (opening, open) = (*self, self.peek());
        let close = match open {
            b'(' => b')',
            b'[' => b']',
            b'{' => b'}',
            b'<' => b'>',
            _ => return Err(self.expected("a bracket")),
        };
        let mut depth = 0_usize;
        while !self.is_at_end() {
            depth = depth + usize::from(self.peek() == open) - usize::from(self.peek() == close);
            self.skip_token();
            if depth == 0 {
                return Ok(self.since(opening.at));
            }
        }
        Err(opening.error(format!("this `{}` is not closed", char::from(open))))
    }

    /// Takes tokens and whole brackets until `is_end` holds, or a bracket closes that was open.
    pub fn balanced_until(&mut self, is_end: impl Fn(&Self) -> bool) -> Parsed<&'t str> {
        let start = self.at;
        while !self.is_at_end()
            && !matches!(self.peek(), b')' | b']' | b'}' | b'>')
            && !is_end(self)
        {
            match self.peek() {
                b'(' | b'[' | b'{' | b'<' => _ = self.bracketed()?,
                _ => self.skip_token(),
            }
        }
        Ok(self.since(start))
    }

    /// As [`balanced_until`](Self::balanced_until), for Swift code: there `<` and `>` may be
    /// operators, and only a `<` that a name touches on both sides opens generic arguments.
    pub fn expression_until(&mut self, is_end: impl Fn(&Self) -> bool) -> Parsed<&'t str> {
        let (start, mut angles) = (self.at, 0_usize);
        while !self.is_at_end() && !matches!(self.peek(), b')' | b']' | b'}') {
            if (angles == 0 || self.is_on_new_line()) && is_end(self) {
                break;
            }
            let opens =
                self.is_attached() && self.rest().get(1).is_some_and(u8::is_ascii_uppercase);
            match self.peek() {
                b'<' if opens => angles += 1,
                b'>' => angles = angles.saturating_sub(1),
                _ => {}
            }
            self.skip_part()?;
        }
        Ok(self.since(start))
    }

    /// Takes a token or a bracket. `<` counts as a token.
    pub fn skip_part(&mut self) -> Parsed<()> {
        match self.peek() {
            b'(' | b'[' | b'{' => _ = self.bracketed()?,
            _ => self.skip_token(),
        }
        Ok(())
    }

    /// The text that was just taken, [on one line](on_one_line), to be kept without being parsed.
    /// Its quotes must be closed, or they would take in what is printed after them.
    pub fn verbatim(&self, taken: &'t str) -> Parsed<Cow<'t, str>> {
        if memchr::memchr2(b'"', b'`', taken.as_bytes()).is_some() {
            let mut again = Scanner::starting_at(self.text, self.previous_end - taken.len());
            while again.at < self.previous_end {
                match again.peek() {
                    b'"' => _ = again.string()?,
                    b'`' => {
                        _ = again
                            .word()
                            .ok_or_else(|| again.error("this backtick is not closed"))?
                    }
                    _ => again.skip_token(),
                }
            }
        }
        Ok(on_one_line(taken))
    }

    pub fn error(&self, message: impl Into<String>) -> Box<SyntaxError> {
        SyntaxError::new(Code::Syntax, self.at, message)
    }

    /// The error for what is missing. At the end of a line it points there, and not at the next.
    #[cold]
    pub fn expected(&self, what: &str) -> Box<SyntaxError> {
        if self.is_at_end() || self.is_on_new_line() {
            let message = format!("expected {what}, found the end of the line");
            return SyntaxError::new(Code::Syntax, self.previous_end, message);
        }
        self.unexpected(what)
    }

    /// The error for the next token, on whichever line it is.
    #[cold]
    pub fn unexpected(&self, what: &str) -> Box<SyntaxError> {
        let mut ahead = *self;
        ahead.skip_token();
        let found: String =
            ahead.since(self.at).chars().take(40).flat_map(char::escape_debug).collect();
        self.error(format!("expected {what}, found `{}`", found.replace("\\\"", "\"")))
    }
}

/// A text that spans lines, on one line and without its comments.
pub(super) fn on_one_line(text: &str) -> Cow<'_, str> {
    if !text.contains('\n') {
        return Cow::Borrowed(text);
    }
    let (mut scanner, mut line) = (Scanner::new(text), String::new());
    while !scanner.is_at_end() {
        let start = scanner.offset();
        line.push_str(if scanner.is_attached() { "" } else { " " });
        scanner.skip_token();
        line.push_str(scanner.since(start));
    }
    Cow::Owned(line)
}
