//! A pass with its name, and the list of those that come with the library.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::ir::Function;
use crate::transform::{self, Outcome};
use crate::{Db, Rules, check};

/// A tracked function from one version to the next.
pub type PassFn = for<'db> fn(&'db dyn Db, Function<'db>) -> &'db Outcome<'db>;

/// The same for a pass that [`Rules`] bear on.
type RuledFn = for<'db> fn(&'db dyn Db, Function<'db>, Rules) -> &'db Outcome<'db>;

/// A pass with its name.
#[derive(Clone, Copy)]
pub struct Pass {
    name: &'static str,
    run: PassFn,
    run_under: Option<RuledFn>,
    /// A quick test that a check begins with. A pipeline makes it first, since a memo for a function
    /// that the check leaves alone costs more than the test.
    pub(super) has_work: fn(&dyn Db, Function<'_>) -> bool,
    pub(super) is_built_in: bool,
    is_check: bool,
    version: Option<&'static str>,
}

/// The passes that come with the library.
impl Pass {
    /// [`box_to_stack`](transform::box_to_stack).
    pub const BOX_TO_STACK: Pass = Pass::built_in("box-to-stack", transform::box_to_stack);
    /// [`definite_init`](transform::definite_init).
    pub const DEFINITE_INIT: Pass = Pass::built_in("definite-init", transform::definite_init);
    /// [`lower_addresses`](transform::lower_addresses).
    pub const ADDRESS_LOWERING: Pass =
        Pass::built_in("address-lowering", transform::lower_addresses);
    /// [`borrow_to_destructure`](transform::borrow_to_destructure), which [`Pass::MOVE_ONLY`] includes.
    pub const BORROW_TO_DESTRUCTURE: Pass =
        Pass::built_in("borrow-to-destructure", transform::borrow_to_destructure);
    /// [`move_only`](transform::move_only).
    pub const MOVE_ONLY: Pass = Pass {
        run_under: Some(transform::move_only_under),
        ..Pass::built_in("move-only", transform::move_only)
    };
    /// [`hoist_destroys`](transform::hoist_destroys).
    pub const DESTROY_HOISTING: Pass =
        Pass::built_in("destroy-hoisting", transform::hoist_destroys);

    /// [`check_escaping_captures`](check::check_escaping_captures).
    pub const ESCAPING_CAPTURES: Pass =
        Pass::built_in("escaping-captures", check::check_escaping_captures)
            .only_if(check::escaping_captures::has_work)
            .as_check();
    /// [`check_missing_returns`](check::check_missing_returns).
    pub const MISSING_RETURN: Pass = Pass::built_in("missing-return", check::check_missing_returns)
        .only_if(check::missing_return::has_work)
        .as_check();
    /// [`check_lifetime_dependence`](check::check_lifetime_dependence).
    pub const LIFETIME_DEPENDENCE: Pass =
        Pass::built_in("lifetime-dependence", check::check_lifetime_dependence).as_check();
    /// [`check_exclusivity`](check::check_exclusivity).
    pub const EXCLUSIVITY: Pass = Pass::built_in("exclusivity", check::check_exclusivity)
        .only_if(check::exclusivity::has_work)
        .as_check();
    /// [`remove_copies`](transform::remove_copies), which the default pipeline leaves out.
    pub const REMOVE_COPIES: Pass = Pass::built_in("remove-copies", transform::remove_copies);
    /// [`lower_ownership`](transform::lower_ownership), which the default pipeline leaves out.
    pub const LOWER_OWNERSHIP: Pass = Pass::built_in("lower-ownership", transform::lower_ownership);
    /// [`check_let_mutations`](check::check_let_mutations).
    pub const LET_MUTATION: Pass = Pass::built_in("let-mutation", check::check_let_mutations)
        .only_if(check::let_mutation::has_work)
        .as_check();

    /// [`promote_slots`](transform::promote_slots), for a function without ownership.
    pub const PROMOTE_SLOTS: Pass = Pass::built_in("promote-slots", transform::promote_slots);
    /// [`simplify`](transform::simplify), for a function without ownership.
    pub const SIMPLIFY: Pass = Pass::built_in("simplify", transform::simplify);

