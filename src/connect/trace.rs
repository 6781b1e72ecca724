//! Reading a Java stack trace.

use crate::model::text;
use crate::projection::connectors::Failure;

const CAUSED_BY: &str = "Caused by: ";
const MOST_TRACE_BYTES: usize = 64_000;
const MOST_CAUSE_CELLS: usize = 600;
const MASKED: &str = "(masked)";

fn is_frame(line: &str) -> bool {
    line.starts_with("\tat ") || line.starts_with("\t... ")
}

/// Each exception with its message, the outermost first. Suppressed ones are indented, and so left out.
fn exceptions(trace: &str) -> Vec<String> {
    let mut chain: Vec<String> = Vec::new();
    let mut is_in_message = false;
    for line in trace.trim_start().lines() {
        match (line.strip_prefix(CAUSED_BY), chain.last_mut()) {
            (None, Some(message)) => {
                // Jackson ends each message with a line about its own input.
                is_in_message &=
                    !is_frame(line) && !line.starts_with("\tSuppressed: ") && !line.starts_with(" at [Source");
                if is_in_message {
                    message.extend([" ", line.trim()]);
                }
            }
            // Java marks a cause that it has printed before.
            (Some(cause), _) if cause.starts_with("[CIRCULAR REFERENCE") => is_in_message = false,
            (cause, _) => {
                chain.push(cause.unwrap_or(line).to_owned());
                is_in_message = true;
            }
        }
    }
    chain
}

/// The class that an exception's line begins with.
fn class_of(exception: &str) -> Option<&str> {
    let class = exception.split(':').next()?.trim_end();
    let is_in_a_name = |symbol: char| symbol.is_ascii_alphanumeric() || "._$".contains(symbol);
    (class.contains('.') && class.chars().all(is_in_a_name)).then_some(class)
}

/// Without the class's package.
fn in_short(exception: &str) -> String {
    let package = class_of(exception).and_then(|class| class.rfind('.')).map_or(0, |dot| dot + 1);
    text::truncate(exception[package..].trim().trim_end_matches(':'), MOST_CAUSE_CELLS, "…").into_owned()
}

/// The trace has no secrets left in it.
pub(super) fn failure(trace: &str) -> Failure {
    let chain = exceptions(trace);
    let kept = &trace[..trace.floor_char_boundary(MOST_TRACE_BYTES)];
    Failure {
        root_cause: chain.last().map(|exception| in_short(exception)).unwrap_or_default(),
        thrown_as: chain.first().filter(|_| chain.len() > 1).map(|exception| in_short(exception)),
        trace: if kept.len() < trace.len() { format!("{kept}…") } else { trace.to_owned() },
    }
}

/// Only the classes and the frames. A message may quote a record, in a form that no masking rule could find.
pub fn without_messages(whole: &Failure) -> Failure {
    let mut kept = String::new();
    for (place, line) in whole.trace.trim_start().lines().enumerate() {
        let (label, exception) = match line.strip_prefix(CAUSED_BY) {
            Some(cause) => (CAUSED_BY, cause),
            None if place == 0 => ("", line),
            None => {
                kept.extend(is_frame(line).then(|| format!("{line}\n")));
                continue;
            }
        };
        let class = class_of(exception).map(|class| format!("{class}: ")).unwrap_or_default();
        kept += &format!("{label}{class}{MASKED}\n");
    }
    failure(&kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "org.apache.kafka.connect.errors.ConnectException: Exiting WorkerSinkTask
\tat org.example.Task.put(Task.java:1)
Caused by: org.postgresql.util.PSQLException: ERROR: duplicate key
  Detail: Key (email)=(ann@example.com) already exists.
\tat org.postgresql.Driver.run(Driver.java:2)
\tSuppressed: java.io.IOException: closing
\tCaused by: java.net.SocketException: reset
\t... 14 more
";

    #[test]
    fn the_root_cause_is_the_last_one_that_was_not_suppressed() {
        let found = failure(TRACE);
        assert_eq!(
            found.root_cause,
            "PSQLException: ERROR: duplicate key Detail: Key (email)=(ann@example.com) already exists."
        );
        assert_eq!(found.thrown_as.as_deref(), Some("ConnectException: Exiting WorkerSinkTask"));
        let alone = failure("java.lang.NullPointerException\r\n\tat a.B.c(B.java:1)\r\n");
        assert_eq!((alone.root_cause.as_str(), alone.thrown_as), ("NullPointerException", None));
        assert_eq!(failure("a.Parse: bad token\n at [Source: REDACTED]").root_cause, "Parse: bad token");
        assert_eq!(failure("Cannot reach db.example: refused").root_cause, "Cannot reach db.example: refused");
    }

    #[test]
    fn a_long_trace_is_cut_but_keeps_its_root_cause() {
        let found = failure(&format!("a.B: x\n{}Caused by: a.Root: é", "\tat é.C.d(C.java:1)\n".repeat(9000)));
        assert_eq!(found.root_cause, "Root: é");
        assert!(found.trace.len() <= MOST_TRACE_BYTES + "…".len());
    }

    #[test]
    fn under_a_mask_only_classes_and_frames_are_left() {
        let masked = without_messages(&failure(TRACE));
        assert_eq!(masked.root_cause, "PSQLException: (masked)");
        assert!(masked.trace.contains("Driver.java:2") && !format!("{masked:?}").contains("ann@"), "{masked:?}");
    }
}
