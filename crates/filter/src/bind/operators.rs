//! The operators that stand between two values.

use sqlparser::ast::{BinaryOperator as Sign, Expr, InTarget, ObjectNamePart};

use super::binder::{Binder, mistake_in};
use crate::arithmetic::{Operator, arithmetic};
use crate::compare::{Test, all, any, compare, in_list, not_if};
use crate::functions::{List, call_named, like};
use crate::node::{Bound, Node};
use crate::types::Type;

fn test_of(sign: &Sign) -> Option<Test> {
    Some(match sign {
        Sign::Eq => Test::Equal,
        Sign::NotEq => Test::Unequal,
        Sign::Lt => Test::Less,
        Sign::LtEq => Test::AtMost,
        Sign::Gt => Test::Greater,
        Sign::GtEq => Test::AtLeast,
        _ => return None,
    })
}

impl Binder<'_> {
    pub(super) fn operation(&mut self, left: &Expr, sign: &Sign, right: &Expr) -> Bound {
        if matches!(sign, Sign::And | Sign::Or) {
            return self.junction(left, sign, right);
        }
        let (a, b) = (self.bind(left)?, self.bind(right)?);
        let at = a.at;
        let name = match sign {
            _ if let Some(test) = test_of(sign) => return compare(test, a, b),
            Sign::Plus => return arithmetic(Operator::Add, a, b),
            Sign::Minus => return arithmetic(Operator::Subtract, a, b),
            Sign::Multiply => return arithmetic(Operator::Multiply, a, b),
            Sign::Divide => return arithmetic(Operator::Divide, a, b),
            Sign::DuckIntegerDivide => return arithmetic(Operator::DivideWhole, a, b),
            Sign::Modulo => return arithmetic(Operator::Remainder, a, b),
            Sign::PGLikeMatch | Sign::PGNotLikeMatch | Sign::PGILikeMatch | Sign::PGNotILikeMatch => {
                let spelling = sign.to_string();
                return not_if(spelling.starts_with('!'), like(a, b, None, spelling.ends_with('*'))?);
            }
            Sign::PGRegexMatch | Sign::PGRegexNotMatch | Sign::PGRegexIMatch | Sign::PGRegexNotIMatch => {
                let spelling = sign.to_string();
                let options = Node::text(if spelling.ends_with('*') { "i" } else { "" });
                return not_if(
                    spelling.starts_with('!'),
                    call_named("regexp_matches", vec![a, b, options], at)?,
                );
            }
            Sign::StringConcat => "||",
            Sign::BitwiseXor => "pow",
            Sign::BitwiseAnd => "&",
            Sign::BitwiseOr => "|",
            Sign::PGBitwiseShiftLeft => "<<",
            Sign::PGBitwiseShiftRight => ">>",
            Sign::PGStartsWith => "starts_with",
            Sign::Arrow => "json_extract",
            Sign::LongArrow => "json_extract_string",
            Sign::PGOverlap => "list_has_any",
            Sign::AtArrow => "list_has_all",
            _ => return Err(b.mistake(format!("filters have no operator {sign}"))),
        };
        call_named(name, vec![a, b], at)
    }

    /// Binds a whole chain of AND or of OR at once, so that its length does not count as depth.
    fn junction(&mut self, mut rest: &Expr, sign: &Sign, last: &Expr) -> Bound {
        let mut terms = vec![last];
        while let Expr::BinaryOp { left, op, right } = rest
            && op == sign
        {
            terms.push(right);
            rest = left;
        }
        terms.push(rest);
        let terms = terms.into_iter().rev().map(|term| self.condition(term)).collect::<Bound<_>>()?;
        if *sign == Sign::Or { any(terms) } else { all(terms) }
    }

    pub(super) fn quantified(&mut self, left: &Expr, sign: &Sign, list: &Expr, is_all: bool) -> Bound {
        let test =
            test_of(sign).ok_or_else(|| mistake_in(left, "expected a comparison before ANY or ALL"))?;
        let left = self.bind(left)?;
        List::of(self.bind(list)?)?.quantified(left, test, is_all)
    }

    /// Binds IN. Without parentheses, it looks into a list, a map or a text.
    pub(super) fn membership(&mut self, left: &Expr, target: &InTarget) -> Bound {
        let operand = self.bind(left)?;
        let container = match target {
            InTarget::List(items) => match self.bind_all(items)? {
                mut items if items.len() == 1 && items[0].kind.is_nested() && !operand.kind.is_nested() => {
                    items.remove(0)
                }
                items => return in_list(&operand, items),
            },
            InTarget::Table { name, args } => {
                let parts: Vec<_> = name.0.iter().filter_map(ObjectNamePart::as_ident).collect();
                match args {
                    Some(arguments) => self.call_written(&parts, arguments)?,
                    None => self.named(&parts)?,
                }
            }
            _ => return Err(mistake_in(left, "expected a list of values after IN")),
        };
        let at = operand.at;
        let name = if container.kind == Type::Json { "list_contains" } else { "contains" };
        call_named(name, vec![container, operand], at)
    }
}
