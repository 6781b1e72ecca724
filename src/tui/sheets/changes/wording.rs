//! The engine's advice names the headless commands and their flags. On screen it names what is on screen.

use crate::model::Problem;

/// The longer of two that begin alike comes first.
const ON_SCREEN: [(&str, &str); 26] = [
    ("`klane journal`", ":journal"),
    ("`klane undo`", ":undo"),
    ("`klane acls`", ":acls"),
    ("`klane groups`", ":groups"),
    ("`klane topics`", ":topics"),
    ("`klane users`", ":users"),
    ("`klane subjects`", ":subjects"),
    ("`klane redrive`", ":redrive"),
    ("`klane reset offsets`", ":reset-offsets"),
    ("`klane delete topic`", ":delete-topic"),
    ("`klane topic NAME` lists", ":configs lists"),
    ("`klane topic NAME`", ":topic"),
    ("`klane group NAME`", ":group"),
    ("with --topic", "under Topic"),
    ("with --to", "under Send to"),
    ("with -p", "under Partitions"),
    ("Leave out --to", "Empty Send to"),
    ("--to names", "Send to names"),
    ("--again", "Repeat: all"),
    ("--resend-in-doubt", "Repeat: in doubt"),
    ("give --type", "choose another Type"),
    ("give --key-format", "set Key format"),
    ("give --value-format", "set Value format"),
    (", or give --input lines", ""),
    (" For the exact bytes, export with --key-format base64 --value-format base64.", ""),
    ("a query, -p or --until", "a query"),
];

pub fn reworded(advice: &str) -> String {
    ON_SCREEN.iter().fold(advice.to_owned(), |advice, (headless, on_screen)| advice.replace(headless, on_screen))
}

/// As two sentences.
pub fn sentence(problem: &Problem) -> String {
    Problem { next_step: reworded(&problem.next_step), ..problem.clone() }.to_string()
}
