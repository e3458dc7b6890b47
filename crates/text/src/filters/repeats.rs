//! Counts the n-grams of a sequence, in time that does not depend on n.

const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x0b2d_39f5_c6a1_8e47;
/// Beyond this many n-grams, sorting them takes less memory than a table.
const MOST_IN_TABLE: usize = 1 << 20;

pub struct Repeats {
    pub total: usize,
    pub distinct: usize,
    /// How often each n-gram occurs that does so more than once.
    pub counts: Vec<usize>,
}

#[inline]
fn times(a: u64, b: u64) -> u128 {
    u128::from(a) * u128::from(b)
}

#[inline]
fn reduced(number: u128) -> u64 {
    let folded = (number as u64 & PRIME) + (number >> 61) as u64;
    let folded = (folded & PRIME) + (folded >> 61);
    if folded >= PRIME { folded - PRIME } else { folded }
}

impl Repeats {
    /// N-grams are told apart by a polynomial hash of 61 bits.
    pub fn of(mut symbols: Vec<u64>, n: usize) -> Self {
        let total = (symbols.len() + 1).saturating_sub(n);
        if total == 0 {
            return Self { total, distinct: 0, counts: Vec::new() };
        }
        symbols.iter_mut().for_each(|symbol| *symbol &= PRIME);
        let leaving = PRIME - (0..n).fold(1, |power, _| reduced(times(power, BASE)));
        let mut hash = symbols[..n].iter().fold(0, |hash, &symbol| reduced(times(hash, BASE) + u128::from(symbol)));
        // Each hash takes the place of its n-gram's first symbol.
        for at in 0..total {
            let entering = symbols.get(at + n).copied().unwrap_or(0);
            let first = std::mem::replace(&mut symbols[at], hash);
            hash = reduced(times(hash, BASE) + times(first, leaving) + u128::from(entering));
        }
        symbols.truncate(total);
        let counts = if total > MOST_IN_TABLE { by_sorting(symbols) } else { by_table(&symbols) };
        Self { total, distinct: total + counts.len() - counts.iter().sum::<usize>(), counts }
    }
}

fn by_sorting(mut hashes: Vec<u64>) -> Vec<usize> {
    hashes.sort_unstable();
    hashes.chunk_by(|a, b| a == b).map(<[u64]>::len).filter(|&count| count > 1).collect()
}

fn by_table(hashes: &[u64]) -> Vec<usize> {
    let size = (hashes.len() * 4).next_power_of_two();
    // A slot holds one more than the place where a hash first occurs.
    let (mut slots, mut again) = (vec![0u32; size], vec![0u32; hashes.len()]);
    for (at, &hash) in hashes.iter().enumerate() {
        let mut slot = (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        loop {
            slot &= size - 1;
            match slots[slot] as usize {
                0 => break slots[slot] = at as u32 + 1,
                first if hashes[first - 1] == hash => break again[first - 1] += 1,
                _ => slot += 1,
            }
        }
    }
    again.into_iter().filter(|&count| count > 0).map(|count| count as usize + 1).collect()
}
