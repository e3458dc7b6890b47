//! Seeded JSON texts in every spelling, and damaged copies of them.

use fastrand::Rng;

/// `TAMIS_FUZZ_ROUNDS` multiplies the work of the seeded tests.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("TAMIS_FUZZ_ROUNDS").map_or(1, |times| times.parse().unwrap())
}

pub struct Texts {
    pub rng: Rng,
    /// The white space that may stand between tokens.
    spaces: &'static [&'static str],
    /// What mostly follows a comma or a colon.
    usual_space: &'static str,
    /// One gap in this many is unusual.
    regularity: u32,
}

impl Texts {
    pub fn on_one_line(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), spaces: &["", " ", "\t", "\r", "  "], usual_space: "", regularity: 1 }
    }

    pub fn on_any_lines(seed: u64) -> Self {
        Self { spaces: &["", " ", "\t", "\r\n", "\n", "\n  "], ..Self::on_one_line(seed) }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn valid(&mut self) -> String {
        (self.usual_space, self.regularity) = (self.pick(&["", " "]), self.pick(&[1, 20, u32::MAX]));
        let depth = self.rng.u32(..5);
        self.value(depth)
    }

    pub fn damaged(&mut self) -> Vec<u8> {
        const PIECES: &[u8] = b"{}[],:\"\\ \t\r-+.0019eEuntfN/'\x00\x0c\x1a\x1f\x7f\x80\xc3\xed\xfd\xfe\xff";
        let mut text = self.valid().into_bytes();
        for _ in 0..self.pick(&[1, 1, 1, 2, 4]) {
            let (at, piece) = (self.rng.usize(..=text.len()), self.pick(PIECES));
            match self.rng.u8(..8) {
                _ if at == text.len() => text.push(piece),
                0 => text.truncate(at),
                1 | 2 => drop(text.remove(at)),
                3 | 4 => text.insert(at, piece),
                5 => drop(text.drain(at..self.rng.usize(at..=text.len().min(at + 12)))),
                _ => text[at] = piece,
            }
        }
        text
    }

    fn space(&mut self, usual: &'static str) -> &'static str {
        if self.rng.u32(..self.regularity) == 0 { self.pick(self.spaces) } else { usual }
    }

    fn value(&mut self, depth: u32) -> String {
        let count = if depth == 1 { self.pick(&[0, 1, 2, 3, 5, 9, 13, 30, 80]) } else { self.rng.usize(..5) };
        match self.rng.u8(if depth == 0 { 0..5 } else { 4..10 }) {
            0 => self.pick(&["true", "false", "null", "NaN", "Infinity", "-Infinity"]).into(),
            1 | 2 => self.number(),
            3 | 4 => {
                let length = self.pick(&[0, 1, 3, 8, 24, 25, 70, 200]);
                self.string(length)
            }
            5 | 6 => self.listed("[", "]", count, |this| this.value(depth - 1)),
            _ => self.listed("{", "}", count, |this| {
                let key = match this.rng.u8(..16) {
                    0 => this.pick(&[r#""a""#, r#""\u0061""#, r#""""#, r#""a\": \"""#, r#""é""#, r#""\u00e9""#]).into(),
                    1..8 => format!(r#""{}{}""#, this.pick(&["k", "key_", "a_long_key_"]), this.rng.u32(..3000)),
                    length => this.string(length.into()),
                };
                format!("{key}{}:{}{}", this.space(""), this.space(this.usual_space), this.value(depth - 1))
            }),
        }
    }

    fn listed(&mut self, opener: &str, closer: &str, count: usize, item: impl Fn(&mut Self) -> String) -> String {
        let mut text = String::from(opener) + self.space("");
        for place in 0..count {
            if place > 0 {
                text += &format!(",{}", self.space(self.usual_space));
            }
            text += &(item(self) + self.space(""));
        }
        text + closer
    }

    fn digits(&mut self, most: usize) -> String {
        (0..self.rng.usize(1..=most)).map(|_| if self.rng.u8(..3) == 0 { '0' } else { self.rng.digit(10) }).collect()
    }

    pub fn number(&mut self) -> String {
        const EDGES: &[&str] = &[
            "0",
            "0.0",
            "0.0001",
            "0.00001",
            "1e999",
            "1e-999",
            "5e-324",
            "1e16",
            "9999999999999998.0",
            "9223372036854775807",
            "9223372036854775808",
            "9223372036854775809",
            "9.000000000000001",
            "9007199254740993.0",
        ];
        let (sign, most) = (self.pick(&["", "", "-"]), self.pick(&[3, 9, 20, 40]));
        let whole =
            if self.rng.u8(..4) == 0 { "0".into() } else { format!("{}{}", self.rng.u8(1..10), self.digits(most)) };
        match self.rng.u8(..9) {
            0 => format!("{sign}{}", self.pick(EDGES)),
            1 => format!("{:?}", f64::from_bits(self.rng.u64(..f64::INFINITY.to_bits()))),
            2 => format!("{sign}{whole}{}{}", self.pick(&["e", "E", "e+", "E-", ".5e-"]), self.digits(2)),
            3..6 => format!("{sign}{whole}.{}", self.digits(most)),
            _ => format!("{sign}{whole}"),
        }
    }

    fn string(&mut self, length: usize) -> String {
        const PARTS: &[&str] = &[
            "a",
            " ",
            ",",
            ":",
            "{",
            "]",
            "u",
            "/",
            "\x7f",
            "é",
            "中",
            "📈",
            "\u{2028}",
            "\u{feff}",
            r"\\",
            r#"\""#,
            r"\n",
            r"\t",
            r"\r",
            r"\b",
            r"\f",
            r"\/",
            r"\u0000",
            r"\u001F",
            r"\u000a",
            r"\u0022",
            r"\u005c",
            r"\u0041",
            r"\u4e2d",
            r"\uD7FF",
            r"\ue000",
            r"\ud83d\udcc8",
            r"\uDBFF\uDFFF",
        ];
        let parts = self.pick(&[&PARTS[..8], &PARTS[..14], &PARTS[..21], &PARTS[14..16], &PARTS[22..], PARTS]);
        format!("\"{}\"", (0..length).map(|_| self.pick(parts)).collect::<String>())
    }
}
