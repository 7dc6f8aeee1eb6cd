//! From text to `sqlparser`'s tree.

use sqlparser::ast::Expr;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::Mistake;

const MAX_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 100;

/// A chain of terms is a tree as deep as it is long, and is dropped by recursion.
const STACK_BYTES: usize = 256 << 20;

/// Hands the tree to `consume`, on a thread whose stack has room for it.
pub fn parse<T: Send>(
    text: &str,
    consume: impl FnOnce(&Expr) -> Result<T, Mistake> + Send,
) -> Result<T, Mistake> {
    let whole = |message: String| Mistake { message, at: 0 };
    if text.len() > MAX_BYTES {
        return Err(whole("a filter may be up to 1 MiB long".into()));
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let running =
            thread.spawn_scoped(scope, || consume(&tree(text)?)).map_err(|cause| whole(cause.to_string()))?;
        running.join().unwrap_or_else(|_| Err(whole("reading the filter crashed".into())))
    })
}

fn tree(text: &str) -> Result<Expr, Mistake> {
    let mistake = |message: String, at: Location| Mistake { message, at: offset(text, at) };
    let tokens = Tokenizer::new(&GenericDialect {}, text).tokenize_with_location().map_err(|error| {
        let is_open = error.message.contains("Unterminated") || error.message.contains("close delimiter");
        mistake(if is_open { "this quote is never closed".into() } else { error.message }, error.location)
    })?;
    let mut depth = 0_usize;
    for token in &tokens {
        depth = (depth + usize::from(token.token == Token::LParen))
            .saturating_sub((token.token == Token::RParen).into());
        if depth > MAX_DEPTH {
            return Err(mistake(too_deep(), token.span.start));
        }
    }
    let mut parser = Parser::new(&GenericDialect {})
        .with_recursion_limit(4 * MAX_DEPTH)
        .with_tokens_with_locations(tokens);
    let parsed = parser.parse_expr();
    let next = parser.peek_token();
    match parsed {
        Ok(expression) if next.token == Token::EOF => Ok(expression),
        Ok(_) => {
            Err(mistake(format!("expected an operator, AND or OR before {}", next.token), next.span.start))
        }
        Err(ParserError::RecursionLimitExceeded) => Err(Mistake { message: too_deep(), at: 0 }),
        Err(ParserError::ParserError(message) | ParserError::TokenizerError(message)) => {
            // The parser gives the place only within its message.
            let (message, place) = message.rsplit_once(" at Line: ").unwrap_or((&message, ""));
            let place = place
                .split_once(", Column: ")
                .and_then(|(line, column)| Some(Location::new(line.parse().ok()?, column.parse().ok()?)));
            let message = message
                .replace("Expected:", "expected")
                .replace("found: EOF", "but it ends")
                .replace("found:", "not");
            Err(mistake(message, place.unwrap_or(Location::empty())))
        }
    }
}

pub fn too_deep() -> String {
    format!("a filter may be nested up to {MAX_DEPTH} deep")
}

/// In characters. An empty location is the end.
pub fn offset(text: &str, at: Location) -> usize {
    let Some(line) = at.line.checked_sub(1) else { return text.chars().count() };
    let before: usize = text.split_inclusive('\n').take(line as usize).map(|line| line.chars().count()).sum();
    before + at.column.saturating_sub(1) as usize
}
