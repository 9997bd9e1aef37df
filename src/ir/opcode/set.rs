//! A set of opcodes, as a bit for each.

use serde::{Deserialize, Serialize};

use super::Opcode;

const BITS: usize = u64::BITS as usize;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OpcodeSet([u64; Opcode::ALL.len().div_ceil(BITS)]);

impl OpcodeSet {
    pub fn insert(&mut self, opcode: Opcode) {
        self.0[opcode as usize / BITS] |= 1 << (opcode as usize % BITS);
    }

    pub fn contains(&self, opcode: Opcode) -> bool {
        self.0[opcode as usize / BITS] & 1 << (opcode as usize % BITS) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Opcode> {
        self.0.into_iter().zip(Opcode::ALL.chunks(BITS)).flat_map(|(mut word, opcodes)| {
            std::iter::from_fn(move || {
                let lowest = *opcodes.get(word.trailing_zeros() as usize)?;
                word &= word - 1;
                Some(lowest)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_what_was_put_in() {
        for step in [1, 3, 63, 64] {
            let wanted = Vec::from_iter(Opcode::ALL.iter().copied().step_by(step));
            let mut set = OpcodeSet::default();
            wanted.iter().for_each(|&opcode| set.insert(opcode));
            assert_eq!(Vec::from_iter(set.iter()), wanted);
            assert!(Opcode::ALL.iter().all(|it| set.contains(*it) == wanted.contains(it)));
        }
    }
}
