//! Asks before quitting, or switching cluster, ends work that is running.

use crate::tui::prelude::*;

struct LeavingView {
    /// Taken when the user agrees.
    effect: Option<Effect>,
    losses: Vec<String>,
}

pub fn ask(state: &mut State, effect: Effect, losses: Vec<String>) {
    state.push(LeavingView { effect: Some(effect), losses });
}

impl View for LeavingView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["leaving".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Prompt
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Cancel => "stay"]
    }

    fn run(&mut self, invocation: Invocation, cx: &mut ViewContext) -> bool {
        self.type_in(if invocation.command == Command::Cancel { "n" } else { "" }, cx);
        true
    }

    /// Only `y` agrees, so that a key that is pressed twice loses nothing.
    fn type_in(&mut self, text: &str, cx: &mut ViewContext) {
        match text {
            "y" | "Y" => self.effect.take().into_iter().for_each(|effect| cx.effects.push(effect)),
            "n" | "N" | "q" => {}
            _ => return cx.say("Press y to leave, or n to stay"),
        }
        cx.close();
    }

    fn draw(&self, _: &State, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.panel(area, canvas.titled("Work is still running", true));
        let question =
            if matches!(self.effect, Some(Effect::Exit(_))) { "Quit anyway? y/n" } else { "Switch anyway? y/n" };
        let losses = self.losses.iter().map(|loss| (loss.clone(), canvas.theme.warning));
        let words: Placeholder = losses.chain([(question.into(), canvas.theme.title)]).collect();
        canvas.placeholder(inside, &words);
    }
}
