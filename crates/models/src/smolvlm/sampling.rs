//! Choosing the next token. The steps and their order are those of transformers' `generate`.

use std::collections::HashSet;

use tamis_core::caption::Decoding;

/// What transformers draws from when nothing else is said.
const DEFAULT_TOP_K: u32 = 50;

/// `seen` holds the tokens of the prompt and those written so far.
pub(super) fn choose(mut logits: Vec<f32>, seen: &HashSet<u32>, decoding: &Decoding, rng: &mut fastrand::Rng) -> u32 {
    if let Some(penalty) = decoding.repetition_penalty {
        for &id in seen {
            if let Some(logit) = logits.get_mut(id as usize) {
                *logit *= if *logit < 0.0 { penalty } else { penalty.recip() } as f32;
            }
        }
    }
    let likelier = |a: &u32, b: &u32| logits[*b as usize].total_cmp(&logits[*a as usize]).then(a.cmp(b));
    let mut ids: Vec<u32> = (0..logits.len() as u32).collect();
    let top_k = if decoding.is_random() { decoding.top_k.unwrap_or(DEFAULT_TOP_K) as usize } else { 1 };
    if (1..ids.len()).contains(&top_k) {
        ids.select_nth_unstable_by(top_k - 1, likelier);
        ids.truncate(top_k);
    }
    ids.sort_unstable_by(likelier);

    let (best, temperature) = (logits[ids[0] as usize], decoding.temperature.unwrap_or(1.0));
    let mut total = 0.0;
    let accumulate = |&id: &u32| {
        total += (f64::from(logits[id as usize] - best) / temperature).exp();
        total
    };
    let totals: Vec<f64> = ids.iter().map(accumulate).collect();
    let reaching = |mass: f64| totals.partition_point(|&total| total < mass).min(totals.len() - 1);
    let nucleus = totals[reaching(total * decoding.top_p.unwrap_or(1.0))];
    ids[reaching(rng.f64() * nucleus)]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each of four tokens, with probabilities 0.1 to 0.4, is chosen.
    fn shares(decoding: Decoding, seen: &[u32]) -> [f64; 4] {
        let (mut rng, mut shares) = (fastrand::Rng::with_seed(1), [0.0; 4]);
        for _ in 0..20_000 {
            let logits = [0.1f32, 0.2, 0.3, 0.4].map(f32::ln).to_vec();
            shares[choose(logits, &seen.iter().copied().collect(), &decoding, &mut rng) as usize] += 1.0 / 20_000.0;
        }
        shares
    }

    #[test]
    fn tokens_are_drawn_in_proportion() {
        let random = || Decoding { do_sample: Some(true), ..Decoding::default() };
        for (decoding, seen, weights) in [
            (Decoding::default(), &[][..], [0.0, 0.0, 0.0, 1.0]),
            (Decoding { temperature: Some(0.0), ..random() }, &[], [0.0, 0.0, 0.0, 1.0]),
            (Decoding { repetition_penalty: Some(2.0), ..Decoding::default() }, &[3], [0.0, 0.0, 1.0, 0.0]),
            (random(), &[], [1.0, 2.0, 3.0, 4.0]),
            (Decoding { top_k: Some(0), ..random() }, &[], [1.0, 2.0, 3.0, 4.0]),
            (Decoding { top_k: Some(3), ..random() }, &[], [0.0, 2.0, 3.0, 4.0]),
            (Decoding { top_p: Some(0.5), ..random() }, &[], [0.0, 0.0, 3.0, 4.0]),
            (Decoding { temperature: Some(0.5), ..random() }, &[], [1.0, 4.0, 9.0, 16.0]),
        ] {
            let (found, total) = (shares(decoding.clone(), seen), weights.iter().sum::<f64>());
            assert!((0..4).all(|i| (found[i] - weights[i] / total).abs() < 0.015), "{decoding:?} gave {found:?}");
        }
    }
}
