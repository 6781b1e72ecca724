//! Work that outlives the view that asked for it, and the engine's news that no snapshot carries.

use std::sync::Arc;

use super::{Answers, Effects, State, Tone, View};
use crate::engine::Engine;
use crate::engine::index::Indexes;

/// Returns whether it still waits.
pub type Chore = Box<dyn FnMut(&mut State) -> bool>;

pub enum News {
    /// A schema has come, or a topic's formats have changed.
    Decoding,
    Indexes(Arc<Indexes>),
}

pub fn watch(effects: &mut Effects) -> Answers<News> {
    effects.ask(|engine, replies| async move {
        engine.run_indexer();
        let mut commits = engine.commits();
        let mut epoch = engine.decoding_epoch();
        let mut known = Arc::<Indexes>::default();
        loop {
            let indexes = engine.indexes();
            if indexes != known {
                known = indexes.clone();
                replies.send(News::Indexes(indexes)).await;
            }
            if std::mem::replace(&mut epoch, engine.decoding_epoch()) != epoch {
                replies.send(News::Decoding).await;
            }
            commits.next().await;
        }
    })
}

impl State {
    pub fn chore<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        work: impl FnOnce(Engine) -> F + 'static,
        then: impl FnOnce(&mut Self, T) + 'static,
    ) {
        let answer = self.effects.ask_once(work);
        self.when_answered(answer, then);
    }

    pub fn when_answered<T: 'static>(&mut self, answer: Answers<T>, then: impl FnOnce(&mut Self, T) + 'static) {
        let mut answer = Some(answer);
        let mut then = Some(then);
        self.chores.push(Box::new(move |state| {
            Answers::take(&mut answer)
                .into_iter()
                .zip(then.take_if(|_| answer.is_none()))
                .for_each(|(it, then)| then(state, it));
            answer.is_some()
        }));
    }

    pub(super) fn settle_chores(&mut self) {
        for mut chore in std::mem::take(&mut self.chores) {
            if chore(self) {
                self.chores.push(chore);
            }
        }
        while let Some(news) = self.news.next() {
            match news {
                News::Decoding => self.decode_again(),
                News::Indexes(indexes) => self.indexes = indexes,
            }
        }
    }

    /// Reads what is remembered of this cluster's topics.
    pub(super) fn recall_topics(&mut self) {
        self.load_columns();
        self.chore(
            |engine| async move { engine.remembered_formats_problem() },
            |state, problem| problem.into_iter().for_each(|problem| state.say(Tone::Warning, problem.to_string())),
        );
    }

    fn decode_again(&mut self) {
        self.preview = None;
        self.home.tail.iter_mut().for_each(|live| live.redraw_rows());
        for view in &mut self.views {
            match view {
                View::Records(browser) => browser.redraw_rows(),
                View::Tail(live) => live.redraw_rows(),
                View::Inspector(inspector) => inspector.decode_with((self.setup.decoders)(&inspector.spec.hit.topic)),
                _ => {}
            }
        }
    }
}