    /// All of them.
    pub const BUILT_IN: &[Pass] = &[
        Pass::BOX_TO_STACK,
        Pass::DEFINITE_INIT,
        Pass::ADDRESS_LOWERING,
        Pass::BORROW_TO_DESTRUCTURE,
        Pass::MOVE_ONLY,
        Pass::DESTROY_HOISTING,
        Pass::ESCAPING_CAPTURES,
        Pass::MISSING_RETURN,
        Pass::LIFETIME_DEPENDENCE,
        Pass::EXCLUSIVITY,
        Pass::REMOVE_COPIES,
        Pass::LOWER_OWNERSHIP,
        Pass::LET_MUTATION,
        Pass::PROMOTE_SLOTS,
        Pass::SIMPLIFY,
    ];

    const fn built_in(name: &'static str, run: PassFn) -> Self {
        Pass { is_built_in: true, ..Pass::new(name, run) }
    }

    const fn only_if(self, has_work: fn(&dyn Db, Function<'_>) -> bool) -> Self {
        Pass { has_work, ..self }
    }

    /// The one with this name.
    pub fn named(name: &str) -> Option<Pass> {
        Pass::BUILT_IN.iter().copied().find(|pass| pass.name == name)
    }
}

impl Pass {
    /// A host's own pass. It may read anything that salsa tracks.
    pub const fn new(name: &'static str, run: PassFn) -> Self {
        Pass {
            name,
            run,
            run_under: None,
            has_work: |_, _| true,
            is_built_in: false,
            is_check: false,
            version: None,
        }
    }

    /// The same pass as a check: after its errors, a pipeline goes on with the version that it
    /// returns. It judges the functions of the input, and only rewrites the copies of closures.
    #[must_use]
    pub const fn as_check(self) -> Self {
        Pass { is_check: true, ..self }
    }

    /// The same pass, with a version under which a [`Cache`](crate::Cache) may keep its results. A
    /// pipeline with a host's pass that has none is never cached.
    ///
    /// Change the version whenever the pass does. It must depend on nothing but its function, the
    /// functions and globals which that names, and what it asks of [`lookup`](crate::lookup), a
    /// [`TypeEnv`](crate::ir::TypeEnv) or an analysis.
    #[must_use]
    pub const fn with_version(self, version: &'static str) -> Self {
        Pass { version: Some(version), ..self }
    }

    /// What tells it from every other pass in this build of the library.
    pub(super) fn identity(self) -> Option<(&'static str, Option<&'static str>, bool)> {
        (self.is_built_in || self.version.is_some()).then_some((
            self.name,
            self.version,
            self.is_check,
        ))
    }

    /// Whether it is a [check](Self::as_check).
    pub fn is_check(self) -> bool {
        self.is_check
    }

    /// The same pass. A [`Driver`](crate::Driver) cannot check what a pass promises to read, so it
    /// asks salsa.
    #[must_use]
    #[deprecated = "it has no effect: salsa tracks what a pass reads"]
    pub const fn reading_only_callees(self) -> Self {
        self
    }

    /// Its name, such as `definite-init`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Runs it on one version.
    pub fn run<'db>(self, db: &'db dyn Db, function: Function<'db>) -> &'db Outcome<'db> {
        self.run_under(db, function, Rules::default())
    }

    pub(super) fn run_under<'db>(
        self,
        db: &'db dyn Db,
        function: Function<'db>,
        rules: Rules,
    ) -> &'db Outcome<'db> {
        let _span = tracing::debug_span!("pass", name = self.name).entered();
        match self.run_under {
            Some(run_under) if rules != Rules::default() => run_under(db, function, rules),
            _ => (self.run)(db, function),
        }
    }
}

/// Two passes are equal only if they run the same code. Rust may give one function two addresses, so
/// the converse holds only for the copies of one `Pass`, and for those of the library.
impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        let outline = |it: &Pass| (it.name, it.is_built_in, it.is_check, it.version);
        outline(self) == outline(other)
            && (self.is_built_in || std::ptr::fn_addr_eq(self.run, other.run))
    }
}

impl Eq for Pass {}

impl Hash for Pass {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
