//! Lists as people type them.

/// Splits at spaces, and at the commas that are outside a glob's braces.
pub fn topic_list(text: &str) -> Vec<String> {
    let mut depth = 0;
    let separates = |character: char| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        (character == ',' && depth <= 0) || character.is_whitespace()
    };
    text.split(separates).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_globs_braces_keep_their_commas() {
        assert_eq!(topic_list("a, b.{c,d},\r\n"), ["a", "b.{c,d}"]);
    }
}
