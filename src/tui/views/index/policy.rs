//! A form for what an index keeps, and for how long.

use crate::engine::index::{Policy, SyncMode};
use crate::tui::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Id {
    Sync,
    MaxRecords,
    MaxAge,
    Keep,
    LeaveOut,
    Words,
    Budget,
}

/// What a key did to the form.
pub enum PolicyOutcome {
    Editing,
    Cancelled,
    Accepted(Policy),
}

/// A policy, while it is edited.
pub struct PolicyForm(Form<Id>);

impl PolicyForm {
    pub fn new(policy: &Policy) -> Self {
        let mut form = Form::new(vec![
            Field::choice(Id::Sync, "Sync", vec!["manual", "auto"])
                .help("Manual syncs when the topic is opened. Auto also syncs in the background while klane runs."),
            Field::text(Id::MaxRecords, "Max records", "no limit")
                .help("The newest are kept, as in 500k or 2M. Searches scan the rest."),
            Field::text(Id::MaxAge, "Max age", "no limit").help("As in 12h or 7d. Searches scan what is older."),
            Field::text(Id::Keep, "Keep only", "every field")
                .help("Fields with commas between them, as in status,customer,@key."),
            Field::text(Id::LeaveOut, "Leave out", "nothing")
                .help("A search that needs one of these fields has to scan."),
            Field::text(Id::Words, "Split into words", "nothing")
                .help("For long texts, so that ~= finds a word without reading each one."),
            Field::choice(Id::Budget, "Over the budget", vec!["droppable", "pinned"])
                .help("When the indexes outgrow their disk budget, only droppable ones are dropped."),
        ]);
        form.set(Id::Sync, policy.sync.name());
        form.set(Id::MaxRecords, &policy.max_records.map(|most| most.to_string()).unwrap_or_default());
        form.set(Id::MaxAge, &policy.max_age.map(exact_span).unwrap_or_default());
        for (id, fields) in [(Id::Keep, &policy.keep), (Id::LeaveOut, &policy.leave_out), (Id::Words, &policy.words)] {
            form.set(id, &fields.join(","));
        }
        form.set(Id::Budget, if policy.pinned { "pinned" } else { "droppable" });
        Self(form)
    }

    fn read(&self) -> Result<Policy, (Id, String)> {
        let given = |id| Some(self.0.value(id).trim()).filter(|text| !text.is_empty());
        let fields = |id| {
            let names: Vec<String> = field_list(self.0.value(id)).map(str::to_owned).collect();
            let trial = Policy { keep: names, ..Policy::default() };
            trial.check().map(|()| trial.keep).map_err(|problem| (id, problem.to_string()))
        };
        let no_count = || (Id::MaxRecords, "Write a number above 0, as in 500000, 500k or 2M".to_owned());
        let age = |text| time::parse_duration(text).map_err(|problem| (Id::MaxAge, problem.to_string()));
        Ok(Policy {
            sync: if self.0.value(Id::Sync) == "auto" { SyncMode::Auto } else { SyncMode::Manual },
            max_records: given(Id::MaxRecords).map(|text| count(text).ok_or_else(no_count)).transpose()?,
            max_age: given(Id::MaxAge).map(age).transpose()?,
            keep: fields(Id::Keep)?,
            leave_out: fields(Id::LeaveOut)?,
            words: fields(Id::Words)?,
            pinned: self.0.value(Id::Budget) == "pinned",
        })
    }

    pub fn run(&mut self, command: Command) -> PolicyOutcome {
        match command {
            Command::Cancel => return PolicyOutcome::Cancelled,
            Command::Accept => match self.read() {
                Ok(policy) => return PolicyOutcome::Accepted(policy),
                Err((id, reason)) => self.0.refuse(id, reason),
            },
            _ => drop(self.0.run(command)),
        }
        PolicyOutcome::Editing
    }

    pub fn type_in(&mut self, text: &str) {
        self.0.type_in(text);
    }

    pub fn hints(&self) -> Hints {
        let is_on_choice = self.0.is_on_choice();
        hints![Accept => "apply", Complete => "next field", CharRight if is_on_choice => "choose", Cancel => "cancel"]
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, topic: &str) {
        let panel = canvas.titled(format!("Index policy of {topic}"), true);
        let inside = canvas.panel(area, panel);
        self.0.draw(canvas, inside.inner(Margin::new(1, 0)));
    }
}

/// A policy in a few words.
pub fn summary(policy: &Policy) -> String {
    let fields = |words: &str, names: &[String]| match names {
        [] => None,
        [_, _, _, _, ..] => Some(format!("{words} {} fields", names.len())),
        _ => Some(format!("{words} {}", names.join(","))),
    };
    let parts = [
        Some(policy.sync.name().to_owned()),
        policy.pinned.then(|| "pinned".into()),
        policy.max_records.map(|most| format!("newest {}", text::count(most))),
        policy.max_age.map(|age| format!("last {}", exact_span(age))),
        fields("only", &policy.keep),
        fields("without", &policy.leave_out),
        fields("words of", &policy.words),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn count(text: &str) -> Option<u64> {
    let text = text.replace([',', '_', ' '], "").to_ascii_lowercase();
    let scaled = [("k", 1e3), ("m", 1e6), ("g", 1e9)].into_iter().find_map(|(unit, scale)| {
        let number = text.strip_suffix(unit)?.parse::<f64>().ok().filter(|number| number.is_finite())?;
        Some((number * scale).round() as u64)
    });
    scaled.or_else(|| text.parse().ok()).filter(|count| *count > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_comes_back_from_its_form_as_it_went_in() {
        let policy = Policy {
            sync: SyncMode::Auto,
            keep: vec!["customer".into(), r#"."a, b""#.into()],
            leave_out: vec!["@header.trace".into()],
            words: vec!["note".into()],
            max_records: Some(1_234_567),
            max_age: Some(Duration::from_secs(90 * 60)),
            pinned: true,
        };
        assert_eq!(PolicyForm::new(&policy).read().ok(), Some(policy));
        assert_eq!(
            ["1.5M", "500k", "1,000", "0", "-2k", "x"].map(count),
            [Some(1_500_000), Some(500_000), Some(1000), None, None, None]
        );
    }
}
