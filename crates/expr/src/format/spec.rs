//! Format specifications, such as `>10,.2f`.

use std::iter::repeat_n;

use num_traits::Signed;
use tamis_core::{BigInt, Str, Value};

use crate::library::access::offset;
use crate::library::arithmetic::{float, small};
use crate::runtime::{Fault, Handled, Native, only_if};

/// A larger width or precision is left to the interpreter.
const MAX_SIZE: usize = 1000;

#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    pub zero: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

/// Takes the first letter of `text` if it is one of `letters`.
fn take(text: &mut &str, letters: &str) -> Option<char> {
    let letter = text.chars().next().filter(|&letter| letters.contains(letter))?;
    *text = &text[letter.len_utf8()..];
    Some(letter)
}

/// Takes the number at the start of `text`.
pub fn digits(text: &mut &str) -> Option<usize> {
    let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    number.parse().ok().inspect(|_| *text = rest)
}

impl Spec {
    pub fn parse(mut text: &str) -> Option<Self> {
        let (mut spec, mut letters) = (Self::default(), text.chars());
        if let Some(fill) = letters.next().filter(|_| letters.as_str().starts_with(['<', '>', '^', '='])) {
            (spec.fill, text) = (Some(fill), letters.as_str());
        }
        spec.align = take(&mut text, "<>^=");
        spec.sign = take(&mut text, "+- ");
        spec.zero = spec.fill.is_none() && take(&mut text, "0").is_some();
        spec.width = digits(&mut text).unwrap_or(0);
        spec.grouping = take(&mut text, ",_");
        if take(&mut text, ".").is_some() {
            spec.precision = Some(digits(&mut text)?);
        }
        spec.kind = take(&mut text, "sdxXobfeg%");
        text.is_empty().then_some(spec)
    }

    /// What follows a `%`, and the text after it.
    pub fn parse_percent(mut text: &str) -> Option<(Self, &str)> {
        let flags: Str = std::iter::from_fn(|| take(&mut text, "-+ 0")).collect();
        let width = digits(&mut text).unwrap_or(0);
        let precision = take(&mut text, ".").map(|_| digits(&mut text).unwrap_or(0));
        let kind = take(&mut text, "srdixXofeg").map(|kind| if kind == 'i' { 'd' } else { kind })?;
        let (is_number, is_left) = (!matches!(kind, 's' | 'r'), flags.contains('-'));
        let zero = is_number && !is_left && flags.contains('0');
        let sign = ['+', ' '].into_iter().find(|&sign| is_number && flags.contains(sign));
        let align = (!zero).then_some(if is_left { '<' } else { '>' });
        Some((Self { align, sign, zero, width, precision, kind: Some(kind), ..Self::default() }, text))
    }

    pub fn push(self, out: &mut Str, value: &Value) -> Native<()> {
        only_if(self.width.max(self.precision.unwrap_or(0)) <= MAX_SIZE)?;
        if let Some(text) = value.as_text() {
            only_if(self.sign.or(self.grouping).is_none() && self.align != Some('=') && !self.zero)?;
            only_if(matches!(self.kind, None | Some('s')))?;
            let end = self.precision.map_or(text.len(), |letters| offset(&text, letters as i64));
            self.pad(out, "", &text[..end], '<');
            return Ok(());
        }
        let (is_negative, mut body) = match (&*value.parsed(), self.kind) {
            (number @ Value::Float(_), _) | (number, Some('f' | 'e' | 'g' | '%')) => self.of_float(float(number)?)?,
            (Value::BigInt(number), _) => (number.is_negative(), self.of_integer(&number.abs())?),
            (number, _) => {
                let number = small(number).handled()?;
                (number < 0, self.of_integer(&BigInt::from(number).abs())?)
            }
        };
        if let Some(separator) = self.grouping {
            // Zeros that pad a number are grouped too, and other bases group by four.
            only_if(!self.zero && self.fill != Some('0') && !matches!(self.kind, Some('x' | 'X' | 'o' | 'b')))?;
            let whole = body.bytes().take_while(u8::is_ascii_digit).count();
            (1..whole).rev().filter(|place| (whole - place) % 3 == 0).for_each(|place| body.insert(place, separator));
        }
        let sign = match self.sign {
            _ if is_negative => "-",
            Some('+') => "+",
            Some(' ') => " ",
            _ => "",
        };
        self.pad(out, sign, &body, if self.zero { '=' } else { '>' });
        Ok(())
    }

    fn of_integer(self, size: &BigInt) -> Native<String> {
        only_if(self.precision.is_none())?;
        Ok(match self.kind {
            None | Some('d') => size.to_string(),
            Some('x') => format!("{size:x}"),
            Some('X') => format!("{size:X}"),
            Some('o') => format!("{size:o}"),
            Some('b') => format!("{size:b}"),
            _ => return Err(Fault::Unhandled),
        })
    }

    fn of_float(self, number: f64) -> Native<(bool, String)> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        only_if((size * 100.0).is_finite())?;
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (mantissa, exponent) = text.split_once('e').expect("scientific notation");
            (mantissa.to_owned(), exponent.parse::<i32>().expect("an exponent"))
        };
        let trimmed = |text: String| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text,
        };
        let body = match self.kind {
            None if self.precision.is_none() => Value::Float(size).to_string(),
            Some('f') => format!("{size:.precision$}"),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some('e') => {
                let (mantissa, exponent) = scientific(precision);
                format!("{mantissa}e{exponent:+03}")
            }
            Some('g') => {
                let decimals = precision.max(1) - 1;
                match scientific(decimals) {
                    (_, exponent) if (-4..=decimals as i32).contains(&exponent) => {
                        trimmed(format!("{size:.*}", (decimals as i32 - exponent) as usize))
                    }
                    (mantissa, exponent) => format!("{}e{exponent:+03}", trimmed(mantissa)),
                }
            }
            _ => return Err(Fault::Unhandled),
        };
        Ok((number.is_sign_negative(), body))
    }

    fn pad(self, out: &mut Str, sign: &str, body: &str, default_align: char) {
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        let (before, between) = match self.align.unwrap_or(default_align) {
            '<' => (0, 0),
            '^' => (missing / 2, 0),
            '=' => (0, missing),
            _ => (missing, 0),
        };
        let fill = |count| repeat_n(self.fill.unwrap_or(if self.zero { '0' } else { ' ' }), count);
        out.extend(fill(before).chain(sign.chars()).chain(fill(between)));
        out.push_str(body);
        out.extend(fill(missing - before - between));
    }
}
