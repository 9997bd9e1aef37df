//! Lifetime dependences: what `@lifetime(borrow 0, copy 1)` says in a function type.
//!
//! Invariant: the text in [`Param::attributes`] is all that a type stores, so a type that a host
//! builds is equal to the one that is read from its printed form.

use super::{FunctionType, Param};
use crate::Db;
use crate::ir::{Name, NameId};

/// A parameter that a `~Escapable` value depends on. Its index counts [`FunctionType::params`], so
/// it leaves out indirect results.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum LifetimeSource {
    /// The value may be used while the argument itself lives and is unchanged.
    Borrow(u32),
    /// The value depends on all that the argument depends on.
    Copy(u32),
}

impl LifetimeSource {
    /// The index of the parameter.
    pub fn param(self) -> usize {
        let (LifetimeSource::Borrow(param) | LifetimeSource::Copy(param)) = self;
        param as usize
    }
}

/// What a result, a yield or an `inout` parameter depends on after a call.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Lifetime {
    sources: Box<[LifetimeSource]>,
    needs_address: bool,
    is_understood: bool,
}

impl Lifetime {
    /// The parameters that it names. An immortal value has none.
    pub fn sources(&self) -> &[LifetimeSource] {
        &self.sources
    }

    /// Whether it depends on where some parameter is in memory, whatever the type of that is.
    pub(crate) fn needs_address(&self) -> bool {
        self.needs_address
    }
}

impl Param {
    /// What an `inout` parameter depends on after a call, if its type says.
    pub fn lifetime<'db>(&self, db: &'db dyn Db) -> Option<&'db Lifetime> {
        read_lifetime(db, self.attributes?.0).as_ref()
    }

    /// The same parameter, which depends on these sources after a call, and on no others.
    #[must_use]
    pub fn with_lifetime(self, db: &dyn Db, sources: &[LifetimeSource]) -> Param {
        let spelled = sources.iter().map(|source| match source {
            LifetimeSource::Borrow(param) => format!("borrow {param}"),
            LifetimeSource::Copy(param) => format!("copy {param}"),
        });
        let list = Vec::from_iter(spelled).join(", ");
        let list = if sources.is_empty() { "immortal" } else { &list };
        let old = self.attributes.map_or("", |it| it.as_str(db));
        let (before, after) = split(old).map_or(("", old), |it| (it.before, it.after));
        let own = format!("@lifetime({list})");
        let words = [&own, before.trim(), after.trim()].into_iter().filter(|it| !it.is_empty());
        Param { attributes: Some(Name::new(db, &Vec::from_iter(words).join(" "))), ..self }
    }
}

impl FunctionType {
    /// What the results and yields depend on, if the type says.
    pub fn result_lifetime<'db>(&self, db: &'db dyn Db) -> Option<&'db Lifetime> {
        self.yields.iter().chain(&self.results).next()?.lifetime(db)
    }

    /// The same type, whose results and yields depend on these sources. It must have some already.
    ///
    /// ```
    /// use ossein::ir::{Convention, FunctionType, LifetimeSource, Param, Ty};
    /// # fn example(db: &dyn ossein::Db) {
    /// let buffer = Param::new(Convention::Guaranteed, Ty::nominal(db, "Buffer", &[]));
    /// let view = Param::new(Convention::Owned, Ty::nominal(db, "View", &[]));
    /// let getter = FunctionType::thin(db, vec![buffer], vec![view])
    ///     .with_result_lifetime(db, &[LifetimeSource::Borrow(0)]);
    /// # }
    /// ```
    #[must_use]
    pub fn with_result_lifetime(mut self, db: &dyn Db, sources: &[LifetimeSource]) -> Self {
        if let Some(first) = self.yields.iter_mut().chain(&mut self.results).next() {
            *first = first.with_lifetime(db, sources);
        }
        self
    }

    /// The indices of the parameters that something still borrows after a call.
    pub(crate) fn lent_params(&self, db: &dyn Db) -> impl Iterator<Item = usize> {
        let sources = self.lifetimes(db).flat_map(Lifetime::sources);
        sources.filter(|it| matches!(it, LifetimeSource::Borrow(_))).map(|it| it.param())
    }

    /// Whether the text of each dependence was understood, and names only parameters that it has.
    pub(crate) fn has_valid_lifetimes(&self, db: &dyn Db) -> bool {
        let exists = |source: &LifetimeSource| source.param() < self.params.len();
        self.lifetimes(db).all(|it| it.is_understood && it.sources.iter().all(exists))
    }

    /// All its dependences.
    pub(crate) fn lifetimes<'db>(&self, db: &'db dyn Db) -> impl Iterator<Item = &'db Lifetime> {
        self.components().filter_map(move |it| it.lifetime(db))
    }
}

/// The attributes of a parameter, cut at its dependence.
struct Pieces<'a> {
    before: &'a str,
    /// The kind of all sources, where the name of the attribute tells it, as in Swift 6.0.
    kind: Option<&'static str>,
    list: &'a str,
    after: &'a str,
}

fn split(attributes: &str) -> Option<Pieces<'_>> {
    let spellings = [
        ("@lifetime", None),
        ("@_lifetime", None),
        ("_inherit", Some("copy")),
        ("_scope", Some("borrow")),
    ];
    spellings.into_iter().find_map(|(name, kind)| {
        let (before, rest) = attributes.split_once(name)?;
        let (list, after) = rest.trim_start().strip_prefix('(')?.split_once(')')?;
        Some(Pieces { before, kind, list, after })
    })
}

#[salsa::tracked]
fn read_lifetime(db: &dyn Db, attributes: NameId) -> Option<Lifetime> {
    let Pieces { mut kind, list, .. } = split(Name(attributes).as_str(db))?;
    let (mut sources, mut needs_address, mut is_understood) = (Vec::new(), false, true);
    for word in list.split([',', ' ']).filter(|it| !it.is_empty()) {
        match (word, word.parse(), kind) {
            ("copy", ..) => kind = Some("copy"),
            ("borrow", ..) => kind = Some("borrow"),
            ("address", ..) => needs_address = true,
            ("immortal" | "address_for_deps", ..) => {}
            (_, Ok(param), Some("copy")) => sources.push(LifetimeSource::Copy(param)),
            (_, Ok(param), Some(_)) => sources.push(LifetimeSource::Borrow(param)),
            _ => is_understood = false,
        }
    }
    Some(Lifetime { sources: sources.into(), needs_address, is_understood })
}
