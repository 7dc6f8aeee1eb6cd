//! From `sqlparser`'s tree to nodes: fields are looked up, and types checked.

use std::cmp::Ordering;

use arrow_schema::{DataType, Schema};
use mapsieve_core::{Cause, Error, Result};
use mapsieve_formats::FieldType;
use mapsieve_formats::attributes::value_type;
use sqlparser::ast::{
    self, BinaryOperator as Operator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, InTarget,
    Spanned, UnaryOperator,
};

use crate::coercion::Coercion;
use crate::fields::{advice_on_field, field_index, most_similar};
use crate::functions::{
    self, FUNCTIONS, IS_NULL, IS_SAME, NEGATE, NOT, TEXT_TESTS, TO_NUMBER, TO_TIME, Type,
};
use crate::node::{Binary, Node, Unary};
use crate::syntax::{MAX_DEPTH, error_at, too_deep};
use crate::value::{Moment, Value};

/// A node, and the type of its value.
#[derive(Clone)]
struct Typed {
    node: Node,
    kind: Type,
}

impl Typed {
    fn constant(value: Value<'static>, kind: Type) -> Self {
        Self { node: Node::Constant(value), kind }
    }

    fn condition(node: Node) -> Self {
        Self { node, kind: Type::Bool }
    }

    /// Applies a function whose result is of type `kind`. A constant is folded at once.
    fn apply(self, function: Unary, kind: Type) -> Self {
        match self.node {
            Node::Constant(value) => Self::constant(function(value).unwrap_or(Value::Null), kind),
            node => Self { node: Node::Unary(function, Box::new(node)), kind },
        }
    }

    fn negated_if(self, negated: bool) -> Self {
        if negated { self.apply(NOT, Type::Bool) } else { self }
    }
}

/// Turns expressions into nodes, and collects the columns that they read.
pub struct Binder<'a> {
    text: &'a str,
    schema: &'a Schema,
    /// The indices in the schema of the columns read so far.
    pub columns: Vec<usize>,
    pub coercions: Vec<Coercion>,
    depth: usize,
}

impl<'a> Binder<'a> {
    pub fn new(text: &'a str, schema: &'a Schema) -> Self {
        Self { text, schema, columns: Vec::new(), coercions: Vec::new(), depth: 0 }
    }

    /// Binds an expression that has to be true or false.
    pub fn condition(&mut self, expression: &Expr) -> Result<Node> {
        Ok(self.bind_as(expression, Type::Bool)?.node)
    }

    /// An error that points at the start of an expression.
    fn error(&self, mut at: &Expr, message: impl Into<Cause>) -> Error {
        while let Expr::BinaryOp { left, .. } = at {
            at = left;
        }
        error_at(self.text, at.span().start, message)
    }

    fn bind(&mut self, expression: &Expr) -> Result<Typed> {
        if self.depth > 2 * MAX_DEPTH {
            return Err(self.error(expression, too_deep()));
        }
        self.depth += 1;
        let bound = self.node(expression);
        self.depth -= 1;
        bound
    }

    fn bind_as(&mut self, expression: &Expr, wanted: Type) -> Result<Typed> {
        let bound = self.bind(expression)?;
        self.convert(bound, wanted, expression)
    }

