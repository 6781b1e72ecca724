//! The socket and its connections.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::access::{self, AccessCheck, ApiToken};
use crate::engine::json::coverage::ErrorJson;
use crate::engine::json::json_line;
use crate::model::{ErrorCode, Problem};

/// Even where the limit is 1,024 descriptors, it leaves half to Kafka and the index.
const MOST_CONNECTIONS: usize = 512;
/// Those past the limit that are still being told so. Any more are just closed.
const MOST_TURNED_AWAY: usize = 64;
/// Of a request's line and headers. The cursor of a topic with many partitions is the longest part.
const MOST_HEAD_BYTES: usize = 64 << 10;
/// For a request's head to arrive, and so also how long an idle connection is kept.
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// The API's bound socket.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    guard: AccessCheck,
}

impl Listener {
    /// It refuses to open a port to other machines without a token.
    pub async fn bind(written: &str, token: Option<ApiToken>) -> Result<Self, Problem> {
        let bad = |why: String| {
            let next_step = "Give HOST:PORT, as in 127.0.0.1:7092.";
            Problem::new(ErrorCode::Usage, format!("--listen {written}: {why}"), next_step)
        };
        let mut found = written.trim().to_socket_addrs().map_err(|error| bad(error.to_string()))?;
        let wanted = found.next().ok_or_else(|| bad("the name has no address".into()))?;
        let guard = AccessCheck::new(wanted.ip(), token)?;
        let failed = |error| {
            let next_step = "Choose another with --listen.";
            Problem::new(ErrorCode::Listen, format!("cannot listen on {wanted}: {error}"), next_step)
        };
        let socket = TcpListener::bind(wanted).await.map_err(failed)?;
        Ok(Self { address: socket.local_addr().map_err(failed)?, socket, guard })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(super) async fn serve(self, router: Router) {
        let router = router.layer(from_fn_with_state(Arc::new(self.guard), access::admit));
        let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let refusals = Arc::new(Semaphore::new(MOST_TURNED_AWAY));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE).max_buf_size(MOST_HEAD_BYTES);
        loop {
            let Ok((stream, _)) = self.socket.accept().await else {
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                continue;
            };
            if let Ok(permit) = room.clone().try_acquire_owned() {
                let _ = stream.set_nodelay(true);
                // When the client leaves, this drops the work on its request.
                let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
                tokio::spawn(async move { (connection.await.is_ok(), drop(permit)) });
            } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
                tokio::spawn(async move { (turn_away(stream).await, drop(permit)) });
            }
        }
    }
}

async fn turn_away(mut stream: TcpStream) {
    let cause = format!("this server keeps at most {MOST_CONNECTIONS} connections");
    let body =
        json_line(&ErrorJson::error(&Problem::new(ErrorCode::Busy, cause, "Close some, or ask again in a moment.")));
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\nconnection: close\r\n\
         retry-after: 1\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    let refusal = async {
        stream.write_all(&[head.as_bytes(), &body].concat()).await?;
        // Closing with the request unread would reset the connection, and the client would lose the answer.
        while stream.read(&mut [0; 1024]).await? > 0 {}
        std::io::Result::Ok(())
    };
    let _ = tokio::time::timeout(Duration::from_secs(1), refusal).await;
}
