//! Parses an expression.

use ruff_python_ast::Expr;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use tamis_core::{Error, Result};

#[derive(Debug)]
pub struct Syntax {
    pub source: String,
    pub root: Expr,
}

impl Syntax {
    pub fn parse(source: &str) -> Result<Self> {
        let source = format!("({source}\n)");
        let root = ruff_python_parser::parse_expression(&source).map_err(Error::usage)?.into_expr();
        Ok(Self { source, root })
    }
}

pub fn free_names(root: &Expr) -> Vec<&str> {
    struct Names<'a>(Vec<&'a str>);
    impl<'a> Visitor<'a> for Names<'a> {
        fn visit_expr(&mut self, expr: &'a Expr) {
            self.0.extend(expr.as_name_expr().map(|name| name.id.as_str()));
            walk_expr(self, expr);
        }
    }
    let mut names = Names(Vec::new());
    names.visit_expr(root);
    names.0
}
