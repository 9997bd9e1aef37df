//! Interned strings.

use crate::Db;

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
pub(crate) struct NameId {
    #[returns(deref)]
    text: Box<str>,
}

/// An interned string: the name of a function, type or field, or the text of a literal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Name(pub(crate) NameId);

impl Name {
    /// Interns a string. It lives as long as the database.
    pub fn new(db: &dyn Db, text: &str) -> Self {
        Name(NameId::new(db, text))
    }

    /// The string.
    pub fn as_str(self, db: &dyn Db) -> &str {
        self.0.text(db)
    }

    /// The path `self.member`.
    #[must_use]
    pub(crate) fn join(self, db: &dyn Db, member: &str) -> Self {
        Name::new(db, &[self.as_str(db), ".", member].concat())
    }

    /// What follows the last dot of a path, or all of a plain name.
    pub(crate) fn last_segment(self, db: &dyn Db) -> &str {
        let path = self.as_str(db);
        path.rsplit_once('.').map_or(path, |(_, last)| last)
    }

    /// The plain name in a member reference: the `x` of `#Outer.S.x!getter`.
    pub fn member_name(self, db: &dyn Db) -> &str {
        let text = self.as_str(db);
        let path = &text[..text.bytes().position(|it| it == b'!').unwrap_or(text.len())];
        path[path.bytes().rposition(|it| it == b'.').map_or(0, |dot| dot + 1)..].trim_matches('`')
    }
}

/// Any text as a SIL string.
pub(crate) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|it| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if it.is_control() => it.escape_unicode().to_string(),
        _ => it.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
