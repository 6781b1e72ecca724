//! Themes: a style for each role, written over a palette of named colours.

use std::collections::HashMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use super::color::{self, Depth, Display, normal};
use crate::model::{ErrorCode, Problem};
use crate::tui::files::{Entries, FileKind, in_file_order, suggest};

const THEMES: FileKind = FileKind {
    noun: "theme",
    code: ErrorCode::BadTheme,
    folder: "themes",
    built_in: &[
        ("dark", include_str!("../../../themes/dark.toml")),
        ("light", include_str!("../../../themes/light.toml")),
        ("ember", include_str!("../../../themes/ember.toml")),
        ("ansi", include_str!("../../../themes/ansi.toml")),
        ("mono", include_str!("../../../themes/mono.toml")),
    ],
};

const MODIFIERS: [(&str, Modifier); 5] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underlined", Modifier::UNDERLINED),
    ("reversed", Modifier::REVERSED),
];

macro_rules! roles {
    ($($field:ident $name:literal,)*) => {
        /// A role that no file sets is plain text.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Theme { $(pub $field: Style,)* }

        const ROLES: &[&str] = &[$($name,)*];

        impl Theme {
            fn role(&mut self, name: &str) -> Option<&mut Style> {
                match name { $($name => Some(&mut self.$field),)* _ => None }
            }
        }
    };
}

roles! {
    text "text",
    muted "muted",
    accent "accent",
    brand "brand",
    production "production",
    border "border",
    border_focused "border-focused",
    title "title",
    heading "heading",
    selection "selection",
    key "key",
    ok "ok",
    warning "warning",
    error "error",
    matched "match",
    chart "chart",
    record_key "record-key",
    field "field",
    string "string",
    number "number",
    literal "literal",
    punctuation "punctuation",
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "inherits")]
    _inherits: Option<String>,
    #[serde(default)]
    palette: Entries,
    #[serde(default)]
    roles: Entries,
}

impl Theme {
    pub fn names(config_dir: &Path) -> Vec<String> {
        THEMES.names(config_dir)
    }

    /// With no name, the built-in theme that suits the display.
    pub fn load(name: Option<&str>, config_dir: &Path, display: Display) -> Result<Self, Problem> {
        let name = name.unwrap_or(match display.depth {
            Depth::Ansi16 => "ansi",
            _ if display.light_background => "light",
            _ => "dark",
        });
        let theme = Self::read(name, config_dir, display.depth)?;
        // Stripped of colour, a theme could lose its selection and its matches.
        if display.depth == Depth::None { Self::read("mono", config_dir, Depth::None) } else { Ok(theme) }
    }

    fn read(name: &str, config_dir: &Path, depth: Depth) -> Result<Self, Problem> {
        let sources = THEMES.with_ancestors(name, config_dir)?;
        let files = sources.iter().map(|source| source.parse::<File>()).collect::<Result<Vec<_>, _>>()?;

        // The whole palette comes first, so that an heir's colours reach the roles that it inherits.
        let mut palette = HashMap::new();
        for (source, file) in sources.iter().zip(&files) {
            for (name, value) in in_file_order(&file.palette) {
                let color = color::parse(&normal(value.get_ref())).ok_or_else(|| {
                    let next_step = "Write \"#rrggbb\", a number up to 255, or a name such as \"bright-blue\".";
                    source.problem(value.span(), format!("`{}` is not a colour", value.get_ref()), next_step)
                })?;
                palette.insert(normal(name.get_ref()), color);
            }
        }

        let mut theme = Self::default();
        for (source, file) in sources.iter().zip(&files) {
            for (name, value) in in_file_order(&file.roles) {
                let role = theme.role(&normal(name.get_ref())).ok_or_else(|| {
                    let all = format!("Use one of {}.", ROLES.join(", "));
                    let next_step = suggest(name.get_ref(), ROLES.iter().copied(), &all);
                    source.problem(name.span(), format!("there is no role `{}`", name.get_ref()), next_step)
                })?;
                *role = read_style(&normal(value.get_ref()), &palette, depth)
                    .map_err(|(cause, next_step)| source.problem(value.span(), cause, next_step))?;
            }
        }
        if depth == Depth::Ansi16 && theme.selection.bg.is_some() {
            // Sixteen colours have no quiet band that every other colour can be read on.
            theme.selection = Style::new().fg(Color::Reset).add_modifier(Modifier::REVERSED);
        }
        Ok(theme)
    }
}

