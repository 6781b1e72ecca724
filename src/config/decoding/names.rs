//! Whether a masking rule means a name. Hiding too much is the smaller mistake, so spelling counts for little.

/// `*` stands for any text. Letter case does not count, nor do `_` and `-`, except beside a `*`: `*_id` is not `paid`.
pub fn matches(pattern: &str, name: &[u8]) -> bool {
    let pattern = pattern.as_bytes();
    if !pattern.contains(&b'*') {
        return letters(pattern).eq(letters(name));
    }
    let is_anchor = |pair: &[u8]| pair.contains(&b'*') && pair.iter().any(is_separator);
    match pattern.windows(2).any(is_anchor) {
        true => matches_stars(&words(pattern), &words(name)) || matches_stars(&alike(pattern), &alike(name)),
        false => matches_stars(&Vec::from_iter(letters(pattern)), &Vec::from_iter(letters(name))),
    }
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b'_' | b'-')
}

fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().filter(|byte| !is_separator(byte)).map(u8::to_ascii_lowercase)
}

/// In lower case, with one kind of separator.
fn alike(text: &[u8]) -> Vec<u8> {
    text.iter().map(|byte| if is_separator(byte) { b'_' } else { byte.to_ascii_lowercase() }).collect()
}

/// The same, with `accessToken` as `access_token`.
fn words(text: &[u8]) -> Vec<u8> {
    let starts = text.chunk_by(|before, next| !(before.is_ascii_lowercase() && next.is_ascii_uppercase()));
    alike(&Vec::from_iter(starts).join(&b'_'))
}

fn matches_stars(pattern: &[u8], name: &[u8]) -> bool {
    let mut pieces = pattern.split(|&byte| byte == b'*');
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default());
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.is_some_and(|middle| {
        pieces.try_fold(middle, |rest, piece| Some(&rest[memchr::memmem::find(rest, piece)? + piece.len()..])).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_count_only_beside_a_star() {
        for (pattern, meant, others) in [
            ("card_number", &["cardNumber", "CARD-NUMBER", "_cardnumber"][..], &["card", "card_numbers"][..]),
            ("*apikey", &["x-api-key", "API_KEY"], &["api_keys"]),
            ("*_id", &["order_id", "order-ID", "orderId"], &["paid", "id"]),
            ("orders-*", &["orders_eu", "Orders-"], &["orders"]),
        ] {
            meant.iter().for_each(|name| assert!(matches(pattern, name.as_bytes()), "{pattern} {name}"));
            others.iter().for_each(|name| assert!(!matches(pattern, name.as_bytes()), "{pattern} {name}"));
        }
    }
}
