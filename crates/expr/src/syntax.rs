//! Parses an expression, within limits that keep every later walk of it on the stack.

use ruff_python_ast::Expr;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_text_size::{Ranged, TextRange, TextSize};
use tamis_core::{Error, Result};

const MAX_BYTES: usize = 100_000;
const MAX_DEPTH: usize = 200;

/// Each byte of source may add a level to the tree, and dropping a tree recurses.
const STACK_PER_BYTE: usize = 512;

#[derive(Debug)]
pub struct Syntax {
    pub source: String,
    pub root: Expr,
}

impl Syntax {
    pub fn parse(source: &str) -> Result<Self> {
        let advice = "move the work into a function of your own, or the data into `consts`";
        if source.len() > MAX_BYTES {
            return Err(Error::usage(format!("the expression is longer than {MAX_BYTES} bytes")).hint(advice));
        }
        let stack = (512 << 10) + source.len() * STACK_PER_BYTE;
        stacker::maybe_grow(stack, stack, || {
            // As if in parentheses, where lines may break and be indented freely.
            let whole = TextRange::up_to(TextSize::of(source));
            let parsed = ruff_python_parser::parse_parenthesized_expression_range(source, whole).map_err(|error| {
                Error::usage(format!("this is not a Python expression: {}", error.error))
                    .at(place(source, error.location.start()))
            })?;
            let (root, mut depth) = (parsed.into_expr(), Depth::default());
            depth.visit_expr(&root);
            if let Some(offset) = depth.exceeded_at {
                let error = Error::usage(format!("the expression nests more than {MAX_DEPTH} deep"));
                return Err(error.at(place(source, offset)).hint(advice));
            }
            Ok(Self { source: source.into(), root })
        })
    }
}

fn place(source: &str, offset: TextSize) -> String {
    let before = &source[..source.floor_char_boundary(offset.into())];
    let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
    match source.trim_end().contains('\n') {
        true => format!("line {}, column {column} of the expression", before.matches('\n').count() + 1),
        false => format!("column {}", column.max(before.trim_end().chars().count() + 1)),
    }
}

#[derive(Default)]
struct Depth {
    now: usize,
    exceeded_at: Option<TextSize>,
}

impl Depth {
    fn enter(&mut self, start: TextSize, walk: impl FnOnce(&mut Self)) {
        if self.now == MAX_DEPTH {
            self.exceeded_at.get_or_insert(start);
            return;
        }
        self.now += 1;
        walk(self);
        self.now -= 1;
    }
}

impl Visitor<'_> for Depth {
    fn visit_expr(&mut self, expr: &Expr) {
        self.enter(expr.start(), |depth| walk_expr(depth, expr));
    }

    fn visit_interpolated_string_element(&mut self, element: &ruff_python_ast::InterpolatedStringElement) {
        self.enter(element.start(), |depth| ruff_python_ast::visitor::walk_interpolated_string_element(depth, element));
    }
}
