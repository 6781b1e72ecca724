//! Requests about groups that are newer than kafka-protocol. Each reply is a throttle time and a list of groups.

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes};
use kafka_protocol::protocol::buf::{ByteBuf, ByteBufMut};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Message, Request, VersionRange};

use crate::model::varint;

/// One group's part of a reply.
pub trait GroupReply: Sized {
    const KEY: i16;
    const VERSION: i16;
    /// A request whose version 0 is laid out as the one that this answers.
    type Like: Encodable + Decodable;

    fn read(fields: &mut FlexibleReader) -> Result<Self>;
}

/// A request whose reply kafka-protocol cannot read.
pub struct RawRequest<A: GroupReply>(pub A::Like);

/// The reply to a [`RawRequest`], by group.
pub struct RawReply<A>(pub Vec<A>);

impl<A: GroupReply> Request for RawRequest<A> {
    const KEY: i16 = A::KEY;
    type Response = RawReply<A>;
}

impl<A: GroupReply> Message for RawRequest<A> {
    const VERSIONS: VersionRange = RawReply::<A>::VERSIONS;
    const DEPRECATED_VERSIONS: Option<VersionRange> = None;
}

impl<A: GroupReply> HeaderVersion for RawRequest<A> {
    fn header_version(_: i16) -> i16 {
        2
    }
}

impl<A: GroupReply> Encodable for RawRequest<A> {
    fn encode<B: ByteBufMut>(&self, buf: &mut B, _: i16) -> Result<()> {
        self.0.encode(buf, 0)
    }

    fn compute_size(&self, _: i16) -> Result<usize> {
        self.0.compute_size(0)
    }
}

impl<A: GroupReply> Decodable for RawRequest<A> {
    fn decode<B: ByteBuf>(buf: &mut B, _: i16) -> Result<Self> {
        A::Like::decode(buf, 0).map(Self)
    }
}

impl<A: GroupReply> Message for RawReply<A> {
    const VERSIONS: VersionRange = VersionRange { min: A::VERSION, max: A::VERSION };
    const DEPRECATED_VERSIONS: Option<VersionRange> = None;
}

impl<A> HeaderVersion for RawReply<A> {
    fn header_version(_: i16) -> i16 {
        1
    }
}

/// `Request` demands it of a reply.
impl<A> Encodable for RawReply<A> {
    fn encode<B: ByteBufMut>(&self, _: &mut B, version: i16) -> Result<()> {
        self.compute_size(version).map(drop)
    }

    fn compute_size(&self, _: i16) -> Result<usize> {
        bail!("only a broker writes this reply")
    }
}

impl<A: GroupReply> Decodable for RawReply<A> {
    fn decode<B: ByteBuf>(buf: &mut B, _: i16) -> Result<Self> {
        let mut fields = FlexibleReader(buf.get_bytes(buf.remaining()));
        let _throttle = fields.int()?;
        fields.structs(A::read).map(Self)
    }
}

/// The flexible encoding (KIP-482). Null reads as empty, and nothing is allocated on the strength of a count.
pub struct FlexibleReader(pub Bytes);

impl FlexibleReader {
    pub fn int(&mut self) -> Result<i32> {
        Ok(self.0.try_get_i32()?)
    }

    fn varint(&mut self) -> Result<usize> {
        let mut rest = &self.0[..];
        let number = varint::read(&mut rest).context("a broken length")?;
        self.0.advance(self.0.len() - rest.len());
        Ok(number.try_into()?)
    }

    pub fn bytes(&mut self, length: usize) -> Result<Bytes> {
        ensure!(length <= self.0.len(), "a field is longer than the reply");
        Ok(self.0.split_to(length))
    }

    pub fn text(&mut self) -> Result<String> {
        let length = self.varint()?.saturating_sub(1);
        Ok(String::from_utf8_lossy(&self.bytes(length)?).into_owned())
    }

    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (1..self.varint()?).map(|_| item(self)).collect()
    }

    /// A struct, and the tagged fields that end it.
    pub fn nested<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(self)?;
        for _ in 0..self.varint()? {
            let _tag = self.varint()?;
            let length = self.varint()?;
            self.bytes(length)?;
        }
        Ok(value)
    }

    pub fn structs<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.list(|fields| fields.nested(&read))
    }

    pub fn optional<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        (self.0.try_get_i8()? >= 0).then(|| self.nested(read)).transpose()
    }
}