    fn convert(&mut self, bound: Typed, wanted: Type, at: &Expr) -> Result<Typed> {
        let constant = |value| Typed::constant(value, wanted);
        match (&bound.node, bound.kind, wanted) {
            (_, kind, _) if kind == wanted || kind == Type::Any || wanted == Type::Any => Ok(bound),
            (Node::Constant(Value::Text(text)), _, Type::Time) => Moment::parse(text)
                .map(|moment| constant(Value::Time(moment)))
                .ok_or_else(|| self.error(at, "expected a date such as '2024-01-31' or '2024-01-31 18:30'")),
            (Node::Constant(Value::Text(text)), _, Type::Number) => Value::parse_number(text)
                .map(constant)
                .ok_or_else(|| self.error(at, "expected a number, not text")),
            (Node::Constant(Value::Text(text)), _, Type::Bool)
                if let Ok(truth) = text.to_lowercase().parse() =>
            {
                Ok(constant(Value::Bool(truth)))
            }
            (Node::Constant(Value::Int(bit @ (0 | 1))), _, Type::Bool) => {
                Ok(constant(Value::Bool(*bit == 1)))
            }
            (Node::Constant(_), Type::Number, Type::Text | Type::Time) => {
                Err(self.error(at, format!("expected {}, which takes single quotes", wanted.name())))
            }
            (_, Type::Number | Type::Text, Type::Time) | (Node::Column(_), Type::Text, Type::Number) => {
                if let Node::Column(column) = bound.node
                    && !self.coercions.iter().any(|known| (known.column, known.wanted) == (column, wanted))
                {
                    let name = self.schema.field(self.columns[column]).name().clone();
                    self.coercions.push(Coercion { column, name, wanted });
                }
                Ok(bound.apply(if wanted == Type::Time { TO_TIME } else { TO_NUMBER }, wanted))
            }
            (_, kind, _) => Err(self.error(at, format!("expected {}, not {}", wanted.name(), kind.name()))),
        }
    }

