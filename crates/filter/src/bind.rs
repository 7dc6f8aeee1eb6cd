//! From `sqlparser`'s tree to nodes: fields are looked up, and types checked.

use std::cmp::Ordering;

use arrow_schema::{DataType, Schema};
use mapsieve_formats::FieldType;
use mapsieve_formats::attributes::value_type;
use sqlparser::ast::{
    self, BinaryOperator as Operator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, InTarget,
    Spanned, UnaryOperator,
};

use super::functions::{self, BINARY, IS_NULL, IS_SAME, NEGATE, NOT, TO_NUMBER, TO_TIME, Type, UNARY};
use super::node::{Binary, Node, Unary};
use super::reading::Reading;
use super::syntax::{MAX_DEPTH, offset, too_deep};
use super::{Filter, Mistake, Moment, Value, find_field, nearest};

type Bound<T = Typed> = Result<T, Mistake>;

#[derive(Clone)]
struct Typed(Node, Type);

impl Typed {
    fn then(self, function: Unary, result: Type) -> Self {
        match self.0 {
            Node::Constant(value) => Self(Node::Constant(function(value).unwrap_or(Value::Null)), result),
            node => Self(Node::Unary(function, Box::new(node)), result),
        }
    }

    fn negated_if(self, negated: bool) -> Self {
        if negated { self.then(NOT, Type::Bool) } else { self }
    }
}

pub fn bind(text: &str, expression: &Expr, schema: &Schema) -> Bound<Filter> {
    let mut binder = Binder { text, schema, columns: Vec::new(), readings: Vec::new(), depth: 0 };
    Ok(Filter {
        root: binder.typed(expression, Type::Bool)?.0,
        columns: binder.columns,
        readings: binder.readings,
    })
}

struct Binder<'a> {
    text: &'a str,
    schema: &'a Schema,
    columns: Vec<usize>,
    readings: Vec<Reading>,
    depth: usize,
}

