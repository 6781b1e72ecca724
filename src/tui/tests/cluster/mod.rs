//! The views of the cluster, the jump, and the ways to another cluster.

mod connecting;
mod fixtures;
mod moves;
mod random;
mod views;

use super::*;

impl App {
    /// On Home, with all nine lanes and `orders` selected.
    fn on(snapshot: fn(Instant) -> crate::projection::Snapshot, width: u16, height: u16) -> Self {
        let mut app = Self::empty(width, height);
        app.send(Event::Commit(snapshot(app.now.instant)));
        app.keys("j");
        app
    }

    fn type_in(&mut self, text: &str) {
        self.send(Event::Paste(text.into()));
    }

    #[track_caller]
    fn hides(&self, words: &str) {
        let screen = self.screen();
        assert!(!screen.contains(words), "{words:?} is in\n{screen}");
    }
}
