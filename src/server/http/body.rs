//! Bodies that are written while they are sent.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use tokio::sync::mpsc;

use super::reply::{self, EVENTS};
use crate::engine::json::json_line;

/// A client that takes nothing for this long gives up its permit.
const LONGEST_STALL: Duration = Duration::from_secs(60);
/// Proxies close a connection that stays silent, and a client that has vanished is only found by writing to it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// One server-sent event. JSON on one line cannot end it early, whatever the names in it.
pub fn event(name: &str, data: &impl Serialize) -> Bytes {
    [b"event: ", name.as_bytes(), b"\ndata: ", &json_line(data), b"\n"].concat().into()
}

pub fn event_stream(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let kept_alive = stream::unfold(Box::pin(events), async |mut events| {
        let next = tokio::time::timeout(KEEP_ALIVE, events.next()).await;
        Some((next.unwrap_or(Some(Bytes::from_static(b":\n\n")))?, events))
    });
    reply::of_type(EVENTS, body(kept_alive))
}

pub fn body(pieces: impl Stream<Item = Bytes> + Send + 'static) -> Body {
    Body::from_stream(pieces.map(Ok::<_, Infallible>))
}

pub struct BodySender(mpsc::Sender<Bytes>);

impl BodySender {
    /// `None` if the client has left or stalled.
    pub async fn send(&self, piece: impl Into<Bytes>) -> Option<()> {
        self.0.send_timeout(piece.into(), LONGEST_STALL).await.ok()
    }
}

/// What `work` sends. It is dropped, with all that it holds, as soon as the stream is.
pub fn produced<Working>(work: impl FnOnce(BodySender) -> Working) -> impl Stream<Item = Bytes> + Send + 'static
where
    Working: Future<Output = Option<()>> + Send + 'static,
{
    let (sender, mut receiver) = mpsc::channel(1);
    let working = work(BodySender(sender.clone()));
    tokio::spawn(async move {
        tokio::select! {
            _ = working => {}
            () = sender.closed() => {}
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}
