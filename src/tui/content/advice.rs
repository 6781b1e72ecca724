//! Advice in the terminal UI's own words: its commands, and the fields of its forms.

use crate::model::{Advice, AdvicePart, Named, Problem};

fn on_screen(named: Named) -> &'static str {
    match named {
        Named::Acls => ":acls",
        Named::CancelMove => ":cancel-move",
        Named::Connector => ":connector",
        Named::Connectors => ":connectors",
        Named::DeleteTopic => ":delete-topic",
        Named::ElectLeaders => ":elect-leaders",
        Named::Group => ":group",
        Named::Groups => ":groups",
        Named::Journal => ":journal",
        Named::Reassignments => ":reassignments",
        Named::Redrive => ":redrive",
        Named::Resend => ":resend",
        Named::ResetOffsets => ":reset-offsets",
        Named::SetThrottle => ":set-throttle",
        Named::RestartConnector => ":restart-connector",
        Named::ResumeConnector => ":resume-connector",
        Named::Subjects => ":subjects",
        Named::Topic => ":topic",
        Named::TopicConfigs => ":configs",
        Named::Topics => ":topics",
        Named::Undo => ":undo",
        Named::Users => ":users",
        Named::FieldsOption => "Line has:",
        Named::InputOption => "Read as:",
        Named::KeyFieldOption => "Key field",
        Named::KeyFormatOption => "the Key format field",
        Named::MaxDiskOption => "the Max disk field",
        Named::OffsetOption => "the Offset field",
        Named::PartitionsOption => "the Partitions field",
        Named::RepeatAllOption => "Repeat: all",
        Named::RepeatInDoubtOption => "Repeat: in doubt",
        Named::SchemaTypeOption => "the Type field",
        Named::SendToOption => "the Send to field",
        Named::SeparatorOption => "Separator",
        Named::TopicOption => "the Topic field",
    }
}

pub fn advice_text(advice: &Advice) -> String {
    let words = advice.0.iter().map(|part| match part {
        AdvicePart::Text(text) => text,
        AdvicePart::CommandLineOnly(_) => "",
        AdvicePart::Named(named) => on_screen(*named),
    });
    words.collect()
}

/// The cause and the next step, as two sentences.
pub fn problem_text(problem: &Problem) -> String {
    format!("{}. {}", problem.cause.trim_end_matches('.'), advice_text(&problem.next_step))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::advice;

    #[test]
    fn named_things_are_worded_for_each_front_end_and_outside_text_is_left_alone() {
        let only = AdvicePart::CommandLineOnly(", or give --now");
        let advice = advice!["The topic `--again` is listed by ", Named::Topics, only, "."];
        assert_eq!(advice_text(&advice), "The topic `--again` is listed by :topics.");
        assert_eq!(advice.to_string(), "The topic `--again` is listed by `klane topics`, or give --now.");
    }
}
