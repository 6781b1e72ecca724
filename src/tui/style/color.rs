//! What the terminal can show, and the nearest colour where it cannot show the one asked for.

use ratatui::style::Color;

/// How many colours the terminal has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    None,
    Ansi16,
    Ansi256,
    #[default]
    True,
}

/// What the terminal can show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Display {
    pub depth: Depth,
    pub light_background: bool,
    pub unicode: bool,
}

impl Display {
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| variable(name).filter(|value| !value.is_empty()).map(|value| value.to_lowercase());
        let term = set("TERM").unwrap_or_default();
        let primitive = term == "dumb" || term.starts_with("vt");
        let known_true = ["direct", "kitty", "alacritty", "ghostty", "wezterm", "foot"];
        let depth = if set("NO_COLOR").is_some() || primitive {
            Depth::None
        } else if matches!(set("COLORTERM").as_deref(), Some("truecolor" | "24bit"))
            || known_true.iter().any(|name| term.contains(name))
        {
            Depth::True
        } else if term.contains("256") {
            Depth::Ansi256
        } else {
            Depth::Ansi16
        };
        // Containers and SSH sessions often set no locale at all, on terminals that do speak UTF-8.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
        let unicode = !primitive && term != "linux" && locale.is_none_or(|locale| locale.contains("utf"));
        let light_background = set("COLORFGBG").is_some_and(|pair| matches!(pair.rsplit(';').next(), Some("7" | "15")));
        Self { depth, light_background, unicode }
    }

    /// A colour as a user writes it, as near as the terminal can show it.
    pub fn color(self, written: &str) -> Option<Color> {
        parse(&normal(written)).map(|color| degrade(color, self.depth))
    }
}

pub const ANSI: [(&str, Color); 16] = [
    ("black", Color::Black),
    ("red", Color::Red),
    ("green", Color::Green),
    ("yellow", Color::Yellow),
    ("blue", Color::Blue),
    ("magenta", Color::Magenta),
    ("cyan", Color::Cyan),
    ("white", Color::Gray),
    ("bright-black", Color::DarkGray),
    ("bright-red", Color::LightRed),
    ("bright-green", Color::LightGreen),
    ("bright-yellow", Color::LightYellow),
    ("bright-blue", Color::LightBlue),
    ("bright-magenta", Color::LightMagenta),
    ("bright-cyan", Color::LightCyan),
    ("bright-white", Color::White),
];

/// Letter case is free, and `_` may stand for `-`.
pub fn normal(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

pub fn parse(word: &str) -> Option<Color> {
    if let Some(hex) = word.strip_prefix('#').filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit())) {
        let value = u32::from_str_radix(hex, 16).ok()?;
        let doubled = |shift: u32| (value >> shift & 0xf) as u8 * 0x11;
        return match hex.len() {
            6 => Some(Color::from_u32(value)),
            3 => Some(Color::Rgb(doubled(8), doubled(4), doubled(0))),
            _ => None,
        };
    }
    match word.parse::<u8>() {
        Ok(index) => Some(ANSI.get(usize::from(index)).map_or(Color::Indexed(index), |&(_, color)| color)),
        Err(_) if word == "default" => Some(Color::Reset),
        Err(_) => ANSI.iter().find(|(name, _)| *name == word).map(|&(_, color)| color),
    }
}

pub fn degrade(color: Color, depth: Depth) -> Color {
    match (color, depth) {
        (_, Depth::None) => Color::Reset,
        (Color::Rgb(red, green, blue), Depth::Ansi256) => Color::Indexed(nearest_of_256([red, green, blue])),
        (Color::Rgb(red, green, blue), Depth::Ansi16) => nearest_of_16([red, green, blue]),
        (Color::Indexed(index @ 16..), Depth::Ansi16) => nearest_of_16(rgb_of(index)),
        _ => color,
    }
}

/// The colour of an index from 16 up: a 6x6x6 cube, then 24 greys. The first 16 are the user's to choose.
fn rgb_of(index: u8) -> [u8; 3] {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match index {
        232.. => [8 + 10 * (index - 232); 3],
        _ => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
    }
}

fn nearest_of_256(rgb: [u8; 3]) -> u8 {
    let distance = |&index: &u8| -> u32 {
        rgb_of(index).into_iter().zip(rgb).map(|(theirs, ours)| u32::from(theirs.abs_diff(ours)).pow(2)).sum()
    };
    (16..=255).min_by_key(distance).unwrap_or(16)
}

/// Goes by hue. By distance, every pastel would turn grey, and errors would look like successes.
fn nearest_of_16(rgb: [u8; 3]) -> Color {
    let (low, high) = (rgb[0].min(rgb[1]).min(rgb[2]), rgb[0].max(rgb[1]).max(rgb[2]));
    if high - low < 48 {
        return match high {
            0..48 => Color::Black,
            48..150 => Color::DarkGray,
            150..225 => Color::Gray,
            _ => Color::White,
        };
    }
    let strong = rgb.map(|channel| usize::from(channel > low.midpoint(high)));
    ANSI[strong[0] + 2 * strong[1] + 4 * strong[2] + if high > 220 { 8 } else { 0 }].1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(variables: &str) -> Display {
        Display::detect(|name| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
        })
    }

    #[test]
    fn the_environment_sets_the_depth_and_the_glyphs() {
        assert_eq!(detect("TERM=xterm-256color COLORTERM=truecolor").depth, Depth::True);
        assert_eq!(detect("TERM=tmux-256color NO_COLOR=").depth, Depth::Ansi256);
        assert_eq!(detect("TERM=xterm").depth, Depth::Ansi16);
        assert_eq!(detect("COLORTERM=truecolor NO_COLOR=1").depth, Depth::None);
        assert!(detect("TERM=xterm").unicode && detect("LANG=C.UTF-8").unicode);
        assert!(!detect("LC_ALL=C LANG=C.UTF-8").unicode && !detect("TERM=vt100").unicode);
        assert!(detect("COLORFGBG=0;15").light_background && !detect("COLORFGBG=15;0").light_background);
    }

    #[test]
    fn colours_keep_their_hue_as_they_degrade() {
        let degraded = |word, depth| degrade(parse(word).unwrap(), depth);
        assert_eq!(degraded("#5fafff", Depth::Ansi256), Color::Indexed(75));
        assert_eq!(degraded("#f4717f", Depth::Ansi16), Color::LightRed);
        assert_eq!(degraded("#6cc788", Depth::Ansi16), Color::Green);
        assert_eq!(degraded("244", Depth::Ansi16), Color::DarkGray);
        assert_eq!(degraded("#fa0", Depth::True), Color::Rgb(0xff, 0xaa, 0));
    }
}