impl Binder<'_> {
    fn mistake<T>(&self, at: &Expr, message: impl Into<String>) -> Bound<T> {
        let mut first = at;
        while let Expr::BinaryOp { left, .. } = first {
            first = left;
        }
        Err(Mistake { message: message.into(), at: offset(self.text, first.span().start) })
    }

    fn any(&mut self, expression: &Expr) -> Bound {
        if self.depth > 2 * MAX_DEPTH {
            return self.mistake(expression, too_deep());
        }
        self.depth += 1;
        let bound = self.node(expression);
        self.depth -= 1;
        bound
    }

    fn typed(&mut self, expression: &Expr, wanted: Type) -> Bound {
        let bound = self.any(expression)?;
        self.convert(bound, wanted, expression)
    }

    fn convert(&mut self, bound: Typed, wanted: Type, at: &Expr) -> Bound {
        let constant = |value| Typed(Node::Constant(value), wanted);
        match (&bound, wanted) {
            (Typed(_, own), _) if *own == wanted || *own == Type::Any || wanted == Type::Any => Ok(bound),
            (Typed(Node::Constant(Value::Text(text)), _), Type::Time) => match Moment::parse(text) {
                Some(moment) => Ok(constant(Value::Time(moment))),
                None => self.mistake(at, "expected a date such as '2024-01-31' or '2024-01-31 18:30'"),
            },
            (Typed(Node::Constant(Value::Text(text)), _), Type::Number) => Value::parse_number(text)
                .map_or_else(
                    || self.mistake(at, "expected a number, not text"),
                    |number| Ok(constant(number)),
                ),
            (Typed(Node::Constant(Value::Text(text)), _), Type::Bool)
                if text.to_lowercase().parse::<bool>().is_ok() =>
            {
                Ok(constant(Value::Bool(text.eq_ignore_ascii_case("true"))))
            }
            (Typed(Node::Constant(Value::Int(bit @ (0 | 1))), _), Type::Bool) => {
                Ok(constant(Value::Bool(*bit == 1)))
            }
            (Typed(Node::Constant(_), Type::Number), Type::Text | Type::Time) => {
                self.mistake(at, format!("expected {}, which takes single quotes", wanted.name()))
            }
            (Typed(node, Type::Number | Type::Text), Type::Time)
            | (Typed(node @ Node::Column(_), Type::Text), Type::Number) => {
                if let Node::Column(column) = *node
                    && !self.readings.iter().any(|own| (own.column, own.wanted) == (column, wanted))
                {
                    self.readings.push(Reading {
                        column,
                        name: self.schema.field(self.columns[column]).name().clone(),
                        wanted,
                    });
                }
                Ok(bound.then(if wanted == Type::Time { TO_TIME } else { TO_NUMBER }, wanted))
            }
            (Typed(_, own), _) => self.mistake(at, format!("expected {}, not {}", wanted.name(), own.name())),
        }
    }

    fn node(&mut self, expression: &Expr) -> Bound {
        match expression {
            Expr::Nested(inner) => self.any(inner),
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
                Ok(self.typed(expr, Type::Bool)?.negated_if(true))
            }
            Expr::UnaryOp { op: UnaryOperator::Plus, expr } => self.typed(expr, Type::Number),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
                Ok(self.typed(expr, Type::Number)?.then(NEGATE, Type::Number))
            }
            Expr::BinaryOp { op: op @ (Operator::And | Operator::Or), .. } => self.junction(op, expression),
            Expr::BinaryOp { left, op, right } => self.operation(left, op, right),
            Expr::IsNull(inner) | Expr::IsNotNull(inner) => Ok(self
                .any(inner)?
                .then(IS_NULL, Type::Bool)
                .negated_if(matches!(expression, Expr::IsNotNull(_)))),
            Expr::IsTrue(inner) => self.is(inner, true),
            Expr::IsFalse(inner) => self.is(inner, false),
            Expr::IsNotTrue(inner) => Ok(self.is(inner, true)?.negated_if(true)),
            Expr::IsNotFalse(inner) => Ok(self.is(inner, false)?.negated_if(true)),
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                let own = self.any(left)?;
                let same = Typed(Node::Binary(IS_SAME, self.pair(own, left, right, false)?), Type::Bool);
                Ok(same.negated_if(matches!(expression, Expr::IsDistinctFrom(..))))
            }
            Expr::Between { expr, negated, low, high } => {
                let own = self.repeated(expr)?;
                let above = Node::Compare(Ordering::is_ge, self.pair(own.clone(), expr, low, true)?);
                let below = Node::Compare(Ordering::is_le, self.pair(own, expr, high, true)?);
                Ok(Typed(Node::Junction(false, vec![above, below]), Type::Bool).negated_if(*negated))
            }
            Expr::In { expr, target: InTarget::List(list), negated, .. } => {
                Ok(self.among(expr, list)?.negated_if(*negated))
            }
            Expr::Like { negated, any: false, expr, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
                let folds = matches!(expression, Expr::ILike { .. });
                Ok(self.like([expr, pattern], escape_char.as_deref(), folds)?.negated_if(*negated))
            }
            Expr::Extract { field, expr, .. } => self.call(&field.to_string(), &[expr], expression),
            Expr::Cast { data_type, expr, .. } => self.call(&data_type.to_string(), &[expr], expression),
            Expr::Floor { expr, .. } => self.call("floor", &[expr], expression),
            Expr::Ceil { expr, .. } => self.call("ceil", &[expr], expression),
            Expr::Trim { expr, trim_what: None, trim_where: None, trim_characters: None } => {
                self.call("trim", &[expr], expression)
            }
            Expr::Function(function) => self.function(function, expression),
            _ => self.mistake(
                expression,
                "filters do not have this kind of expression; an unusual name takes double quotes",
            ),
        }
    }

    fn field(&mut self, name: &str, at: &Expr) -> Bound {
        let place = match find_field(self.schema, name) {
            Ok(place) => place,
            Err(error) if error.to_string().ends_with('?') => return self.mistake(at, error.to_string()),
            Err(error) => return self.mistake(at, format!("{error}. Text takes single quotes")),
        };
        if !self.columns.contains(&place) {
            self.columns.push(place);
        }
        let field = self.schema.field(place);
        let kind = match FieldType::of(field) {
            _ if field.data_type().is_null() => Type::Any,
            FieldType::Boolean => Type::Bool,
            FieldType::Integer | FieldType::Float => Type::Number,
            FieldType::Date | FieldType::Timestamp => Type::Time,
            _ => Type::Text,
        };
        Ok(Typed(Node::Column(self.columns.iter().take_while(|&&known| known != place).count()), kind))
    }

    fn literal(&self, literal: &ast::Value, at: &Expr) -> Bound {
        let (value, kind) = match literal {
            ast::Value::Null => (Some(Value::Null), Type::Any),
            ast::Value::Boolean(truth) => (Some(Value::Bool(*truth)), Type::Bool),
            ast::Value::Number(digits, _) => (Value::parse_number(digits), Type::Number),
            ast::Value::SingleQuotedString(text) => (Some(Value::Text(text.clone().into())), Type::Text),
            _ => (None, Type::Any),
        };
        value.map_or_else(
            || self.mistake(at, "expected a number, or text in single quotes"),
            |value| Ok(Typed(Node::Constant(value), kind)),
        )
    }

    fn interval(&self, interval: &ast::Interval, at: &Expr) -> Bound {
        let unit = interval.leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
        let count = if let Expr::Value(count) = &*interval.value { count.to_string() } else { String::new() };
        match functions::span(&format!("{} {unit}", count.trim_matches('\''))) {
            Some(span) => Ok(Typed(Node::Constant(Value::Int(span)), Type::Span)),
            None => {
                self.mistake(at, "expected seconds, minutes, hours, days or weeks, as in INTERVAL '2 hours'")
            }
        }
    }

    /// A whole chain at once, so that its length is no depth.
    fn junction(&mut self, operator: &Operator, mut rest: &Expr) -> Bound {
        let mut terms = Vec::new();
        while let Expr::BinaryOp { left, op, right } = rest
            && op == operator
        {
            terms.push(&**right);
            rest = left;
        }
        let terms = [rest].into_iter().chain(terms.into_iter().rev());
        let terms = terms.map(|term| Ok(self.typed(term, Type::Bool)?.0)).collect::<Bound<_>>()?;
        Ok(Typed(Node::Junction(*operator == Operator::Or, terms), Type::Bool))
    }

    fn operation(&mut self, left: &Expr, operator: &Operator, right: &Expr) -> Bound {
        let own = self.any(left)?;
        let test = match operator {
            Operator::Eq => Ordering::is_eq,
            Operator::NotEq => Ordering::is_ne,
            Operator::Lt => Ordering::is_lt,
            Operator::LtEq => Ordering::is_le,
            Operator::Gt => Ordering::is_gt,
            Operator::GtEq => Ordering::is_ge,
            _ => return self.arithmetic(own, left, operator, right),
        };
        let is_ordered = !matches!(operator, Operator::Eq | Operator::NotEq);
        Ok(Typed(Node::Compare(test, self.pair(own, left, right, is_ordered)?), Type::Bool))
    }

    fn arithmetic(&mut self, own: Typed, left: &Expr, operator: &Operator, right: &Expr) -> Bound {
        let function: Binary = match operator {
            Operator::Plus => functions::ADD,
            Operator::Minus => functions::SUBTRACT,
            Operator::Multiply => functions::MULTIPLY,
            Operator::Divide => functions::DIVIDE,
            Operator::Modulo => functions::REMAINDER,
            _ => return self.mistake(right, format!("filters have no operator {operator}")),
        };
        let other = self.any(right)?;
        let [first, second, result] = match (own.1, operator, other.1) {
            (Type::Span, Operator::Plus | Operator::Minus, Type::Span) => [Type::Span; 3],
            (Type::Time, Operator::Minus, Type::Time | Type::Text) => [Type::Time, Type::Time, Type::Span],
            (_, Operator::Plus | Operator::Minus, Type::Span)
            | (Type::Time, Operator::Plus | Operator::Minus, _) => [Type::Time, Type::Span, Type::Time],
            _ => [Type::Number; 3],
        };
        let sides = [self.convert(own, first, left)?.0, self.convert(other, second, right)?.0];
        Ok(Typed(
            match sides {
                // So that a date without its quotes is seen to be a number.
                [Node::Constant(a), Node::Constant(b)] => {
                    Node::Constant(function(a, b).unwrap_or(Value::Null))
                }
                sides => Node::Binary(function, Box::new(sides)),
            },
            result,
        ))
    }

    /// Two sides of one type. A constant gives way to a field.
    fn pair(&mut self, own: Typed, left: &Expr, right: &Expr, is_ordered: bool) -> Bound<Box<[Node; 2]>> {
        let other = self.any(right)?;
        let (lead, follower) =
            if matches!(own.0, Node::Constant(_)) { (&other, &own) } else { (&own, &other) };
        let is_date =
            matches!(&follower.0, Node::Constant(Value::Text(text)) if Moment::parse(text).is_some());
        let kind = match (lead, follower.1) {
            (_, Type::Time) => Type::Time,
            // Dates in other spellings would otherwise be ordered by their letters.
            (Typed(_, own), _) if is_date && (*own == Type::Number || (*own == Type::Text && is_ordered)) => {
                Type::Time
            }
            (Typed(Node::Column(_), Type::Text), Type::Number) => Type::Number,
            (Typed(_, own), _) => *own,
        };
        // 4.1 must equal the 4.1 that a column of 32-bit floats holds.
        let is_narrow = matches!(lead.0, Node::Column(column)
            if *value_type(self.schema.field(self.columns[column]).data_type()) == DataType::Float32);
        let narrowed = |side: Typed| match side.0 {
            Node::Constant(Value::Float(number)) if is_narrow => {
                Node::Constant(Value::Float((number as f32).into()))
            }
            node => node,
        };
        Ok(Box::new([self.convert(own, kind, left)?, self.convert(other, kind, right)?].map(narrowed)))
    }

    /// A side that is compared more than once. Were it a comparison itself, nesting would double the work.
    fn repeated(&mut self, expression: &Expr) -> Bound {
        match self.any(expression)? {
            Typed(node, Type::Bool) if !matches!(node, Node::Column(_)) => {
                self.mistake(expression, "expected a value, not a condition")
            }
            own => Ok(own),
        }
    }

    fn among(&mut self, left: &Expr, list: &[Expr]) -> Bound {
        let own = self.repeated(left)?;
        let (mut values, mut tests) = (Vec::new(), Vec::new());
        for item in list {
            match *self.pair(own.clone(), left, item, false)? {
                [Node::Column(_), Node::Constant(value)]
                    if own.1 != Type::Any && !matches!(value, Value::Null | Value::Time(_)) =>
                {
                    values.push(value);
                }
                sides => tests.push(Node::Compare(Ordering::is_eq, Box::new(sides))),
            }
        }
        if let Node::Column(column) = own.0 {
            values.sort_by(|a, b| a.compare(b).unwrap_or(Ordering::Equal));
            tests.push(Node::Among(column, values));
        }
        Ok(Typed(Node::Junction(true, tests), Type::Bool))
    }

    fn is(&mut self, expression: &Expr, truth: bool) -> Bound {
        let sides = [self.typed(expression, Type::Bool)?.0, Node::Constant(Value::Bool(truth))];
        Ok(Typed(Node::Binary(IS_SAME, Box::new(sides)), Type::Bool))
    }

    fn like(&mut self, [text, pattern]: [&Expr; 2], escape: Option<&Expr>, folds: bool) -> Bound {
        let sides = [self.typed(text, Type::Text)?, self.typed(pattern, Type::Text)?];
        let sides = sides.map(|side| if folds { side.then(functions::lower, Type::Text).0 } else { side.0 });
        let character = |at: &Expr| match self.any(at)?.0 {
            Node::Constant(Value::Text(text)) if text.chars().count() == 1 => Ok(text.chars().next()),
            _ => self.mistake(at, "expected one character in single quotes"),
        };
        Ok(Typed(Node::Like(Box::new(sides), escape.map(character).transpose()?.flatten()), Type::Bool))
    }

    fn function(&mut self, function: &ast::Function, at: &Expr) -> Bound {
        let name = function.name.to_string();
        // The parser takes words such as `user` for functions.
        let FunctionArguments::List(list) = &function.args else { return self.field(&name, at) };
        let plain = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) => Ok(argument),
            _ => self.mistake(at, "expected plain arguments"),
        });
        self.call(&name, &plain.collect::<Bound<Vec<_>>>()?, at)
    }

    fn call(&mut self, name: &str, arguments: &[&Expr], at: &Expr) -> Bound {
        let name = name.to_lowercase();
        let unary = UNARY.iter().find(|known| known.0.contains(&name.as_str()));
        match (unary, BINARY.iter().find(|known| known.0 == name), arguments) {
            (Some(&(_, takes, gives, function)), _, [argument]) => {
                Ok(self.typed(argument, takes)?.then(function, gives))
            }
            (Some(_), ..) => self.mistake(at, format!("{name} takes one argument")),
            (_, Some(&(_, function)), [text, part]) => {
                let sides = [self.typed(text, Type::Text)?.0, self.typed(part, Type::Text)?.0];
                Ok(Typed(Node::Binary(function, Box::new(sides)), Type::Bool))
            }
            (_, Some(_), _) => self.mistake(at, format!("{name} takes two arguments")),
            _ if name == "coalesce" => {
                let (mut choices, mut kind) = (Vec::new(), Type::Any);
                for argument in arguments {
                    let Typed(node, own) = self.typed(argument, kind)?;
                    kind = if kind == Type::Any { own } else { kind };
                    choices.push(node);
                }
                Ok(Typed(Node::Coalesce(choices), kind))
            }
            _ => {
                let names =
                    UNARY.iter().flat_map(|known| known.0).copied().chain(BINARY.map(|known| known.0));
                let near = nearest(&name, &names.chain(["coalesce"]).collect::<Vec<_>>());
                let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                self.mistake(at, format!("there is no function {name}{hint}"))
            }
        }
    }
}
