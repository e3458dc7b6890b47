//! Which names an expression takes from outside, and what it may do to them.

use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{CmpOp, Comprehension, Expr};
use ruff_text_size::{Ranged, TextRange};

use crate::library::{Builtin, Method};

/// A name and the attributes after it, each with the stretch of source that ends in it.
pub struct Chain<'a>(pub Vec<(&'a str, TextRange)>);

impl<'a> Chain<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        let (mut chain, last) = match expr {
            Expr::Name(name) => (Self(Vec::new()), name.id.as_str()),
            Expr::Attribute(attribute) => (Self::of(&attribute.value)?, attribute.attr.as_str()),
            _ => return None,
        };
        chain.0.push((last, expr.range()));
        Some(chain)
    }

    pub fn root(&self) -> &'a str {
        self.0[0].0
    }

    /// Its first `parts` names, with dots between them.
    pub fn path(&self, parts: usize) -> String {
        self.0[..parts].iter().map(|(name, _)| *name).collect::<Vec<_>>().join(".")
    }
}

/// Calls `visit` on `root` and on every expression in it, parents first.
pub fn each<'a>(root: &'a Expr, visit: impl FnMut(&'a Expr)) {
    struct Each<F>(F);
    impl<'a, F: FnMut(&'a Expr)> Visitor<'a> for Each<F> {
        fn visit_expr(&mut self, expr: &'a Expr) {
            self.0(expr);
            walk_expr(self, expr);
        }
    }
    Each(visit).visit_expr(root);
}

/// The names that the targets of some `for` clauses bind.
pub fn targets(loops: &[Comprehension]) -> Vec<&str> {
    let mut names = Vec::new();
    for clause in loops {
        each(&clause.target, |expr| names.extend(expr.as_name_expr().map(|name| name.id.as_str())));
    }
    names
}

/// The names that `:=` binds anywhere in `root`.
pub fn assigned(root: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    each(root, |expr| names.extend(expr.as_named_expr().and_then(|it| Some(Chain::of(&it.target)?.root()))));
    names
}

/// The chains in `root` that start with a name which no lambda or comprehension in it binds.
pub fn free(root: &Expr) -> Vec<Chain<'_>> {
    let mut walk = Free::default();
    walk.visit_expr(root);
    walk.found
}

#[derive(Default)]
struct Free<'a> {
    bound: Vec<&'a str>,
    found: Vec<Chain<'a>>,
}

impl<'a> Free<'a> {
    fn comprehension(&mut self, loops: &'a [Comprehension], results: impl IntoIterator<Item = &'a Expr>) {
        self.visit_expr(&loops[0].iter);
        self.bound.extend(targets(loops));
        let inner = loops[1..].iter().map(|clause| &clause.iter).chain(loops.iter().flat_map(|clause| &clause.ifs));
        inner.chain(results).for_each(|expr| self.visit_expr(expr));
    }
}

impl<'a> Visitor<'a> for Free<'a> {
    fn visit_expr(&mut self, expr: &'a Expr) {
        if let Some(chain) = Chain::of(expr) {
            return self.found.extend((!self.bound.contains(&chain.root())).then_some(chain));
        }
        let outer = self.bound.len();
        match expr {
            Expr::Lambda(lambda) => {
                if let Some(parameters) = &lambda.parameters {
                    parameters.iter().filter_map(|it| it.default()).for_each(|default| self.visit_expr(default));
                    self.bound.extend(parameters.iter().map(|it| it.name().as_str()));
                }
                self.visit_expr(&lambda.body);
            }
            Expr::ListComp(it) => self.comprehension(&it.generators, [&*it.elt]),
            Expr::SetComp(it) => self.comprehension(&it.generators, [&*it.elt]),
            Expr::Generator(it) => self.comprehension(&it.generators, [&*it.elt]),
            Expr::DictComp(it) => self.comprehension(&it.generators, it.key.as_deref().into_iter().chain([&*it.value])),
            _ => walk_expr(self, expr),
        }
        self.bound.truncate(outer);
    }
}

fn is_unknown_attribute(expr: &Expr) -> bool {
    expr.as_attribute_expr().is_some_and(|it| Method::named(&it.attr).is_none())
}

/// Whether it calls or reaches for anything that is not known to be pure.
fn may_edit(lambda: &Expr) -> bool {
    let mut found = false;
    each(lambda, |expr| {
        let is_unknown_call = expr.as_call_expr().is_some_and(|call| match &*call.func {
            Expr::Name(name) => Builtin::named(&name.id).is_none(),
            callee => !callee.is_attribute_expr() && !callee.is_lambda_expr(),
        });
        found |= is_unknown_call || is_unknown_attribute(expr);
    });
    found
}

/// The free names in lambdas that may edit something, and those whose unknown attributes are taken (`seen.add`).
pub fn shared(root: &Expr) -> Vec<String> {
    let (mut exposed, mut only_searched) = (Vec::new(), Vec::new());
    each(root, |expr| match expr {
        Expr::Lambda(_) if may_edit(expr) => exposed.push(expr.range()),
        Expr::Attribute(it) if is_unknown_attribute(expr) && it.attr.as_str() != "_set" => exposed.push(it.range),
        Expr::Compare(it) if matches!(*it.ops, [CmpOp::In | CmpOp::NotIn]) => {
            only_searched.push(it.comparators[0].range());
        }
        _ => {}
    });
    let is_exposed = |chain: &Chain| {
        let place = chain.0[0].1;
        exposed.iter().any(|range| range.contains_range(place)) && !only_searched.contains(&place)
    };
    let mut names: Vec<_> = free(root).into_iter().filter(is_exposed).map(|chain| chain.root().to_owned()).collect();
    names.sort();
    names.dedup();
    names
}