/// Reads `bold ink on accent`. The error is a cause and a next step.
fn read_style(written: &str, palette: &HashMap<String, Color>, depth: Depth) -> Result<Style, (String, String)> {
    const FORM: &str = "Write a style like \"bold accent on #202020\".";
    let color = |word: &str| {
        let found = palette.get(word).copied().or_else(|| color::parse(word));
        found.map(|color| color::degrade(color, depth)).ok_or_else(|| {
            let known = palette.keys().map(String::as_str).chain(color::ANSI.map(|(name, _)| name));
            let next_step = suggest(word, known.chain(MODIFIERS.map(|(name, _)| name)), FORM);
            (format!("`{word}` is neither a colour nor in the palette"), next_step)
        })
    };
    let mut style = Style::new();
    let mut words = written.split_whitespace();
    while let Some(word) = words.next() {
        style = match MODIFIERS.iter().find(|(name, _)| *name == word) {
            Some(&(_, modifier)) => style.add_modifier(modifier),
            None if word == "on" => {
                style.bg(color(words.next().ok_or_else(|| ("`on` needs a colour after it".into(), FORM.into()))?)?)
            }
            None if style.fg.is_some() => {
                color(word)?;
                return Err((format!("`{word}` is a second text colour"), FORM.into()));
            }
            None => style.fg(color(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(name: &str, text: &str, depth: Depth) -> Result<Theme, Problem> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("themes")).unwrap();
        std::fs::write(folder.path().join("themes/dark.toml"), text).unwrap();
        Theme::load(Some(name), folder.path(), Display { depth, light_background: false, unicode: true })
    }

    #[test]
    fn a_users_palette_recolours_the_built_in_theme_of_the_same_name() {
        let text = "\u{feff}inherits\u{a0}= \"dark\"\r\n[palette]\r\nAccent = \" #FF0000\"\r\n\
                    [roles]\r\nborder_focused = \"Bold 33 on default\"\r\n";
        let theme = load("dark", text, Depth::True).unwrap();
        assert_eq!(theme.chart.fg, Some(Color::Rgb(255, 0, 0)));
        assert_eq!(theme.border_focused, Style::new().fg(Color::Indexed(33)).bg(Color::Reset).bold());
        assert_eq!(load("light", text, Depth::True), load("light", "", Depth::True));
    }

    #[test]
    fn every_built_in_theme_fits_every_depth_and_shows_its_selection() {
        for (name, _) in THEMES.built_in {
            for depth in [Depth::None, Depth::Ansi16, Depth::Ansi256] {
                let mut theme = load(name, "inherits = \"dark\"", depth).unwrap();
                assert!(theme.selection.bg.is_some() || theme.selection.add_modifier.contains(Modifier::REVERSED));
                for role in ROLES {
                    let style = *theme.role(role).unwrap();
                    assert!(style.fg.into_iter().chain(style.bg).all(|color| color::degrade(color, depth) == color));
                    assert!(style.bg.is_none() || style.fg != style.bg, "{name} {role} {depth:?}");
                }
            }
        }
    }

    #[test]
    fn mistakes_name_their_line_and_the_fix() {
        let cases = [
            ("[roles]\nselecton = \"red\"", "dark.toml:2:1", "selection"),
            ("[roles]\n\nok = \"bold gren\"", "dark.toml:3:6", "green"),
            ("[roles]\nok = \"red blue\"", "dark.toml:2:", " on "),
            ("[roles]\nok = \"red on\"", "dark.toml:2:", " on "),
            ("[palette]\nx = \"#12345\"", "dark.toml:2:", "#rrggbb"),
            ("\n[colours]", "dark.toml:2:", "palette"),
        ];
        for (text, place, fix) in cases {
            let problem = load("dark", text, Depth::True).unwrap_err();
            assert!(problem.cause.contains(place) && problem.to_string().contains(fix), "{problem}");
        }
        assert!(load("nord", "", Depth::None).unwrap_err().next_step.to_string().contains("dark, light"));
    }
}
