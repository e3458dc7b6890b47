//! Literals, f-strings among them.

use bytes::Bytes;
use ruff_python_ast::{ConversionFlag, Expr, FStringPart, InterpolatedStringElement as Element, Number};
use ruff_text_size::{Ranged, TextRange};
use tamis_core::Value;

use super::Compiler;
use crate::eval::Node;
use crate::library::Builtin;
use crate::library::convert::parse_int;
use crate::runtime::{Fault, Handled, Native, only_if};

impl<'a> Compiler<'a> {
    pub(super) fn literal(&mut self, expr: &'a Expr) -> Native<Node> {
        Ok(Node::Const(match expr {
            Expr::NoneLiteral(_) => Value::Null,
            Expr::BooleanLiteral(it) => it.value.into(),
            Expr::NumberLiteral(it) => match &it.value {
                Number::Float(number) => Value::Float(*number),
                Number::Int(_) => self.integer(it.range)?,
                Number::Complex { .. } => return Err(Fault::Unhandled),
            },
            Expr::StringLiteral(it) => return self.text(it.value.to_str(), it.range),
            Expr::BytesLiteral(it) => it.value.bytes().collect::<Bytes>().into(),
            Expr::FString(it) => {
                let mut parts = Vec::new();
                for part in &it.value {
                    match part {
                        FStringPart::Literal(text) => parts.push(self.text(&text.value, text.range)?),
                        FStringPart::FString(inner) => self.interpolate(&inner.elements, &mut parts)?,
                    }
                }
                return Ok(Node::Text(parts));
            }
            _ => return Err(Fault::Unhandled),
        }))
    }

    fn integer(&self, range: TextRange) -> Native {
        let written = self.source[range].to_ascii_lowercase();
        let prefixed = |(prefix, radix)| Some((written.strip_prefix(prefix)?, radix));
        let (digits, radix) =
            [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(prefixed).unwrap_or((&written, 10));
        parse_int(digits, radix).handled()
    }

    /// The parser puts the replacement character for an escaped surrogate, which only Python can hold.
    fn text(&self, text: &str, range: TextRange) -> Native<Node> {
        only_if(!text.contains(char::REPLACEMENT_CHARACTER) || !self.source[range].to_lowercase().contains("\\ud"))?;
        Ok(Node::Const(text.into()))
    }

    fn interpolate(&mut self, elements: &'a [Element], parts: &mut Vec<Node>) -> Native<()> {
        for element in elements {
            let field = match element {
                Element::Literal(text) => {
                    parts.push(self.text(&text.value, text.range())?);
                    continue;
                }
                Element::Interpolation(field) => field,
            };
            only_if(field.debug_text.is_none())?;
            let mut part = self.node(&field.expression)?;
            match field.conversion {
                ConversionFlag::None => {}
                ConversionFlag::Str => part = Node::builtin(Builtin::Str, [part]),
                ConversionFlag::Repr => part = Node::builtin(Builtin::Repr, [part]),
                ConversionFlag::Ascii => return Err(Fault::Unhandled),
            }
            if let Some(spec) = &field.format_spec {
                let mut pieces = Vec::new();
                self.interpolate(&spec.elements, &mut pieces)?;
                part = Node::builtin(Builtin::Format, [part, Node::Text(pieces)]);
            }
            parts.push(part);
        }
        Ok(())
    }
}
