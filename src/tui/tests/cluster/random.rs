//! Whatever is pressed in the cluster's views, at whatever size: nothing panics, and nothing raw reaches a cell.

use fastrand::Rng;

use super::super::fixtures::{HOSTILE, cut_off};
use super::connecting::{first_run, with_others};
use super::fixtures::{hostile, locked_down, sound};
use super::*;
use crate::projection::Projection;

const KEYS: &str = "enter enter esc tab tab shift-tab j k G ' B A C c d s S y / ! ? z 3 space up down left right home \
    backspace ctrl-w ctrl-y ctrl-l é 東 ^ $";
const COMMANDS: [&str; 11] =
    ["brokers", "broker 1", "broker 3", "acls", "users", "doctor", "ctx", "connect", "jump", "configs", "topic orders"];

#[test]
fn random_keys_sizes_and_clusters() {
    let keys: Vec<&str> = KEYS.split_whitespace().collect();
    let pasted = [HOSTILE.to_owned(), "!^'$ \\".into(), "東京👩‍👩‍👧‍👦".into(), "a".repeat(300)];
    let seeds = std::env::var("KLANE_TEST_SEEDS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut app = if seed % 3 == 2 { first_run(60, 16) } else { with_others(App::on(hostile, 60, 16)) };
        let random = &mut Rng::with_seed(seed);
        for _ in 0..150 {
            match random.u8(..16) {
                0 => {
                    let most = if random.bool() { 8 } else { 120 };
                    app.send(Event::Resize(Size { width: random.u16(..most), height: random.u16(..most.min(26)) }));
                }
                1 => app.send(Event::Commit(match random.u8(..6) {
                    0 => cut_off(Projection::default().snapshot()),
                    1 => cut_off(sound(app.now.instant)),
                    2 => locked_down(app.now.instant),
                    _ => hostile(app.now.instant),
                })),
                2 | 3 => {
                    app.send(Event::Key("esc".parse().unwrap()));
                    app.enter(&format!(":{}", COMMANDS[random.usize(..COMMANDS.len())]));
                }
                4 => app.type_in(&pasted[random.usize(..pasted.len())]),
                _ => app.send(Event::Key(keys[random.usize(..keys.len())].parse().unwrap())),
            }
            assert!(!has_raw_text(&app.buffer()), "seed {seed}");
        }
    }
}

#[test]
fn ascii_views_hold_nothing_else() {
    for command in COMMANDS {
        let mut app = with_others(App::on(super::fixtures::half_broken, 110, 18));
        app.state.setup.glyphs = &Glyphs::ASCII;
        app.enter(&format!(":{command}"));
        assert!(app.screen().is_ascii(), "{}", app.screen());
    }
}
