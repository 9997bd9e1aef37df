//! Tells the actor system that the `async` initializer of a distributed actor has made it whole.
//!
//! SILGen itself does that in a synchronous initializer, and gives the identity back where one fails.

use super::Lowered;
use crate::analysis::MemoryObject;
use crate::ir::{
    Body, Convention, Cursor, FunctionType, Immediate, Inst, Name, Opcode, Param, Ty, TyKind,
    ValueId,
};
use crate::{Code, Db, Diagnostic};

/// The type of `actorReady` as Swift declares it, which a `witness_method` repeats.
const DECLARED_TYPE: &str = "<Self where Self : DistributedActorSystem>\
    <Act where Act : DistributedActor, Self.ActorID == Act.ID> (Self) -> (Act) -> ()";

/// A call of `actorSystem.actorReady(self)`.
pub(super) struct ActorReady {
    lookup: Inst,
    generic_args: Vec<Ty>,
    system: Name,
}

impl ActorReady {
    /// Models the call on that of `assignID`, which each such initializer has. The two methods have
    /// one generic signature.
    pub fn new(db: &dyn Db, body: &Body, object: &MemoryObject) -> Lowered<ActorReady> {
        let found = body.insts().find_map(|inst| ActorReady::like(db, body, object, &body[inst]));
        found.ok_or_else(|| {
            let message = "cannot call `actorReady`, since the actor system's type is not known";
            Box::new(Diagnostic::new(Code::Unsupported, body.origin(object.mark), message))
        })
    }

    fn like(db: &dyn Db, body: &Body, object: &MemoryObject, call: &Inst) -> Option<ActorReady> {
        let callee = call.as_call()?.callee();
        let model = body.defined_by(callee, Opcode::WitnessMethod)?;
        let is_assign_id = model.member()?.as_str(db) == "DistributedActorSystem.assignID";
        let model_type = body.ty(callee).ty.as_function(db).filter(|_| is_assign_id)?;
        let mut generic_params =
            model_type.generics?.params(db).map(|it| Ty::new(db, TyKind::Param(it.name)));
        let system = Param::new(Convention::InGuaranteed, generic_params.next()?);
        let params = vec![Param::new(Convention::Guaranteed, generic_params.next()?), system];
        let ty = FunctionType { params, results: Vec::new(), ..model_type.clone() }.intern(db);
        let lookup = Inst::new(Opcode::WitnessMethod, [])
            .with(model.immediates().first()?.clone())
            .with(Immediate::Member(Name::new(db, "DistributedActorSystem.actorReady")))
            .with(Immediate::Text(Name::new(db, DECLARED_TYPE)))
            .with(Immediate::Type(ty.object()));
        let system = object.fields.iter().find(|it| it.member.member_name(db) == "actorSystem")?;
        // A system that is an existential was opened for that call alone.
        model.operands().is_empty().then(|| ActorReady {
            lookup,
            generic_args: call.generic_args().collect(),
            system: system.member,
        })
    }

    pub fn emit(&self, cursor: &mut Cursor<'_, '_>, actor: ValueId) {
        let borrowed = cursor.unary(Opcode::BeginBorrow, actor);
        let system =
            Inst::new(Opcode::RefElementAddr, [borrowed]).with(Immediate::Member(self.system));
        let system = cursor.value(system);
        let method = cursor.value(self.lookup.clone());
        cursor.apply(method, &self.generic_args, &[borrowed, system]);
        cursor.effect(Opcode::EndBorrow, borrowed);
    }
}
