//! [`Lanes`] for any processor.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

use super::{Block, LANES, Lanes};

#[derive(Clone, Copy)]
pub struct Portable(Block);

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl $Trait for Portable {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$method(other.0[lane])))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Lanes for Portable {
    #[inline(always)]
    fn new(block: Block) -> Self {
        Self(block)
    }
    #[inline(always)]
    fn block(self) -> Block {
        self.0
    }
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }
    #[inline(always)]
    fn from_bytes(bytes: [u8; LANES]) -> Self {
        Self(bytes.map(f32::from))
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.map(f32::floor))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_below(self, self, other)
    }
    #[inline(always)]
    fn if_below(self, limit: Self, yes: Self, no: Self) -> Self {
        Self(from_fn(|lane| if self.0[lane] < limit.0[lane] { yes.0[lane] } else { no.0[lane] }))
    }
    #[inline(always)]
    fn offsets(row: Self, stride: u32, column: Self) -> [u32; LANES] {
        from_fn(|lane| row.0[lane] as u32 * stride + column.0[lane] as u32)
    }
    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        from_fn(|column| Self(from_fn(|row| rows[row].0[column])))
    }
    #[inline(always)]
    fn shift_up(self, first: f32) -> Self {
        Self(from_fn(|lane| if lane == 0 { first } else { self.0[lane - 1] }))
    }
    #[inline(always)]
    fn shift_down(self, last: f32) -> Self {
        Self(from_fn(|lane| if lane == LANES - 1 { last } else { self.0[lane + 1] }))
    }
}
