//! Where DuckDB's grammar differs from `sqlparser`'s generic one. Its own dialect for DuckDB reads `->` as a lambda,
//! and gives `||` and `^` the wrong precedence.

use std::any::TypeId;

use sqlparser::ast::{Expr, UnaryOperator};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

#[derive(Debug)]
pub struct FilterDialect;

macro_rules! enable {
    ($($feature:ident),*) => {
        $(fn $feature(&self) -> bool { true })*
    };
}

impl Dialect for FilterDialect {
    enable!(
        allow_extract_custom,
        allow_extract_single_quotes,
        supports_array_typedef_with_brackets,
        supports_bitwise_shift_operators,
        supports_comma_separated_trim,
        supports_extract_comma_syntax,
        supports_in_table_expression,
        supports_in_unparenthesized_expr,
        supports_nested_comments,
        supports_notnull_operator,
        supports_numeric_literal_underscores,
        supports_string_escape_constant,
        supports_tilde_like_match_operator
    );

    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        GenericDialect.is_identifier_part(character)
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        Some(Ok(match parser.peek_token_ref().token {
            Token::StringConcat | Token::Ampersand | Token::ShiftLeft | Token::ShiftRight => {
                self.prec_value(Precedence::Pipe)
            }
            Token::Caret => self.prec_value(Precedence::MulDivModOp) + 1,
            // It only ever parts the bounds of a slice.
            Token::Colon => self.prec_unknown(),
            _ => return None,
        }))
    }

    /// A minus sign binds more tightly than `^`.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        parser.consume_token(&Token::Minus).then(|| {
            let operand = parser.parse_subexpr(self.prec_value(Precedence::DoubleColon) - 1)?;
            Ok(Expr::UnaryOp { op: UnaryOperator::Minus, expr: Box::new(operand) })
        })
    }
}

/// Turns `**` into `^`, which means the same.
pub fn join_stars(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    tokens.dedup_by(|next, last| {
        let is_power = last.token == Token::Mul && next.token == Token::Mul;
        if is_power {
            last.token = Token::Caret;
        }
        is_power
    });
    tokens
}
