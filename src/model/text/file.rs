//! Reads the small text files that users write, in UTF-8 or in the encoding that a byte order mark names.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::model::{ErrorCode, Problem};

const MAX_FILE_BYTES: u64 = 4_000_000;

/// The file's text, with no byte order mark and with `\n` line ends.
pub fn read_user_file(path: &Path) -> Result<String, Problem> {
    read_with_comments(path, &[])
}

/// The same, for a file in which a line that starts with one of `comment_marks` is never used, and so may hold any byte.
pub fn read_with_comments(path: &Path, comment_marks: &[&str]) -> Result<String, Problem> {
    let problem = |cause: &str, next_step: &str| {
        Problem::new(ErrorCode::BadFile, format!("Cannot read {}: {cause}", path.display()), next_step)
    };
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => problem("there is no such file", "Check the path."),
        io::ErrorKind::PermissionDenied => problem("permission denied", "Check the file's owner and mode."),
        io::ErrorKind::IsADirectory => problem("it is a folder", "Name a file inside it."),
        _ => problem(&error.to_string(), "Check the path and the disk."),
    })?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format!("it is larger than {}", super::size(MAX_FILE_BYTES));
        return Err(problem(&cause, "Check that this is the file you meant."));
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // Replacing a character could change a password without a word.
    let is_comment = |line: &str| comment_marks.iter().any(|mark| line.trim_start().starts_with(mark));
    let is_damaged = |line: &str| line.contains('\0') || is_malformed && line.contains('\u{fffd}') && !is_comment(line);
    if let Some((line, _)) = (1..).zip(text.lines()).find(|(_, line)| is_damaged(line)) {
        return Err(problem(&format!("line {line} is not text in {}", encoding.name()), "Save the file as UTF-8."));
    }
    Ok(text)
}

/// Where a byte offset lies. Both count from 1, the column in characters.
pub fn line_and_column(text: &str, byte_offset: usize) -> (usize, usize) {
    let before = &text[..text.floor_char_boundary(byte_offset)];
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String, Problem> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        read_user_file(file.path())
    }

    #[test]
    fn every_common_way_of_saving_reads_the_same() {
        let utf16 = |unit: fn(u16) -> [u8; 2]| "\u{feff}a=é\r\nb\r\n".encode_utf16().flat_map(unit).collect::<Vec<_>>();
        let little = utf16(u16::to_le_bytes);
        let big = utf16(u16::to_be_bytes);
        for bytes in ["a=é\nb\n".as_bytes(), "\u{feff}a=é\r\nb\r\n".as_bytes(), "a=é\rb\r".as_bytes(), &little, &big]
        {
            assert_eq!(read(bytes).unwrap(), "a=é\nb\n");
        }
    }

    #[test]
    fn what_cannot_be_read_names_its_cause() {
        assert!(read(b"a\0=\0").unwrap_err().cause.contains("not text"));
        assert!(read(b"\xFF\xFEa").unwrap_err().cause.contains("not text"));
        assert!(read(b"a\rb=\xE9").unwrap_err().cause.contains("line 2 is not text in UTF-8"));
        assert!(read(&vec![b'#'; 4_000_001]).unwrap_err().cause.contains("larger than 4.0 MB"));
        let folder = tempfile::tempdir().unwrap();
        assert!(read_user_file(folder.path()).unwrap_err().cause.contains("folder"));
        assert!(read_user_file(&folder.path().join("gone")).unwrap_err().cause.contains("no such file"));
    }

    #[test]
    fn a_comment_may_be_in_another_encoding_and_a_value_may_not() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), b"# Jos\xE9\na=1\n").unwrap();
        assert!(read_with_comments(file.path(), &["#"]).unwrap().ends_with("\na=1\n"));
        assert!(read_user_file(file.path()).unwrap_err().cause.contains("line 1"));
        std::fs::write(file.path(), b"# Jos\xE9\na=\xE9\n").unwrap();
        assert!(read_with_comments(file.path(), &["#"]).unwrap_err().cause.contains("line 2"));
    }

    #[test]
    fn positions_count_characters() {
        let positions = [0, 3, 6, 4, 99].map(|offset| line_and_column("ab\n東x", offset));
        assert_eq!(positions, [(1, 1), (2, 1), (2, 2), (2, 1), (2, 3)]);
    }
}
