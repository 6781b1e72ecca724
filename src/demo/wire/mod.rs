//! Serves the shop over the Kafka protocol: only the requests that klane sends.

mod admin;
mod changes;
mod cluster;
mod groups;
mod records;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{
    ApiKey, ApiVersionsResponse, ListPartitionReassignmentsResponse, RequestHeader, ResponseHeader,
};
use kafka_protocol::protocol::{Encodable, HeaderVersion};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub use cluster::Cluster;

use crate::kafka::decode;
use cluster::Broker;

/// Enough to refuse a batch that is too large in words.
const MAX_REQUEST_BYTES: u32 = 4 * 1024 * 1024;
const MAX_CONNECTIONS: usize = 256;

/// Each API, with its oldest and newest version.
const APIS: [(ApiKey, i16, i16); 19] = [
    (ApiKey::Produce, 3, 3),
    (ApiKey::InitProducerId, 0, 4),
    (ApiKey::OffsetCommit, 2, 8),
    (ApiKey::OffsetDelete, 0, 0),
    (ApiKey::DeleteGroups, 0, 2),
    (ApiKey::Fetch, 4, 12),
    (ApiKey::ListOffsets, 1, 7),
    (ApiKey::Metadata, 1, 12),
    (ApiKey::OffsetFetch, 2, 8),
    (ApiKey::FindCoordinator, 0, 4),
    (ApiKey::DescribeGroups, 0, 5),
    (ApiKey::ListGroups, 0, 5),
    (ApiKey::ApiVersions, 0, 3),
    (ApiKey::DescribeConfigs, 1, 4),
    (ApiKey::DescribeLogDirs, 1, 4),
    (ApiKey::ListPartitionReassignments, 0, 0),
    (ApiKey::DescribeAcls, 1, 3),
    (ApiKey::DescribeClientQuotas, 0, 1),
    (ApiKey::DescribeUserScramCredentials, 0, 0),
];

/// Why a connection ends. Like a real broker, this one hangs up on a request that it cannot serve.
type ConnectionError = Box<dyn std::error::Error + Send + Sync>;

/// Runs one broker. Dropping the future closes its connections.
pub async fn serve(listener: TcpListener, id: i32, cluster: Arc<Cluster>) {
    let broker = Broker { id, cluster };
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(converse(stream, broker.clone()));
                }
                Ok(_) => tracing::warn!("demo broker {id} refused a connection past {MAX_CONNECTIONS}"),
                Err(error) => {
                    // Out of file descriptors, most likely: trying again at once would spin.
                    tracing::warn!("demo broker {id} cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
            Some(ended) = connections.join_next() => tracing::debug!("demo broker {id} lost a connection: {ended:?}"),
        }
    }
}

async fn converse(mut stream: TcpStream, broker: Broker) -> Result<(), ConnectionError> {
    stream.set_nodelay(true)?;
    loop {
        let size = stream.read_u32().await?;
        if size > MAX_REQUEST_BYTES {
            return Err(format!("a request of {size} bytes is too large").into());
        }
        let mut request = vec![0; size as usize];
        stream.read_exact(&mut request).await?;
        stream.write_all(&answer(&broker, request.into()).await?).await?;
    }
}

async fn answer(broker: &Broker, mut request: Bytes) -> Result<Bytes, ConnectionError> {
    let &[key_high, key_low, version_high, version_low] = request.first_chunk().ok_or("a truncated request")?;
    let code = i16::from_be_bytes([key_high, key_low]);
    let version = i16::from_be_bytes([version_high, version_low]);
    let (key, oldest, newest) = APIS.into_iter().find(|api| api.0 as i16 == code).ok_or("an unknown request")?;
    let header: RequestHeader = decode(&mut request, key.request_header_version(version))?;
    let id = header.correlation_id;
    let body = &mut request;
    match key {
        // KIP-511: a client that is too new learns, in version 0, which versions to try.
        ApiKey::ApiVersions if version > newest => {
            frame(id, 0, api_versions().with_error_code(ResponseError::UnsupportedVersion.code()))
        }
        _ if !(oldest..=newest).contains(&version) => Err(format!("{key:?} v{version} is not served").into()),
        ApiKey::ApiVersions => frame(id, version, api_versions()),
        ApiKey::Metadata => frame(id, version, broker.cluster.metadata(decode(body, version)?)),
        ApiKey::ListOffsets => frame(id, version, records::list_offsets(broker, decode(body, version)?)),
        ApiKey::Fetch => frame(id, version, records::fetch(broker, decode(body, version)?).await?),
        ApiKey::Produce => frame(id, version, changes::produce(broker, decode(body, version)?)),
        ApiKey::InitProducerId => frame(id, version, changes::producer_id()),
        ApiKey::OffsetCommit => frame(id, version, changes::commit(broker, decode(body, version)?)),
        ApiKey::OffsetDelete => frame(id, version, changes::delete_offsets(broker, decode(body, version)?)),
        ApiKey::DeleteGroups => frame(id, version, changes::delete_groups(broker, decode(body, version)?)),
        ApiKey::ListGroups => frame(id, version, groups::list(broker, decode(body, version)?)),
        ApiKey::FindCoordinator => frame(id, version, groups::find(broker, decode(body, version)?, version)),
        ApiKey::DescribeGroups => frame(id, version, groups::describe(broker, decode(body, version)?)?),
        ApiKey::OffsetFetch => frame(id, version, groups::offsets(broker, decode(body, version)?, version)),
        ApiKey::DescribeConfigs => frame(id, version, admin::configs(broker, decode(body, version)?)),
        ApiKey::DescribeLogDirs => frame(id, version, admin::log_dirs(broker, decode(body, version)?)),
        ApiKey::ListPartitionReassignments => frame(id, version, ListPartitionReassignmentsResponse::default()),
        ApiKey::DescribeAcls => frame(id, version, admin::acls(&broker.cluster.shop)),
        ApiKey::DescribeClientQuotas => frame(id, version, admin::quotas()),
        ApiKey::DescribeUserScramCredentials => frame(id, version, admin::users(&broker.cluster.shop)),
        _ => Err(format!("{key:?} is not served").into()),
    }
}

fn api_versions() -> ApiVersionsResponse {
    let listed = APIS.map(|(key, oldest, newest)| {
        ApiVersion::default().with_api_key(key as i16).with_min_version(oldest).with_max_version(newest)
    });
    ApiVersionsResponse::default().with_api_keys(listed.into())
}

fn frame<R: Encodable + HeaderVersion>(
    correlation_id: i32,
    version: i16,
    response: R,
) -> Result<Bytes, ConnectionError> {
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    let size = header.compute_size(R::header_version(version))? + response.compute_size(version)?;
    let mut frame = BytesMut::with_capacity(4 + size);
    frame.put_i32(size.try_into()?);
    header.encode(&mut frame, R::header_version(version))?;
    response.encode(&mut frame, version)?;
    Ok(frame.freeze())
}
