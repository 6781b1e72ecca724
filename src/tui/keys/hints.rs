//! The keys that a view offers in the footer.

use super::command::Command;

/// Commands and their labels, most useful first: the last ones give way on a narrow screen.
pub type Hints = Vec<(Command, &'static str)>;

/// Makes [`Hints`], as in `hints![Open => "records", Undo if can_undo => "undo"]`.
macro_rules! hints {
    ($($command:ident $(if $applies:expr)? => $label:expr),* $(,)?) => {
        [$((true $(&& $applies)?).then_some((Command::$command, $label))),*].into_iter().flatten().collect::<Hints>()
    };
}
pub(crate) use hints;
