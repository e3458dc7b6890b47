//! How many rows may fail.

use tamis_core::{Error, Result};
use tamis_engine::Summary;

/// With more than this share of the rows failed, an earlier result is not replaced.
const MOST_FAILED_TO_REPLACE: f64 = 0.1;
/// Shares are sums of fractions, so one that is exactly on a limit may be computed a hair over it.
const ROUNDING: f64 = 1e-9;

/// How many failed rows still count as success.
#[derive(Clone, Copy)]
pub enum Allowance {
    Rows(u64),
    Share(f64),
}

impl Allowance {
    pub fn parse(text: Option<&str>) -> Result<Self> {
        let text = text.unwrap_or("0").trim();
        let allowance = match text.strip_suffix('%') {
            Some(percent) => percent
                .trim()
                .parse()
                .ok()
                .filter(|it| (0.0..=100.0).contains(it))
                .map(|it: f64| Self::Share(it / 100.0)),
            None => text.parse().ok().map(Self::Rows),
        };
        allowance.ok_or_else(|| {
            Error::usage(format!("`allow_failed` takes a number of rows or a share such as `2%`, not `{text}`"))
        })
    }

    /// Whether a run may go on although nearly every row fails.
    pub fn is_boundless(self) -> bool {
        matches!(self, Self::Rows(100..)) || matches!(self, Self::Share(0.9..))
    }

    pub fn covers(self, summary: &Summary) -> bool {
        match self {
            Self::Rows(rows) => summary.failed <= rows,
            Self::Share(share) => summary.failed_share <= share + ROUNDING,
        }
    }
}

pub fn are_too_many_to_replace(summary: &Summary) -> bool {
    summary.failed_share > MOST_FAILED_TO_REPLACE + ROUNDING
}
