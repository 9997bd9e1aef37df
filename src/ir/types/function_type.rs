//! Function types: SIL's, with calling conventions, and Swift's formal ones.

use serde::{Deserialize, Serialize};

use super::{Generics, SilType, Ty};
use crate::Db;
use crate::ir::{Name, Ownership};

/// How a parameter, result, yield or error is passed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Convention {
    /// Directly, with no ownership: the usual way for trivial values.
    Unowned,
    /// Directly; the receiver consumes it.
    Owned,
    /// Directly; the sender keeps it alive.
    Guaranteed,
    /// In memory that the receiver leaves uninitialized.
    In,
    /// In memory that the receiver only reads.
    InGuaranteed,
    /// In memory that the receiver may change and the sender destroys.
    InCxx,
    /// In memory that the receiver may change, with exclusive access.
    Inout,
    /// In memory that the receiver may change, as a closure's capture does.
    InoutAliasable,
    /// A result, in memory that the callee initializes.
    Out,
    /// A result that is an address, borrowed from a parameter.
    GuaranteedAddress,
    /// An Objective-C result in the autorelease pool.
    Autoreleased,
    /// A result that points into `self`.
    UnownedInnerPointer,
    /// A pack whose elements the receiver consumes.
    PackOwned,
    /// A pack whose elements the receiver only reads.
    PackGuaranteed,
    /// A pack whose elements the receiver may change.
    PackInout,
    /// A pack whose elements the callee initializes.
    PackOut,
}

impl Convention {
    pub(crate) const SPELLINGS: [(Convention, &'static str); 16] = [
        (Convention::Owned, "owned"),
        (Convention::Guaranteed, "guaranteed"),
        (Convention::In, "in"),
        (Convention::In, "in_constant"),
        (Convention::InGuaranteed, "in_guaranteed"),
        (Convention::InCxx, "in_cxx"),
        (Convention::Inout, "inout"),
        (Convention::InoutAliasable, "inout_aliasable"),
        (Convention::Out, "out"),
        (Convention::GuaranteedAddress, "guaranteed_address"),
        (Convention::Autoreleased, "autoreleased"),
        (Convention::UnownedInnerPointer, "unowned_inner_pointer"),
        (Convention::PackOwned, "pack_owned"),
        (Convention::PackGuaranteed, "pack_guaranteed"),
        (Convention::PackInout, "pack_inout"),
        (Convention::PackOut, "pack_out"),
    ];

    /// Whether the value is passed in memory once addresses are lowered.
    pub fn is_indirect(self) -> bool {
        use Convention::*;
        !matches!(self, Unowned | Owned | Guaranteed | Autoreleased | UnownedInnerPointer)
    }

    /// Whether the operand is an address. With opaque values, `@in`, `@in_guaranteed` and `@out`
    /// pass objects.
    pub fn is_address(self, opaque_values: bool) -> bool {
        use Convention::*;
        self.is_indirect() && !(opaque_values && matches!(self, In | InGuaranteed | InCxx | Out))
    }

    /// Whether the receiver may change the value in place.
    pub fn is_inout(self) -> bool {
        matches!(self, Convention::Inout | Convention::InoutAliasable | Convention::PackInout)
    }

    /// The ownership that the receiver has of a non-trivial object passed this way.
    pub fn ownership(self) -> Ownership {
        use Convention::*;
        match self {
            Owned | In | InCxx | Out | Autoreleased => Ownership::Owned,
            Guaranteed | InGuaranteed => Ownership::Guaranteed,
            Unowned | UnownedInnerPointer => Ownership::Unowned,
            _ => Ownership::None,
        }
    }
}

/// A parameter, result, yield or error of a [`FunctionType`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Param {
    /// How it is passed.
    pub convention: Convention,
    /// Its type.
    pub ty: Ty,
    /// Its other attributes, as text: `@sil_isolated`. [`Param::lifetime`] reads a dependence there.
    pub attributes: Option<Name>,
}

impl Param {
    /// A parameter or result without further attributes.
    pub fn new(convention: Convention, ty: Ty) -> Self {
        Param { convention, ty, attributes: None }
    }

    /// The type of the operand or block parameter that it is passed in.
    pub fn sil_type(self, opaque_values: bool) -> SilType {
        SilType { ty: self.ty, is_address: self.convention.is_address(opaque_values) }
    }
}

/// What a call does to the context of a closure.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CalleeConvention {
    /// Nothing; a function without a context has this convention.
    #[default]
    Unowned,
    /// It borrows the context.
    Guaranteed,
    /// It consumes the context.
    Owned,
}

/// The kinds of coroutine.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Coroutine {
    /// `@yield_once`.
    YieldOnce,
    /// `@yield_once_2`, whose frame the callee allocates.
    YieldOnce2,
    /// `@yield_many`.
    YieldMany,
}

