//! JSON as text: read in one pass with no tree, so that numbers keep their digits and keys their order.

mod indent;
mod members;
mod paths;
mod strings;
#[cfg(test)]
mod tests;
mod tokens;

pub use indent::indent;
pub use members::{elements, member, members};
pub use paths::{PathStyle, PathTokens, is_bare_name, is_name_character};
pub use strings::{has_invisible, minified, minify, quote, write_string};
pub use tokens::{JsonError, Scalar, Token, TokenKind, Tokens, first_token, validate};
