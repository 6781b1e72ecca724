//! Allowing changes to a read-only cluster without starting klane again.

use crate::tui::prelude::*;

struct UnlockView {
    typed: TextInput,
    was_wrong: bool,
    unlocking: Option<TaskReceiver<bool>>,
    /// The change that the user was about to make.
    wanted: Option<(Command, Target)>,
}

/// Refuses if the config file keeps the cluster read-only.
pub fn check_unlockable(state: &State) -> Result<(), Problem> {
    if state.setup.cluster.writable || !state.setup.cluster.forbids_unlock {
        return Ok(());
    }
    let cause = format!("{} is read-only: the config file has `writable = false` for it", state.setup.cluster_name);
    Err(Problem::new(ErrorCode::ReadOnly, cause, "To change it, start klane with --writable."))
}

pub fn unlock(state: &mut State, wanted: Option<(Command, Target)>) -> Result<(), Problem> {
    check_unlockable(state)?;
    match &state.setup.cluster {
        ClusterInfo { is_unchosen: true, .. } => return Err(no_cluster()),
        ClusterInfo { writable: true, .. } => state.say("Changes are allowed already"),
        _ => state.push(UnlockView { typed: TextInput::default(), was_wrong: false, unlocking: None, wanted }),
    }
    Ok(())
}

pub fn lock(state: &mut State) {
    match &state.setup.cluster {
        ClusterInfo { is_unlocked: true, .. } => {
            state.run_task(SetUnlocked(false), |state, _| state.say("Read-only again"))
        }
        ClusterInfo { writable: true, .. } => {
            state.say("It was not unlocked: --writable or the config file allows changes")
        }
        _ => state.say("It is read-only already"),
    }
}

impl View for UnlockView {
    fn breadcrumbs(&self) -> Vec<String> {
        vec!["unlock".into()]
    }

    fn key_context(&self) -> KeyContext {
        KeyContext::Prompt
    }

    fn hints(&self, _: &State) -> Hints {
        hints![Accept => "unlock", Cancel => "stay read-only"]
    }

    fn run(&mut self, Invocation { command, .. }: Invocation, cx: &mut ViewContext) -> bool {
        let is_right = self.typed.value().trim() == text::escape(cx.setup.cluster_name.trim());
        match command {
            _ if self.unlocking.is_some() => {}
            Command::Cancel => cx.close(),
            Command::Accept if is_right => self.unlocking = Some(cx.effects.start(SetUnlocked(true))),
            Command::Accept => self.was_wrong = true,
            _ => self.was_wrong &= !self.typed.run(command),
        }
        true
    }

    fn type_in(&mut self, text: &str, _: &mut ViewContext) {
        self.was_wrong = self.typed.insert(text).is_err();
    }

    fn settle(&mut self, cx: &mut ViewContext) {
        let Some(is_writable) = TaskReceiver::take(&mut self.unlocking) else { return };
        cx.close();
        let wanted = self.wanted.take();
        cx.then_try(move |state| {
            // The session may have last looked just before the engine was unlocked.
            (state.setup.cluster.writable, state.setup.cluster.forbids_unlock) = (is_writable, !is_writable);
            check_unlockable(state)?;
            match wanted {
                Some((command, target)) => state.open(ViewRequest::Change(command, target)),
                None => state.say("Changes are allowed until :lock"),
            }
            Ok(())
        });
    }

    fn draw(&self, state: &State, canvas: &mut Canvas, area: Rect) {
        let inside = canvas.panel(area, canvas.titled("Unlock", true)).inner(Margin::new(1, 0));
        let (name, width) = (&state.setup.cluster_name, usize::from(inside.width));
        let what = self.wanted.as_ref().map(|(command, _)| format!(", and `{}` would change it", command.name()));
        let mut lines =
            wrap(&format!("{name} is read-only in klane{}.", what.unwrap_or_default()), canvas.theme.title, width);
        if state.setup.cluster.production {
            lines.push(canvas.warning("It is marked as production."));
        }
        let terms = "Unlocking lasts until you quit, switch cluster or type :lock. Each change still shows its plan, and asks first.";
        lines.extend(wrap(terms, canvas.theme.muted, width));
        lines.extend([Text::new(), canvas.plain(format!("Type {name} to unlock it:"))]);
        canvas.lines(inside, &lines);
        let row = row_of(inside, lines.len());
        canvas.cursor = Some(self.typed.draw(canvas, row, "")).filter(|_| !row.is_empty());
        if self.was_wrong {
            canvas.line(row_of(inside, lines.len() + 1), &canvas.error("That is not its name"));
        }
    }
}

/// It answers whether changes are then allowed.
struct SetUnlocked(bool);

impl Task for SetUnlocked {
    type Output = bool;
    async fn run(self, cx: TaskContext<Self::Output>) -> Option<Self::Output> {
        let engine = cx.engine()?;
        engine.set_unlocked(self.0);
        Some(engine.check_writable().is_ok())
    }
}
