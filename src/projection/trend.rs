//! A figure's recent samples, for a sparkline.

use std::sync::Arc;

/// A figure's recent samples, for a sparkline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trend(Arc<[Option<f32>]>);

/// It keeps the first that fit.
impl FromIterator<Option<f32>> for Trend {
    fn from_iter<Samples: IntoIterator<Item = Option<f32>>>(samples: Samples) -> Self {
        Self(samples.into_iter().take(Self::CAPACITY).collect())
    }
}

impl Trend {
    pub const CAPACITY: usize = 32;

    /// This trend with one more sample. `None` is a moment that was not measured.
    pub fn and(&self, sample: Option<f32>) -> Self {
        let is_full = self.0.len() == Self::CAPACITY;
        if is_full && self.samples().all(|earlier| earlier == sample) {
            return self.clone();
        }
        let kept = self.0[usize::from(is_full)..].iter();
        Self(kept.copied().chain([sample]).collect())
    }

    /// Oldest first.
    pub fn samples(&self) -> impl DoubleEndedIterator<Item = Option<f32>> + ExactSizeIterator + '_ {
        self.0.iter().copied()
    }
}
