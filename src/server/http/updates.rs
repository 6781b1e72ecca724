//! The stream of commits.

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use super::body::event_stream;
use super::commit_events::{CommitJson, resync};
use super::reply::{ApiResult, EVENTS};
use super::request::ApiRequest;
use super::route::ApiRoute;

pub fn route() -> ApiRoute {
    let summary = "A `commit` event for each commit of a lane. At a `resync` event, read every table anew";
    ApiRoute::of_cluster("/updates", "updates", summary, listen).giving::<CommitJson>().sent_as(EVENTS)
}

fn frames(receiver: broadcast::Receiver<Bytes>) -> impl Stream<Item = Bytes> {
    let later = stream::unfold(receiver, async |mut receiver| match receiver.recv().await {
        Ok(frame) => Some((frame, receiver)),
        // What is still queued is older than the tables that the listener is about to read.
        Err(RecvError::Lagged(_)) => Some((resync("slow"), receiver.resubscribe())),
        Err(RecvError::Closed) => None,
    });
    stream::iter([resync("start")]).chain(later)
}

async fn listen(call: ApiRequest) -> ApiResult {
    let cluster = call.cluster()?;
    Ok(event_stream(frames(cluster.updates.subscribe(&cluster.engine))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::http::body::event;
    use crate::server::http::commit_events::QUEUED_FRAMES;

    #[tokio::test]
    async fn a_slow_listener_is_told_to_start_over_and_holds_nobody_up() {
        let (sender, receiver) = broadcast::channel(QUEUED_FRAMES);
        let mut slow = Box::pin(frames(receiver));
        let mut quick = Box::pin(frames(sender.subscribe()));
        assert_eq!((slow.next().await, quick.next().await), (Some(resync("start")), Some(resync("start"))));
        for number in 0..3 * QUEUED_FRAMES {
            sender.send(event("commit", &number)).unwrap();
            assert_eq!(quick.next().await, Some(event("commit", &number)));
        }
        assert_eq!(slow.next().await, Some(resync("slow")));
        sender.send(event("commit", &"fresh")).unwrap();
        assert_eq!(slow.next().await, Some(event("commit", &"fresh")));
    }
}