    fn node(&mut self, expression: &Expr) -> Result<Typed> {
        match expression {
            Expr::Nested(inner) => self.bind(inner),
            Expr::Identifier(name) => self.field(&name.value, expression),
            Expr::CompoundIdentifier(parts) => self.field(
                &parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join("."),
                expression,
            ),
            Expr::Value(value) => self.literal(&value.value, expression),
            Expr::TypedString(typed) => {
                self.call(&typed.data_type.to_string(), &[&Expr::Value(typed.value.clone())], expression)
            }
            Expr::Interval(interval) => self.interval(interval, expression),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
                Ok(self.bind_as(expr, Type::Bool)?.negated_if(true))
            }
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => self.bind_as(expr, Type::Number),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
                Ok(self.bind_as(expr, Type::Number)?.apply(NEGATE, Type::Number))
            }
            Expr::BinaryOp { op: op @ (Operator::And | Operator::Or), .. } => self.junction(op, expression),
            Expr::BinaryOp { left, op, right } => self.operation(left, op, right),
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => Ok(self
                .bind(inner)?
                .apply(IS_NULL, Type::Bool)
                .negated_if(matches!(expression, Expr::IsNotNull(_)))),
            Expr::IsTrue(inner) => self.is_truth(inner, true),
            Expr::IsFalse(inner) => self.is_truth(inner, false),
            Expr::IsNotTrue(inner) => Ok(self.is_truth(inner, true)?.negated_if(true)),
            Expr::IsNotFalse(inner) => Ok(self.is_truth(inner, false)?.negated_if(true)),
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                let first = self.bind(left)?;
                let same =
                    Typed::condition(Node::Binary(IS_SAME, self.comparable(first, left, right, false)?));
                Ok(same.negated_if(matches!(expression, Expr::IsDistinctFrom(..))))
            }
            Expr::Between { expr, negated, low, high } => {
                let operand = self.repeated_operand(expr)?;
                let above =
                    Node::Compare(Ordering::is_ge, self.comparable(operand.clone(), expr, low, true)?);
                let below = Node::Compare(Ordering::is_le, self.comparable(operand, expr, high, true)?);
                Ok(Typed::condition(Node::Junction { deciding: false, terms: vec![above, below] })
                    .negated_if(*negated))
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                Ok(self.in_list(expr, list)?.negated_if(*negated))
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                let ignores_case = matches!(expression, Expr::ILike { .. });
                Ok(self.like(expr, pattern, escape_char.as_deref(), ignores_case)?.negated_if(*negated))
            }
            Expr::Extract { field, expr, .. } => self.call(&field.to_string(), &[expr], expression),
            Expr::Cast { data_type, expr, .. } => self.call(&data_type.to_string(), &[expr], expression),
            Expr::Floor { expr, .. } => self.call("floor", &[expr], expression),
            Expr::Ceil { expr, .. } => self.call("ceil", &[expr], expression),
            Expr::Trim { expr, trim_what: None, trim_where: None, trim_characters: None } => {
                self.call("trim", &[expr], expression)
            }
            Expr::Function(function) => self.function(function, expression),
            _ => Err(self
                .error(expression, "filters do not have this kind of expression")
                .with_advice("an unusual name takes double quotes")),
        }
    }

    fn field(&mut self, name: &str, at: &Expr) -> Result<Typed> {
        let index = field_index(self.schema, name).ok_or_else(|| {
            let advice = advice_on_field(self.schema, name, ". Text takes single quotes");
            self.error(at, format!("there is no field '{name}'")).with_advice(advice)
        })?;
        let column = self.columns.iter().position(|&known| known == index).unwrap_or_else(|| {
            self.columns.push(index);
            self.columns.len() - 1
        });
        let field = self.schema.field(index);
        let kind = match FieldType::of(field) {
            _ if field.data_type().is_null() => Type::Any,
            FieldType::Boolean => Type::Bool,
            FieldType::Integer | FieldType::Float => Type::Number,
            FieldType::Date | FieldType::Timestamp => Type::Time,
            _ => Type::Text,
        };
        Ok(Typed { node: Node::Column(column), kind })
    }

    fn literal(&self, literal: &ast::Value, at: &Expr) -> Result<Typed> {
        Ok(match literal {
            ast::Value::Null => Typed::constant(Value::Null, Type::Any),
            ast::Value::Boolean(truth) => Typed::constant(Value::Bool(*truth), Type::Bool),
            ast::Value::Number(digits, _) if let Some(number) = Value::parse_number(digits) => {
                Typed::constant(number, Type::Number)
            }
            ast::Value::SingleQuotedString(text) => {
                Typed::constant(Value::Text(text.clone().into()), Type::Text)
            }
            _ => return Err(self.error(at, "expected a number, or text in single quotes")),
        })
    }

    fn interval(&self, interval: &ast::Interval, at: &Expr) -> Result<Typed> {
        let unit = interval.leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
        let count = if let Expr::Value(count) = &*interval.value { count.to_string() } else { String::new() };
        let nanoseconds = functions::parse_interval(&format!("{} {unit}", count.trim_matches('\'')))
            .ok_or_else(|| {
                self.error(at, "expected seconds, minutes, hours, days or weeks, as in INTERVAL '2 hours'")
            })?;
        Ok(Typed::constant(Value::Int(nanoseconds), Type::Interval))
    }

    /// Binds a whole chain of AND or of OR at once, so that its length does not count as depth.
    fn junction(&mut self, operator: &Operator, mut rest: &Expr) -> Result<Typed> {
        let mut terms = Vec::new();
        while let Expr::BinaryOp { left, op, right } = rest
            && op == operator
        {
            terms.push(&**right);
            rest = left;
        }
        terms.push(rest);
        let terms = terms.into_iter().rev().map(|term| self.condition(term)).collect::<Result<_>>()?;
        Ok(Typed::condition(Node::Junction { deciding: *operator == Operator::Or, terms }))
    }

    fn operation(&mut self, left: &Expr, operator: &Operator, right: &Expr) -> Result<Typed> {
        let first = self.bind(left)?;
        let test = match operator {
            Operator::Eq => Ordering::is_eq,
            Operator::NotEq => Ordering::is_ne,
            Operator::Lt => Ordering::is_lt,
            Operator::LtEq => Ordering::is_le,
            Operator::Gt => Ordering::is_gt,
            Operator::GtEq => Ordering::is_ge,
            _ => return self.arithmetic(first, left, operator, right),
        };
        let is_ordered = !matches!(operator, Operator::Eq | Operator::NotEq);
        Ok(Typed::condition(Node::Compare(test, self.comparable(first, left, right, is_ordered)?)))
    }

    /// Binds `+`, `-`, `*`, `/` or `%`. `first` is `left`, already bound.
    fn arithmetic(&mut self, first: Typed, left: &Expr, operator: &Operator, right: &Expr) -> Result<Typed> {
        use Type::{Interval, Number, Text, Time};
        let function: Binary = match operator {
            Operator::Plus => functions::ADD,
            Operator::Minus => functions::SUBTRACT,
            Operator::Multiply => functions::MULTIPLY,
            Operator::Divide => functions::DIVIDE,
            Operator::Modulo => functions::REMAINDER,
            _ => return Err(self.error(right, format!("filters have no operator {operator}"))),
        };
        let second = self.bind(right)?;
        let is_additive = matches!(operator, Operator::Plus | Operator::Minus);
        let (first_kind, second_kind, kind) = match (first.kind, second.kind) {
            (Interval, Interval) if is_additive => (Interval, Interval, Interval),
            (Time, Time | Text) if *operator == Operator::Minus => (Time, Time, Interval),
            (_, Interval) | (Time, _) if is_additive => (Time, Interval, Time),
            _ => (Number, Number, Number),
        };
        let sides =
            [self.convert(first, first_kind, left)?.node, self.convert(second, second_kind, right)?.node];
        let node = match sides {
            // Constants are folded, so that a date without its quotes is seen to be a number.
            [Node::Constant(a), Node::Constant(b)] => Node::Constant(function(a, b).unwrap_or(Value::Null)),
            sides => Node::Binary(function, Box::new(sides)),
        };
        Ok(Typed { node, kind })
    }

    /// Converts the two sides of a comparison to one type, in which a constant gives way to a field.
    /// `first` is `left`, already bound.
    fn comparable(
        &mut self,
        first: Typed,
        left: &Expr,
        right: &Expr,
        is_ordered: bool,
    ) -> Result<Box<[Node; 2]>> {
        let second = self.bind(right)?;
        let (lead, follower) =
            if matches!(first.node, Node::Constant(_)) { (&second, &first) } else { (&first, &second) };
        let is_date =
            matches!(&follower.node, Node::Constant(Value::Text(text)) if Moment::parse(text).is_some());
        let kind = match (lead.kind, follower.kind) {
            (_, Type::Time) => Type::Time,
            (Type::Number, _) if is_date => Type::Time,
            // Dates in other spellings would otherwise be ordered by their letters.
            (Type::Text, _) if is_date && is_ordered => Type::Time,
            (Type::Text, Type::Number) if matches!(lead.node, Node::Column(_)) => Type::Number,
            (kind, _) => kind,
        };
        // 4.1 must equal the 4.1 that a column of 32-bit floats holds.
        let is_narrow = matches!(lead.node, Node::Column(column)
            if *value_type(self.schema.field(self.columns[column]).data_type()) == DataType::Float32);
        let narrowed = |side: Typed| match side.node {
            Node::Constant(Value::Float(number)) if is_narrow => {
                Node::Constant(Value::Float((number as f32).into()))
            }
            node => node,
        };
        Ok(Box::new([self.convert(first, kind, left)?, self.convert(second, kind, right)?].map(narrowed)))
    }

    /// Binds a side that is compared more than once. It may not be a comparison itself, or nesting would double
    /// the work at each level.
    fn repeated_operand(&mut self, expression: &Expr) -> Result<Typed> {
        let operand = self.bind(expression)?;
        if operand.kind == Type::Bool && !matches!(operand.node, Node::Column(_)) {
            return Err(self.error(expression, "expected a value, not a condition"));
        }
        Ok(operand)
    }

    fn in_list(&mut self, left: &Expr, list: &[Expr]) -> Result<Typed> {
        let operand = self.repeated_operand(left)?;
        let (mut values, mut terms) = (Vec::new(), Vec::new());
        for item in list {
            match *self.comparable(operand.clone(), left, item, false)? {
                [Node::Column(_), Node::Constant(value)]
                    if operand.kind != Type::Any && !matches!(value, Value::Null | Value::Time(_)) =>
                {
                    values.push(value);
                }
                sides => terms.push(Node::Compare(Ordering::is_eq, Box::new(sides))),
            }
        }
        if let Node::Column(column) = operand.node {
            values.sort_by(|a, b| a.compare(b).unwrap_or(Ordering::Equal));
            terms.push(Node::InList { column, values });
        }
        Ok(Typed::condition(Node::Junction { deciding: true, terms }))
    }

    /// Binds `IS TRUE` or `IS FALSE`.
    fn is_truth(&mut self, expression: &Expr, truth: bool) -> Result<Typed> {
        let sides = [self.condition(expression)?, Node::Constant(Value::Bool(truth))];
        Ok(Typed::condition(Node::Binary(IS_SAME, Box::new(sides))))
    }

    fn like(
        &mut self,
        text: &Expr,
        pattern: &Expr,
        escape: Option<&Expr>,
        ignores_case: bool,
    ) -> Result<Typed> {
        let [text, pattern] =
            [self.bind_as(text, Type::Text)?, self.bind_as(pattern, Type::Text)?].map(|side| {
                Box::new(if ignores_case { side.apply(functions::lower, Type::Text) } else { side }.node)
            });
        let character = |at: &Expr| match self.bind(at)?.node {
            Node::Constant(Value::Text(text)) if let Ok(character) = text.parse() => Ok(character),
            _ => Err(self.error(at, "expected one character in single quotes")),
        };
        Ok(Typed::condition(Node::Like { text, pattern, escape: escape.map(character).transpose()? }))
    }

    fn function(&mut self, function: &ast::Function, at: &Expr) -> Result<Typed> {
        let name = function.name.to_string();
        // The parser takes words such as `user` for functions.
        let FunctionArguments::List(list) = &function.args else { return self.field(&name, at) };
        let plain = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => Ok(argument),
            _ => Err(self.error(at, "expected plain arguments")),
        });
        self.call(&name, &plain.collect::<Result<Vec<_>>>()?, at)
    }

    fn call(&mut self, name: &str, arguments: &[&Expr], at: &Expr) -> Result<Typed> {
        let name = name.to_lowercase();
        if let Some(function) = FUNCTIONS.iter().find(|function| function.names.contains(&name.as_str())) {
            let [argument] = arguments else {
                return Err(self.error(at, format!("{name} takes one argument")));
            };
            Ok(self.bind_as(argument, function.argument)?.apply(function.apply, function.result))
        } else if let Some(&(_, test)) = TEXT_TESTS.iter().find(|&&(known, _)| known == name) {
            let [text, part] = arguments else {
                return Err(self.error(at, format!("{name} takes two arguments")));
            };
            let sides = [self.bind_as(text, Type::Text)?.node, self.bind_as(part, Type::Text)?.node];
            Ok(Typed::condition(Node::Binary(test, Box::new(sides))))
        } else if name == "coalesce" {
            let (mut choices, mut kind) = (Vec::new(), Type::Any);
            for argument in arguments {
                let choice = self.bind_as(argument, kind)?;
                kind = if kind == Type::Any { choice.kind } else { kind };
                choices.push(choice.node);
            }
            Ok(Typed { node: Node::Coalesce(choices), kind })
        } else {
            let names = FUNCTIONS.iter().flat_map(|function| function.names).copied();
            let names: Vec<_> = names.chain(TEXT_TESTS.map(|(name, _)| name)).chain(["coalesce"]).collect();
            let error = self.error(at, format!("there is no function {name}"));
            Err(match most_similar(&name, &names) {
                Some(similar) => error.with_advice(format!("did you mean {similar}?")),
                None => error,
            })
        }
    }
}
