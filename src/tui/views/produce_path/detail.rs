//! One stage in full. What matters most comes first, since a small terminal shows only the first lines.

use crate::diagnosis::produce_path::{
    ExporterState, FigureSource, ProducePathReport, Setting, SettingScope, Stage, StageFigure, StageId,
};
use crate::tui::prelude::*;

const FIGURE_WIDTH: usize = 9;

pub fn lines(canvas: &Canvas, report: &ProducePathReport, stage: &Stage, width: usize) -> Vec<Text> {
    let theme = canvas.theme;
    let mut lines = Vec::new();
    for finding in &stage.findings {
        lines.extend(canvas.warning_lines(finding, width));
    }
    lines.extend(wrap(stage.info.does, theme.text, width));
    lines.extend(wrap(&format!("Watch: {}", stage.info.watch), theme.muted, width));
    for section in [measured(canvas, report, stage, width), settings(canvas, &stage.settings, width)] {
        lines.extend((!section.is_empty()).then(Text::new));
        lines.extend(section);
    }
    lines
}

fn padded(mut text: Text, width: usize) -> Text {
    text.push(span(" ".repeat(width.saturating_sub(width_of(&text))), Default::default()));
    text
}

fn measured(canvas: &Canvas, report: &ProducePathReport, stage: &Stage, width: usize) -> Vec<Text> {
    let figures = &stage.figures;
    let label_width = figures.iter().map(|figure| figure.label.len()).max().unwrap_or(0).max(16);
    let heading = |words: &str| vec![span(words, canvas.theme.heading)];
    let cell = |words: String| format!("{words:>FIGURE_WIDTH$} ");
    let (of_brokers, of_topic): (Vec<&StageFigure>, Vec<&StageFigure>) =
        figures.iter().partition(|figure| !figure.brokers.is_empty());

    let mut lines = Vec::new();
    lines.extend((!of_topic.is_empty()).then(|| heading("MEASURED")));
    for figure in &of_topic {
        lines.push(
            [padded(canvas.plain(figure.label), label_width), canvas.plain(cell(figure.shown(figure.value)))].concat(),
        );
    }
    // As many brokers as fit side by side, and the rest below them.
    let places: Vec<usize> = (0..report.facts.leaders.len()).filter(|_| !of_brokers.is_empty()).collect();
    for places in places.chunks((width.saturating_sub(label_width) / (FIGURE_WIDTH + 1)).max(1)) {
        lines.extend((!lines.is_empty()).then(Text::new));
        let ids = places.iter().flat_map(|&place| heading(&cell(report.facts.leaders[place].id.to_string())));
        lines.push(padded(heading("ON BROKER"), label_width).into_iter().chain(ids).collect());
        for figure in &of_brokers {
            let label = if figure.value.is_some() { canvas.plain(figure.label) } else { canvas.muted(figure.label) };
            let values = places.iter().flat_map(|&place| canvas.plain(cell(figure.shown(figure.brokers[place].1))));
            lines.push(padded(label, label_width).into_iter().chain(values).collect());
        }
    }
    lines.extend(provenance(report, stage).iter().flat_map(|words| wrap(words, canvas.theme.muted, width)));
    lines
}

/// What the figures rest on, or why they are blank.
fn provenance(report: &ProducePathReport, stage: &Stage) -> Option<String> {
    let is_exported = stage.figures.iter().any(|figure| figure.source == FigureSource::Exporter);
    let words = match (stage.info.id, report.facts.exporters) {
        (StageId::Serialize | StageId::Batch | StageId::Compress, _) => {
            let codecs = report.facts.codecs();
            let each: Vec<_> = codecs.iter().map(|codec| format!("{} {}", codec.batches, codec.codec)).collect();
            let each = if each.len() > 1 { format!(" ({})", each.join(", ")) } else { String::new() };
            format!("Sample: {}{each}.", report.sample())
        }
        (StageId::Partition, _) => format!("Arrivals were counted over {}.", text::span(report.facts.window?)),
        _ if !is_exported => return None,
        (_, ExporterState::Unset) => "The broker's own figures need metrics_url, its Prometheus JMX exporter.".into(),
        (_, ExporterState::Skipped) => "The exporters are being read.".into(),
        (_, ExporterState::Asked) => "A broker's own figures cover all its topics, and its last few minutes.".into(),
    };
    Some(words)
}

fn settings(canvas: &Canvas, settings: &[Setting], width: usize) -> Vec<Text> {
    let widest =
        |part: fn(&Setting) -> &str| settings.iter().map(|setting| text::width(part(setting))).max().unwrap_or(0) + 2;
    let name_width = widest(|setting| setting.name).min(width / 2 + 4);
    let value_width = widest(Setting::shown).min(22);
    let line = |setting: &Setting| {
        let is_chosen = setting.source.is_some_and(|source| source.is_override());
        let value = span(setting.shown(), if is_chosen { canvas.theme.accent } else { canvas.theme.text });
        let value = if setting.scope == SettingScope::Client { Text::new() } else { padded(vec![value], value_width) };
        [padded(canvas.plain(format!("{} ", setting.name)), name_width), value, canvas.muted(setting.origin())].concat()
    };
    [vec![span("SETTINGS", canvas.theme.heading)]].into_iter().chain(settings.iter().map(line)).collect()
}
