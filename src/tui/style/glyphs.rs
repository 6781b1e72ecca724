//! Every symbol that klane draws, with a stand-in for terminals that show only ASCII.

use ratatui::symbols::border;

/// The symbols on screen, in Unicode or in ASCII.
pub struct Glyphs {
    pub border: border::Set<'static>,
    pub border_focused: border::Set<'static>,
    pub ellipsis: &'static str,
    /// Between the parts of a title or a status, with its spaces.
    pub dot: &'static str,
    pub crumb: &'static str,
    pub ok: &'static str,
    pub idle: &'static str,
    pub warning: &'static str,
    pub error: &'static str,
    pub paused: &'static str,
    pub marked: &'static str,
    pub unfolded: &'static str,
    pub folded: &'static str,
    pub null: &'static str,
    pub at_least: &'static str,
    pub at_most: &'static str,
    pub unequal: &'static str,
    pub ascending: &'static str,
    pub descending: &'static str,
    pub dashes: &'static str,
    pub bars: [&'static str; 8],
    pub done: &'static str,
    pub to_do: &'static str,
}

const fn ascii_border(corner: &'static str, across: &'static str) -> border::Set<'static> {
    border::Set {
        top_left: corner,
        top_right: corner,
        bottom_left: corner,
        bottom_right: corner,
        vertical_left: "|",
        vertical_right: "|",
        horizontal_top: across,
        horizontal_bottom: across,
    }
}

impl Glyphs {
    pub const UNICODE: Self = Self {
        border: border::ROUNDED,
        border_focused: border::THICK,
        ellipsis: "…",
        dot: " · ",
        crumb: " › ",
        ok: "●",
        idle: "○",
        warning: "▲",
        error: "✗",
        paused: "‖",
        marked: "◆",
        unfolded: "▾",
        folded: "▸",
        null: "∅",
        at_least: "≥",
        at_most: "≤",
        unequal: "≠",
        ascending: "↑",
        descending: "↓",
        dashes: "┄┄",
        bars: ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"],
        done: "█",
        to_do: "░",
    };

    /// For a table that a program will read, where a mark would become part of a name.
    pub const UNMARKED: Self = Self {
        ok: "",
        idle: "",
        warning: "",
        error: "",
        marked: "",
        bars: [""; 8],
        done: "",
        to_do: "",
        ..Self::UNICODE
    };

    pub const ASCII: Self = Self {
        border: ascii_border("+", "-"),
        border_focused: ascii_border("#", "="),
        ellipsis: "~",
        dot: " | ",
        crumb: " > ",
        ok: "*",
        idle: "o",
        warning: "!",
        error: "x",
        paused: "=",
        marked: "+",
        unfolded: "-",
        folded: "+",
        null: "(/)",
        at_least: ">=",
        at_most: "<=",
        unequal: "!=",
        ascending: "^",
        descending: "v",
        dashes: "--",
        bars: ["_", ".", ",", "-", "=", "+", "*", "#"],
        done: "#",
        to_do: ".",
    };
}
