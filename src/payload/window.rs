//! Kafka Streams' window keys: the application's own key, and then the window's times.

use std::ops::Range;

use super::decoded::DecodeError;
use super::decoder::plain;
use super::json::validate;
use super::output::JsonWriter;
use super::wire::WireReader;
use super::{Content, Decoded, Decoder, Format, FormatChoice, Side};
use crate::model::RecordRef;

/// From 2001 to 2100. Bytes are taken for a window without being asked to only if its times are such.
const USUAL_MILLIS: Range<i64> = 1_000_000_000_000..4_102_444_800_000;

/// What follows the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowKind {
    /// The end, then the start. A session store's changelog has the same.
    Session,
    /// The start. Only the application knows the length.
    Time,
    /// The start, then a number that keeps a join's records apart.
    Store,
}

struct Window<'a> {
    kind: WindowKind,
    key: &'a [u8],
    start: i64,
    end: Option<i64>,
    sequence: Option<i32>,
}

impl WindowKind {
    /// A session's key also ends as that of a time window does, so it is tried first.
    const ALL: [Self; 3] = [Self::Session, Self::Time, Self::Store];

    pub fn format(self) -> Format {
        match self {
            Self::Session => Format::SessionWindow,
            Self::Time => Format::TimeWindow,
            Self::Store => Format::WindowStore,
        }
    }

    #[inline]
    fn split(self, bytes: &[u8]) -> Option<Window<'_>> {
        let (rest, sequence) = match self {
            Self::Store => bytes.split_last_chunk().map(|(rest, number)| (rest, Some(i32::from_be_bytes(*number))))?,
            _ => (bytes, None),
        };
        let (rest, start) = rest.split_last_chunk()?;
        let (key, end) = match self {
            Self::Session => rest.split_last_chunk().map(|(key, end)| (key, Some(i64::from_be_bytes(*end))))?,
            _ => (rest, None),
        };
        let start = i64::from_be_bytes(*start);
        (start >= 0 && end.is_none_or(|end| end >= start)).then_some(Window { kind: self, key, start, end, sequence })
    }
}

#[inline]
fn usual_windows(bytes: &[u8]) -> impl Iterator<Item = Window<'_>> {
    let is_usual = |window: &Window| {
        !window.key.is_empty() && [window.start].iter().chain(&window.end).all(|millis| USUAL_MILLIS.contains(millis))
    };
    WindowKind::ALL.into_iter().filter_map(|kind| kind.split(bytes)).filter(is_usual)
}

#[inline]
pub fn may_be_window(side: Side, bytes: &[u8]) -> bool {
    side == Side::Key && usual_windows(bytes).next().is_some()
}

/// Formats for a window key whose own key is a number or a UUID, which nothing shows to be one.
pub fn likely_formats(bytes: &[u8]) -> impl Iterator<Item = FormatChoice> {
    usual_windows(bytes).filter_map(|window| {
        let mut choices = [FormatChoice::Int32, FormatChoice::Int64, FormatChoice::Uuid].into_iter();
        let fitting = choices.find(|choice| plain(choice, window.key).is_some_and(|outcome| outcome.is_ok()))?;
        Some(FormatChoice::Window(window.kind, Some(fitting.into())))
    })
}

impl Window<'_> {
    fn around(&self, key: &Decoded) -> Result<Decoded<'static>, DecodeError> {
        let mut out = JsonWriter::new(&WireReader::new(self.key));
        out.raw(b"{\"key\":");
        match &key.content {
            Content::Null => out.raw(b"null"),
            Content::Json(json) => out.raw(json.as_bytes()),
            Content::Text(text) => out.text(text),
            Content::Bytes(bytes) => out.base64(bytes),
        }
        for (name, millis) in [("window_start", Some(self.start)), ("window_end", self.end)] {
            let Some(millis) = millis else { continue };
            out.push(b',');
            out.key(name);
            if !out.timestamp(millis / 1000, millis % 1000, 3, b"Z") {
                out.integer(millis);
            }
        }
        if let Some(sequence) = self.sequence {
            out.raw(b",\"sequence\":");
            out.integer(sequence);
        }
        out.push(b'}');
        let json = out.finish();
        // One more level may take it past the limit on depth.
        validate(&json).map_err(|error| DecodeError::new(error.cause))?;
        Ok(Decoded { schema: key.schema, ..Decoded::json(json, self.kind.format()) })
    }
}

impl Decoder {
    /// With no format, the key inside is detected.
    pub(super) fn read_window<'a>(
        &self,
        (kind, format): (WindowKind, Option<&FormatChoice>),
        side: Side,
        record: &RecordRef<'a>,
        bytes: &'a [u8],
    ) -> Result<Decoded<'static>, DecodeError> {
        let unfit = || DecodeError::new(format!("not {}: it does not end in a window's times", kind.format().name()));
        let window = kind.split(bytes).ok_or_else(unfit)?;
        let chosen = format.and_then(|format| plain(format, window.key));
        window.around(&chosen.unwrap_or_else(|| self.read_any_frame(&FormatChoice::Auto, side, record, window.key))?)
    }

    /// `whole` is what detection made of all the bytes. It stands unless the key before the times is text or decodes.
    #[inline]
    pub(super) fn or_window<'a>(
        &self,
        whole: Result<Decoded<'a>, DecodeError>,
        side: Side,
        record: &RecordRef<'a>,
        bytes: &'a [u8],
    ) -> Result<Decoded<'a>, DecodeError> {
        if side != Side::Key || matches!(&whole, Ok(Decoded { content: Content::Json(_), .. })) {
            return whole;
        }
        let read = |window: Window<'a>| match self.read_any_frame(&FormatChoice::Auto, side, record, window.key) {
            Ok(Decoded { content: Content::Bytes(_), .. }) => None,
            Ok(Decoded { content: Content::Text(text), .. }) if text.contains(char::is_control) => None,
            Ok(key) => window.around(&key).ok().map(Ok),
            Err(error) => error.may_pass().then_some(Err(error)),
        };
        usual_windows(bytes).find_map(read).unwrap_or(whole)
    }
}