impl Coroutine {
    pub(crate) const SPELLINGS: [(Coroutine, &'static str); 3] = [
        (Coroutine::YieldOnce, "yield_once"),
        (Coroutine::YieldOnce2, "yield_once_2"),
        (Coroutine::YieldMany, "yield_many"),
    ];
}

/// A function type with SIL's conventions.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionType {
    /// The text inside `@convention(…)`. A closure has none.
    pub representation: Option<Name>,
    /// What a call does to the context.
    pub callee: CalleeConvention,
    /// The kind of coroutine, if it is one.
    pub coroutine: Option<Coroutine>,
    /// `@noescape`.
    pub is_noescape: bool,
    /// `@Sendable`.
    pub is_sendable: bool,
    /// `@async`.
    pub is_async: bool,
    /// Attributes that no pass reads, as text: `@isolated(any)`.
    pub attributes: Vec<Name>,
    /// The parameters that a call gives arguments for.
    pub generics: Option<Generics>,
    /// `@substituted <…> … for <…>`: the parameters that the components are written in, with
    /// their arguments.
    pub pattern: Option<(Generics, Box<[Ty]>)>,
    /// The parameters.
    pub params: Vec<Param>,
    /// What a coroutine yields.
    pub yields: Vec<Param>,
    /// The results, direct and indirect.
    pub results: Vec<Param>,
    /// The error. [`Convention::Out`] is `@error_indirect`, [`Convention::Owned`] is `@error`,
    /// and [`Convention::Unowned`] is `@error_unowned`.
    pub error: Option<Param>,
}

impl FunctionType {
    /// `@convention(thin) (params) -> (results)`.
    pub fn thin(db: &dyn Db, params: Vec<Param>, results: Vec<Param>) -> Self {
        let representation = Some(Name::new(db, "thin"));
        FunctionType { representation, params, results, ..FunctionType::default() }
    }

    /// Interns the type.
    pub fn intern(self, db: &dyn Db) -> Ty {
        Ty::new(db, super::TyKind::Function(Box::new(self)))
    }

    /// Whether a value of this type holds a reference, as closures and blocks do.
    pub fn has_context(&self, db: &dyn Db) -> bool {
        self.representation.is_none_or(|text| text.as_str(db).starts_with("block"))
    }

    /// The parameters, yields, results and error.
    pub fn components(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().chain(&self.yields).chain(&self.results).chain(&self.error)
    }

    pub(crate) fn components_mut(&mut self) -> impl Iterator<Item = &mut Param> {
        let outputs = self.yields.iter_mut().chain(&mut self.results).chain(&mut self.error);
        self.params.iter_mut().chain(outputs)
    }

    /// What a call passes and the entry block receives, in order: indirect results, an indirect
    /// error, then the parameters.
    pub fn arguments(&self, opaque_values: bool) -> impl Iterator<Item = Param> {
        self.indirect_outputs(opaque_values).chain(&self.params).copied()
    }

    pub(crate) fn indirect_outputs(&self, opaque_values: bool) -> impl Iterator<Item = &Param> {
        let outputs = self.results.iter().chain(&self.error);
        outputs.filter(move |output| is_argument(output, opaque_values))
    }

    /// The results that `return` and a call's value carry.
    pub fn direct_results(&self, opaque_values: bool) -> impl Iterator<Item = Param> {
        self.results.iter().filter(move |result| !is_argument(result, opaque_values)).copied()
    }

    /// The strongest ownership among the direct results, which is that of the value that carries them.
    pub(crate) fn returned_ownership(&self, opaque_values: bool) -> Ownership {
        let kinds = self.direct_results(opaque_values).map(|it| it.convention.ownership());
        kinds.max_by_key(|&kind| kind as u8).unwrap_or_default()
    }

    /// The type that `return` takes: the one direct result, or a tuple of them.
    pub fn return_type(&self, db: &dyn Db, opaque_values: bool) -> super::SilType {
        let mut results = self.direct_results(opaque_values);
        match (results.next(), results.next()) {
            (Some(only), None) if only.convention.is_address(opaque_values) => only.ty.address(),
            (Some(only), None) => only.ty.object(),
            _ => Ty::tuple(db, self.direct_results(opaque_values).map(|it| it.ty)).object(),
        }
    }
}

fn is_argument(output: &Param, opaque_values: bool) -> bool {
    output.convention == Convention::PackOut
        || (output.convention == Convention::Out && !opaque_values)
}

/// A function type as Swift source has it.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FormalFunction {
    /// Its attributes, as text: `@Sendable`, `@convention(c)`.
    pub attributes: Vec<Name>,
    /// The parameters.
    pub params: Vec<FormalParam>,
    /// `async`.
    pub is_async: bool,
    /// The type of what it throws.
    pub thrown: Option<Ty>,
    /// The result.
    pub result: Ty,
    /// Whether the result is `sending`.
    pub is_sending: bool,
}

impl FormalFunction {
    /// `(params) -> result`, without attributes or effects.
    pub fn new(params: Vec<FormalParam>, result: Ty) -> Self {
        let (attributes, thrown) = (Vec::new(), None);
        FormalFunction { attributes, params, is_async: false, thrown, result, is_sending: false }
    }

    /// Interns the type.
    pub fn intern(self, db: &dyn Db) -> Ty {
        Ty::new(db, super::TyKind::FormalFunction(Box::new(self)))
    }
}

/// A parameter of a [`FormalFunction`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FormalParam {
    /// What stands before the type, as text: `inout`, `__owned`.
    pub specifier: Option<Name>,
    /// Its type.
    pub ty: Ty,
    /// Whether it is a function that lacks `@escaping`.
    pub is_noescape: bool,
    /// `T...`.
    pub is_variadic: bool,
}

impl FormalParam {
    /// A parameter without a specifier, which may escape.
    pub fn new(ty: Ty) -> Self {
        FormalParam { specifier: None, ty, is_noescape: false, is_variadic: false }
    }
}
