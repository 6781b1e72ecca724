//! Figures as pictures.

use super::canvas::{Canvas, Text, span};

/// The newest samples, from zero to their peak, growing from the left. An unmeasured one is blank.
pub fn sparkline(canvas: &Canvas, samples: impl DoubleEndedIterator<Item = Option<f32>>, width: usize) -> Text {
    let newest_first: Vec<_> = samples.rev().take(width).collect();
    let peak = newest_first.iter().flatten().copied().fold(0.0, f32::max);
    let bars = &canvas.glyphs.bars;
    let bar = |sample: &Option<f32>| match *sample {
        None => " ",
        // One short of the full block, which would run into the row above.
        Some(value) if value > 0.0 => bars[((value / peak * 6.0).round() as usize).clamp(1, 6)],
        Some(_) => bars[0],
    };
    let style = if peak > 0.0 { canvas.theme.chart } else { canvas.theme.border };
    let drawn: String = newest_first.iter().rev().skip_while(|sample| sample.is_none()).map(bar).collect();
    vec![span(format!("{drawn:<width$}"), style)]
}

pub fn progress_bar(canvas: &Canvas, done: u64, total: u64, width: usize) -> Text {
    let filled = (done as f64 / total.max(1) as f64 * width as f64).min(width as f64) as usize;
    vec![
        span(canvas.glyphs.done.repeat(filled), canvas.theme.chart),
        span(canvas.glyphs.to_do.repeat(width - filled), canvas.theme.border),
    ]
}
