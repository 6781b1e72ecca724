//! What the user may have meant.

const MAX_SUGGESTIONS: usize = 3;
/// Edit distance is quadratic, and no name that a person types is longer.
const MAX_NAME_BYTES: usize = 512;

/// Up to three candidates that resemble `name`, best first: another case, a slip of the finger, or a longer name.
pub fn near_misses<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if name.len() > MAX_NAME_BYTES {
        return Vec::new();
    }
    let wanted = name.to_lowercase();
    let length = wanted.chars().count();
    let slips = (length / 3).clamp(1, 3);
    let mut ranked: Vec<_> = candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len() <= MAX_NAME_BYTES)
        .filter_map(|candidate| {
            let folded = candidate.to_lowercase();
            let distance = strsim::osa_distance(&wanted, &folded);
            let close = distance <= slips && distance < length;
            (close || (length >= 3 && folded.contains(&wanted))).then_some((distance, candidate))
        })
        .collect();
    ranked.sort_unstable();
    ranked.dedup();
    ranked.into_iter().take(MAX_SUGGESTIONS).map(|(_, candidate)| candidate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_slips_other_cases_and_longer_names() {
        let names = ["orders", "orders-dlq", "payments", "status"];
        assert_eq!(near_misses("ordres", names), ["orders"]);
        assert_eq!(near_misses("order", names), ["orders", "orders-dlq"]);
        assert_eq!(near_misses("STATUS", names), ["status"]);
        assert!(near_misses("invoices", names).is_empty());
        assert_eq!(near_misses("ab", ["ab1", "ab2", "ab3", "ab4"]).len(), 3);
    }
}
