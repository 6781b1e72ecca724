//! How many terminal cells text takes, counted as ratatui draws it.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Far above any real grapheme: bounds the work on text that piles up combining marks.
const MAX_BYTES_PER_CELL: usize = 64;

pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.bytes().filter(|byte| !byte.is_ascii_control()).count();
    }
    text.graphemes(true).map(grapheme_width).sum()
}

fn grapheme_width(grapheme: &str) -> usize {
    if grapheme.contains(char::is_control) {
        return 0;
    }
    // ratatui's buffer adds a cell for each halfwidth sound mark, and columns line up only if this does too.
    grapheme.width() + grapheme.matches(['\u{ff9e}', '\u{ff9f}']).count()
}

/// Cuts `text` between graphemes so that it fits in `cells`, ending in `ellipsis` if it was cut and there is room.
pub fn truncate<'a>(text: &'a str, cells: usize, ellipsis: &str) -> Cow<'a, str> {
    if text.len() <= cells {
        return Cow::Borrowed(text);
    }
    let (ellipsis, room) = cells.checked_sub(width(ellipsis)).map_or(("", cells), |room| (ellipsis, room));
    let head = &text[..text.floor_char_boundary(cells.saturating_add(1).saturating_mul(MAX_BYTES_PER_CELL))];
    let mut used = 0;
    let mut cut = 0;
    for (at, grapheme) in head.grapheme_indices(true) {
        used += grapheme_width(grapheme);
        if used > cells {
            break;
        }
        if used <= room {
            cut = at + grapheme.len();
        }
    }
    if used <= cells && head.len() == text.len() {
        return Cow::Borrowed(text);
    }
    Cow::Owned([&text[..cut], ellipsis].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAMILY: &str = "👩\u{200d}👩\u{200d}👧";

    #[test]
    fn width_counts_cells() {
        for (text, cells) in [("abc", 3), ("東京", 4), (FAMILY, 2), ("e\u{301}", 1), ("a\n", 1), ("é\n", 1)] {
            assert_eq!(width(text), cells, "{text:?}");
        }
    }

    #[test]
    fn width_agrees_with_the_screen_buffer() {
        for text in ["東京", FAMILY, "ｶﾞ", "🇸🇪", "❤\u{fe0f}", "لا", "नमस्ते", "é\t"] {
            let mut buffer = ratatui::buffer::Buffer::empty(ratatui::layout::Rect::new(0, 0, 20, 1));
            let (end, _) = buffer.set_stringn(0, 0, text, 20, ratatui::style::Style::new());
            assert_eq!(width(text), usize::from(end), "{text:?}");
        }
    }

    #[test]
    fn a_cut_never_splits_a_grapheme_or_overflows() {
        assert_eq!(truncate("abcdef", 6, "…"), "abcdef");
        assert_eq!(truncate("abcdef", 5, "…"), "abcd…");
        assert_eq!(truncate("東京都", 6, "…"), "東京都");
        assert_eq!(truncate("東京都", 4, "…"), "東…");
        assert_eq!(truncate(&FAMILY.repeat(3), 5, "…"), format!("{FAMILY}{FAMILY}…"));
        assert_eq!(truncate("abcdef", 2, "..."), "ab");
        assert_eq!(truncate("abcdef", 0, "…"), "");
    }

    #[test]
    fn endless_combining_marks_are_cut() {
        let pile = format!("e{}", "\u{301}".repeat(100_000));
        assert!(truncate(&pile, 10, "…").len() < 1000);
    }
}
