//! One line of Prometheus's text format.

/// One sample in Prometheus's text format.
#[derive(Debug, PartialEq)]
pub struct MetricLine<'a> {
    pub name: &'a str,
    /// The values are as written, escapes and all: none that klane looks for holds one.
    pub labels: Vec<(&'a str, &'a str)>,
    pub value: f64,
}

impl<'a> MetricLine<'a> {
    /// `None` for a comment, and for whatever else is no sample.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (name, mut rest) = identifier(line)?;
        let mut labels = Vec::new();
        if let Some(mut inside) = rest.trim_start().strip_prefix('{') {
            rest = loop {
                if let Some(after) = inside.trim_start().strip_prefix('}') {
                    break after;
                }
                let (label, after) = identifier(inside)?;
                let (value, after) = quoted(after.trim_start().strip_prefix('=')?)?;
                labels.push((label, value));
                inside = after.trim_start().strip_prefix(',').unwrap_or(after);
            };
        }
        // A timestamp may follow.
        Some(Self { name, labels, value: rest.split_whitespace().next()?.parse().ok()? })
    }

    /// Exporters can put the labels' names in lower case.
    pub fn label(&self, name: &str) -> Option<&'a str> {
        self.labels.iter().find(|(label, _)| label.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }
}

fn identifier(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let end = text
        .find(|symbol: char| !symbol.is_ascii_alphanumeric() && symbol != '_' && symbol != ':')
        .unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start().strip_prefix('"')?;
    let mut escaped = false;
    let end = inside.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })?;
    Some((&inside[..end], &inside[end + 1..]))
}
