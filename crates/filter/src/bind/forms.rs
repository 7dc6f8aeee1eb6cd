//! Each form of expression that SQL has.

use sqlparser::ast::{
    self, CeilFloorKind, DateTimeField, Expr, FunctionArg, FunctionArgExpr, FunctionArguments,
    TrimWhereField, UnaryOperator,
};

use super::binder::{Binder, mistake_in};
use super::casts::{cast_to, typed_text};
use crate::arithmetic::negate;
use crate::compare::{Test, all, compare, is_null, not, not_if};
use crate::convert::{as_number, convert};
use crate::functions::{self, call_named};
use crate::node::{Bound, Mistake, Node};
use crate::types::Type;

impl Binder<'_> {
    pub(super) fn form(&mut self, expression: &Expr) -> Bound {
        match expression {
            Expr::Nested(inner) => self.bind(inner),
            Expr::Identifier(name) => self.named(&[name]),
            Expr::CompoundIdentifier(parts) => self.named(&parts.iter().collect::<Vec<_>>()),
            Expr::CompoundFieldAccess { root, access_chain } => self.members(root, access_chain),
            Expr::Value(value) => literal(value),
            Expr::TypedString(typed) => typed_text(literal(&typed.value)?, &typed.data_type),
            Expr::Cast { kind, expr, data_type, format: None } => cast_to(self.bind(expr)?, data_type, kind),
            Expr::Interval(interval) => self.interval(interval),
            Expr::Array(array) => functions::list_of(self.bind_all(&array.elem)?),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => not(self.bind(expr)?),
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => as_number(self.bind(expr)?),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => negate(self.bind(expr)?),
            Expr::BinaryOp { left, op, right } => self.operation(left, op, right),
            Expr::AnyOp { left, compare_op, right, .. } => self.quantified(left, compare_op, right, false),
            Expr::AllOp { left, compare_op, right } => self.quantified(left, compare_op, right, true),
            Expr::In { expr, target, negated, .. } => not_if(*negated, self.membership(expr, target)?),
            Expr::IsNull(inner) | Expr::IsUnknown(inner) => is_null(self.bind(inner)?),
            Expr::IsNotNull(inner) | Expr::IsNotUnknown(inner) => not(is_null(self.bind(inner)?)?),
            Expr::IsTrue(inner) => self.is_truth(inner, true),
            Expr::IsFalse(inner) => self.is_truth(inner, false),
            Expr::IsNotTrue(inner) => not(self.is_truth(inner, true)?),
            Expr::IsNotFalse(inner) => not(self.is_truth(inner, false)?),
            Expr::IsDistinctFrom(left, right) => {
                not(compare(Test::Same, self.bind(left)?, self.bind(right)?)?)
            }
            Expr::IsNotDistinctFrom(left, right) => compare(Test::Same, self.bind(left)?, self.bind(right)?),
            Expr::Between { expr, negated, low, high } => {
                let operand = self.bind(expr)?;
                let above = compare(Test::AtLeast, operand.clone(), self.bind(low)?)?;
                not_if(*negated, all(vec![above, compare(Test::AtMost, operand, self.bind(high)?)?])?)
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                let (text, pattern, escape) =
                    (self.bind(expr)?, self.bind(pattern)?, self.bind_all(escape_char.as_deref())?);
                let ignores_case = matches!(expression, Expr::ILike { .. });
                not_if(*negated, functions::like(text, pattern, escape.first(), ignores_case)?)
            }
            Expr::SimilarTo { negated, expr, pattern, escape_char: None } => {
                not_if(*negated, self.call("regexp_full_match", [&**expr, pattern])?)
            }
            Expr::Case { case_token, operand, conditions, else_result, .. } => {
                let operand = self.bind_all(operand.as_deref())?;
                let cases = self.bind_all(conditions.iter().map(|when| &when.condition))?;
                let values =
                    self.bind_all(conditions.iter().map(|when| &when.result).chain(else_result.as_deref()))?;
                Ok(functions::case(operand.first(), cases, values)?.placed(case_token.0.span.start))
            }
            Expr::Function(function) => self.function(function, expression),
            _ => self.function_with_keywords(expression),
        }
    }

    /// The functions that the parser knows, because their arguments may be parted by words.
    fn function_with_keywords(&mut self, expression: &Expr) -> Bound {
        const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        match expression {
            Expr::Extract { field, expr, .. } => {
                let time = self.bind(expr)?;
                let part = Node::text(field.to_string().trim_matches('\'')).placed(time.at);
                call_named("date_part", vec![part, time.clone()], time.at)
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                let time = self.bind(timestamp)?;
                call_named("timezone", vec![self.bind(time_zone)?, time.clone()], time.at)
            }
            Expr::Floor { expr, field } if *field == PLAIN => self.call("floor", [&**expr]),
            Expr::Ceil { expr, field } if *field == PLAIN => self.call("ceil", [&**expr]),
            Expr::Position { expr, r#in } => self.call("strpos", [&**r#in, expr]),
            Expr::Substring { expr, substring_from: None, substring_for: Some(length), .. } => {
                self.call("left", [&**expr, length])
            }
            Expr::Substring { expr, substring_from, substring_for, .. } => self.call(
                "substr",
                [&**expr].into_iter().chain(substring_from.as_deref()).chain(substring_for.as_deref()),
            ),
            Expr::Trim { expr, trim_what, trim_where, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                self.call(
                    name,
                    [&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten()),
                )
            }
            _ => Err(mistake_in(expression, "filters do not have this kind of expression")
                .with_advice("an unusual name takes double quotes")),
        }
    }

    /// Calls a function of at least one argument, and places it at the first.
    pub(super) fn call<'e>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'e Expr>) -> Bound {
        let arguments = self.bind_all(arguments)?;
        let at = arguments[0].at;
        call_named(name, arguments, at)
    }

    fn function(&mut self, function: &ast::Function, whole: &Expr) -> Bound {
        let parts: Vec<_> = function.name.0.iter().filter_map(ast::ObjectNamePart::as_ident).collect();
        let list = match &function.args {
            FunctionArguments::List(list) if list.clauses.is_empty() && function.over.is_none() => list,
            // The parser takes words such as `user` for functions.
            FunctionArguments::None => return self.named(&parts),
            _ => return Err(mistake_in(whole, "expected plain arguments")),
        };
        self.call_written(&parts, &list.args)
    }

    /// Calls a function as it was written. In `name.lower()`, what comes before the dot is the first argument.
    pub(super) fn call_written(&mut self, parts: &[&ast::Ident], arguments: &[FunctionArg]) -> Bound {
        let Some((name, before)) = parts.split_last() else { return Ok(Node::null(Type::Null)) };
        let mut nodes = if before.is_empty() { Vec::new() } else { vec![self.named(before)?] };
        for argument in arguments {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) = argument else {
                return Err(Mistake::new(name.span.start, "expected plain arguments"));
            };
            nodes.push(self.bind(argument)?);
        }
        call_named(&name.value, nodes, name.span.start)
    }

    fn is_truth(&mut self, expression: &Expr, truth: bool) -> Bound {
        compare(Test::Same, self.condition(expression)?, Node::truth(truth))
    }

    fn interval(&mut self, interval: &ast::Interval) -> Bound {
        let value = self.bind(&interval.value)?;
        match &interval.leading_field {
            Some(unit) if interval.last_field.is_none() => functions::interval_in(&unit.to_string(), value),
            _ => convert(value, &Type::Interval),
        }
    }
}

fn literal(literal: &ast::ValueWithSpan) -> Bound {
    let at = literal.span.start;
    Ok(match &literal.value {
        ast::Value::Null => Node::null(Type::Null).placed(at),
        ast::Value::Boolean(truth) => Node::truth(*truth).placed(at),
        ast::Value::Number(digits, _) => as_number(Node::text(&digits.replace('_', "")).placed(at))?,
        ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) => {
            Node::text(text).placed(at)
        }
        _ => return Err(Mistake::new(at, "expected a number, or text in single quotes")),
    })
}
