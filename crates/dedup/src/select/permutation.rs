//! The permutation of NumPy's `default_rng(seed)`, so that a seed picks the rows that it picks there.

/// NumPy's `SeedSequence` spreads a seed over the generator's state.
fn spread(seed: u64) -> [u64; 4] {
    let scrambler = |mut factor: u32, step: u32| {
        move |word: u32| {
            let word = word ^ factor;
            factor = factor.wrapping_mul(step);
            let word = word.wrapping_mul(factor);
            word ^ word >> 16
        }
    };
    let mut scramble = scrambler(0x43b0_d7e5, 0x931e_8875);
    let mut pool = [seed as u32, (seed >> 32) as u32, 0, 0].map(&mut scramble);
    for (from, to) in (0..16).map(|pair| (pair / 4, pair % 4)).filter(|(from, to)| from != to) {
        let mixed = pool[to].wrapping_mul(0xca01_f9dd).wrapping_sub(scramble(pool[from]).wrapping_mul(0x4973_f715));
        pool[to] = mixed ^ mixed >> 16;
    }
    let mut scramble = scrambler(0x8b51_f9dd, 0x58f3_8ded);
    [0, 2, 0, 2].map(|at| u64::from(scramble(pool[at])) | u64::from(scramble(pool[at + 1])) << 32)
}

/// PCG64's numbers in halves, the lower first.
fn numbers(seed: u64) -> impl Iterator<Item = u32> {
    let [a, b, c, d] = spread(seed).map(u128::from);
    let increment = (c << 64 | d) << 1 | 1;
    let step = move |state: u128| state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(increment);
    let mut state = step(increment.wrapping_add(a << 64 | b));
    let next = move || {
        state = step(state);
        let number = ((state >> 64) as u64 ^ state as u64).rotate_right((state >> 122) as u32);
        [number as u32, (number >> 32) as u32]
    };
    std::iter::repeat_with(next).flatten()
}

pub fn permutation(length: u32, seed: u64) -> Vec<u32> {
    let (mut order, mut numbers) = ((0..length).collect::<Vec<_>>(), numbers(seed));
    for last in (1..length).rev() {
        let mask = u32::MAX >> last.leading_zeros();
        let other = numbers.by_ref().map(|number| number & mask).find(|&other| other <= last).expect("they never end");
        order.swap(last as usize, other as usize);
    }
    order
}
