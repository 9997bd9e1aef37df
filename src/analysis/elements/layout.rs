//! How an object falls into elements.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ObjectKind;
use crate::ir::{DeclKind, Name, Origin, TupleElement, Ty, TyKind, TypeEnv, TypeFault};
use crate::{Db, Diagnostic, limits};

/// What can be initialized by itself.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Element {
    /// What follows the object's name in its path: `.point.0`.
    pub suffix: String,
    /// Its type, unless it only records that something has run, such as `super.init`.
    pub ty: Option<Ty>,
    /// Whether it may be written only once.
    pub is_let: bool,
}

/// A tuple, `self` or an element, as an index into [`Layout::nodes`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct NodeId(usize);

struct Node {
    elements: Range<u32>,
    children: Vec<NodeId>,
}

/// The tree whose leaves are an object's elements.
#[derive(Default)]
pub(super) struct Layout {
    pub elements: Vec<Element>,
    nodes: Vec<Node>,
    /// The type whose stored properties the root's children are, if they are.
    pub owner: Option<Name>,
    /// The stored properties, and those with an `init` accessor that initializes none.
    properties: FxHashMap<Name, NodeId>,
}

/// The parts of a tuple that is initialized part by part. One with a pack has no fixed parts.
pub(crate) fn split_tuple(db: &dyn Db, ty: Ty) -> Option<&[TupleElement]> {
    let is_pack = |element: &TupleElement| matches!(element.ty.kind(db), TyKind::Repeat(_));
    ty.without_move_only(db).as_tuple(db).filter(|parts| !parts.iter().any(is_pack))
}

pub(super) enum LayoutFault {
    UnknownFields,
    TooLarge,
}

impl LayoutFault {
    pub fn diagnostic(self, types: &TypeEnv<'_>, ty: Ty, origin: Origin) -> Diagnostic {
        match self {
            LayoutFault::UnknownFields => {
                types.unknown(ty, origin, "which stored properties {} has").with_help(
                    "if it is declared in a function, move it out: SIL declares no such type",
                )
            }
            LayoutFault::TooLarge => TypeFault::TooLarge.diagnostic(types.db(), ty, origin),
        }
    }
}

impl Layout {
    pub const ROOT: NodeId = NodeId(0);

    pub fn new(
        types: &TypeEnv<'_>,
        kind: ObjectKind,
        ty: Ty,
        is_let: bool,
    ) -> Result<Layout, LayoutFault> {
        let mut layout = Layout::default();
        match kind {
            ObjectKind::Variable | ObjectKind::Result => {
                _ = layout.add(types, ty, String::new(), is_let)?
            }
            ObjectKind::RootSelf | ObjectKind::DerivedSelf => {
                let is_opaque = types
                    .decl(ty)
                    .is_some_and(|decl| decl.kind == DeclKind::Enum || decl.has_hidden_layout);
                if is_opaque || matches!(ty.kind(types.db()), TyKind::Param(_)) {
                    return Ok(Layout::single(ty, false));
                }
                layout.add_self(types, ty, kind == ObjectKind::DerivedSelf)?;
            }
            _ => return Ok(Layout::single(ty, false)),
        }
        Ok(layout)
    }

    /// An object that is one element.
    pub fn single(ty: Ty, is_let: bool) -> Layout {
        let mut layout = Layout::default();
        layout.leaf(Element { suffix: String::new(), ty: Some(ty), is_let });
        layout
    }

    fn leaf(&mut self, element: Element) -> NodeId {
        let number = self.elements.len() as u32;
        self.elements.push(element);
        self.nodes.push(Node { elements: number..number + 1, children: Vec::new() });
        NodeId(self.nodes.len() - 1)
    }

    /// Adds a node whose children `fill` adds.
    fn inner(
        &mut self,
        fill: impl FnOnce(&mut Self) -> Result<Vec<NodeId>, LayoutFault>,
    ) -> Result<NodeId, LayoutFault> {
        let (at, start) = (self.nodes.len(), self.elements.len() as u32);
        self.nodes.push(Node { elements: start..start, children: Vec::new() });
        let children = fill(self)?;
        self.nodes[at] = Node { elements: start..self.elements.len() as u32, children };
        Ok(NodeId(at))
    }

    fn add(
        &mut self,
        types: &TypeEnv<'_>,
        ty: Ty,
        suffix: String,
        is_let: bool,
    ) -> Result<NodeId, LayoutFault> {
        let db = types.db();
        if self.nodes.len() > limits::LEAVES as usize {
            return Err(LayoutFault::TooLarge);
        }
        let Some(elements) = split_tuple(db, ty) else {
            return Ok(self.leaf(Element { suffix, ty: Some(ty), is_let }));
        };
        self.inner(|this| {
            let children = elements.iter().enumerate().map(|(index, element)| {
                let name = element
                    .label
                    .map_or_else(|| index.to_string(), |label| label.as_str(db).to_owned());
                this.add(types, element.ty, format!("{suffix}.{name}"), is_let)
            });
            children.collect()
        })
    }

    fn add_self(
        &mut self,
        types: &TypeEnv<'_>,
        ty: Ty,
        is_derived: bool,
    ) -> Result<(), LayoutFault> {
        let db = types.db();
        let (decl, parts) =
            types.decl(ty).zip(types.parts(ty)).ok_or(LayoutFault::UnknownFields)?;
        self.owner = Some(decl.name);
        self.inner(|this| {
            let mut fields = Vec::new();
            for (field, part) in decl.fields.iter().zip(parts) {
                fields.push(this.add(
                    types,
                    part.ty,
                    format!(".{}", field.name.as_str(db)),
                    part.is_let,
                )?);
                this.properties.extend(fields.last().map(|&node| (field.name, node)));
            }
            for accessor in decl.init_accessors.iter().filter(|it| it.initializes.is_empty()) {
                let node = this.leaf(Element {
                    suffix: format!(".{}", accessor.property.as_str(db)),
                    ty: None,
                    is_let: false,
                });
                this.properties.insert(accessor.property, node);
            }
            if is_derived {
                this.leaf(Element { suffix: ".super".to_owned(), ty: None, is_let: false });
            }
            Ok(fields)
        })?;
        Ok(())
    }

    pub fn has_fields(&self) -> bool {
        self.owner.is_some()
    }

    pub fn all(&self) -> Range<u32> {
        self.range(Layout::ROOT)
    }

    pub fn range(&self, node: NodeId) -> Range<u32> {
        self.nodes[node.0].elements.clone()
    }

    pub fn child(&self, node: NodeId, index: usize) -> Option<NodeId> {
        self.nodes[node.0].children.get(index).copied()
    }

    pub fn property(&self, name: Name) -> Option<NodeId> {
        self.properties.get(&name).copied()
    }

    /// The elements of each stored property.
    pub fn fields(&self) -> Vec<Range<u32>> {
        self.nodes[0]
            .children
            .iter()
            .filter(|_| self.has_fields())
            .map(|&node| self.range(node))
            .collect()
    }
}
