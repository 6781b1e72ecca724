//! What reaches the terminal: colours that it has, escapes that it shows, and columns that line up.

use tempfile::tempdir;
use vt100::Color;

use crate::pty::{KLANE, Pty, command};

fn home_with(variable: &str, value: &str) -> Vec<vt100::Cell> {
    let home = tempdir().unwrap();
    let mut klane = command(home.path(), KLANE, &["demo"]);
    klane.env(variable, value);
    let mut pty = Pty::start(klane);
    // The selection and a group's state are told by more than colour.
    pty.wait_for(">orders");
    pty.wait_for(" stable");
    (0..24)
        .flat_map(|row| (0..80).map(move |column| (row, column)))
        .map(|(row, column)| pty.screen().cell(row, column).unwrap().clone())
        .collect()
}

fn colours(cells: &[vt100::Cell]) -> Vec<Color> {
    cells.iter().flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]).filter(|color| *color != Color::Default).collect()
}

#[test]
fn no_color_uses_none() {
    let cells = home_with("NO_COLOR", "1");
    assert_eq!(colours(&cells), []);
    assert!(cells.iter().any(|cell| cell.contents() == ">" && cell.inverse()));
}

#[test]
fn sixteen_colours_are_enough() {
    let used = colours(&home_with("TERM", "xterm"));
    assert!(!used.is_empty() && used.iter().all(|color| matches!(color, Color::Idx(0..16))), "{used:?}");
}

#[test]
fn a_light_terminal_gets_other_colours_on_its_own_background() {
    let light = home_with("COLORFGBG", "0;15");
    let dark = home_with("COLORFGBG", "15;0");
    let corner = 80;
    assert_ne!(light[corner].fgcolor(), dark[corner].fgcolor());
    assert_eq!(light[corner].bgcolor(), Color::Default);
}

#[test]
fn a_locale_without_utf8_gets_ascii() {
    let cells = home_with("LANG", "C");
    assert!(cells[..80 * 8].iter().all(|cell| cell.contents().is_ascii()));
}

#[test]
fn control_characters_are_shown_not_sent() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.resize(200, 30);
    // crossterm holds back keys that come in the same instant as a resize, until the next key.
    pty.wait_until("the wider frame", |pty| pty.screen().rows(199, 1).any(|edge| edge == "│"));
    pty.press(":read orders.dlq\rz:columns @header.kafka_dlt-exception-stacktrace\r/Gateway.charge\r");
    pty.wait_for(r"\n\tat Gateway");
    pty.press("\x1b[200~\x1b]0;title\x07\u{202e}\x1b[201~");
    pty.wait_for(r"/ \x1b]0;title\x07\u{202e}");
}

#[test]
fn wide_text_at_a_cut_keeps_the_frame_straight() {
    let home = tempdir().unwrap();
    let mut pty = Pty::demo(home.path());
    pty.press(":read orders\r:since -5m\r/請放\r");
    pty.wait_for("● complete");
    for width in [41, 42, 43, 61, 62] {
        pty.resize(width, 20);
        pty.wait_until("a straight right edge", |pty| {
            let edge = |row| pty.screen().cell(row, width - 1).unwrap().contents();
            edge(2) == "┓" && (3..15).all(|row| edge(row) == "┃") && pty.screen().contents().contains("請放")
        });
    }
}
