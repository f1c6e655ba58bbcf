//! The lines of a saved log, however it was saved, in constant memory.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::limits;

fn peek<'r>(mut reader: impl Read + 'r) -> io::Result<(Vec<u8>, Box<dyn Read + 'r>)> {
    let mut head = Vec::new();
    reader.by_ref().take(8).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

/// Unpacks gzip, and decodes what a byte order mark names. Anything else is taken for UTF-8.
fn decoded<'r>(reader: impl Read + 'r) -> io::Result<impl BufRead + 'r> {
    let (mut head, mut reader) = peek(reader)?;
    if head.starts_with(&[0x1f, 0x8b]) {
        (head, reader) = peek(flate2::read::MultiGzDecoder::new(reader))?;
    }
    match head[..] {
        [0xfd, b'7', b'z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] | [b'B', b'Z', b'h', ..] => {
            return Err(io::Error::other("it is compressed, and not by gzip; unpack it into `--log -`"));
        }
        _ if head == b"LPKSHHRH" => {
            return Err(io::Error::other("it is a binary journal; pipe `journalctl --file` into `--log -`"));
        }
        _ => {}
    }
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
    Ok(BufReader::with_capacity(1 << 16, text))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Complete,
    /// A compressed file ends too early.
    CutShort,
}

/// Only the start of a very long line is passed on. So is the start of the line within which the input is cut.
pub fn each_line(reader: impl Read, mut take: impl FnMut(&str)) -> io::Result<Ending> {
    let mut line = Vec::new();
    let read = decoded(reader).and_then(|reader| split(reader, &mut line, &mut take));
    if !line.is_empty() {
        take(&as_text(&line));
    }
    match read {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Ending::CutShort),
        other => other.map(|()| Ending::Complete),
    }
}

/// Leaves in `line` what follows the last line end.
fn split(mut reader: impl BufRead, line: &mut Vec<u8>, take: &mut impl FnMut(&str)) -> io::Result<()> {
    let mut follows_return = false;
    loop {
        let buffer = reader.fill_buf()?;
        if buffer.is_empty() {
            return Ok(());
        }
        // One check of the whole buffer is much faster than one of each line.
        let (text, mut start) = (str::from_utf8(buffer).ok(), 0);
        for end in memchr::memchr2_iter(b'\n', b'\r', buffer) {
            let is_second_half = line.is_empty() && start == end && follows_return && buffer[end] == b'\n';
            match text {
                _ if is_second_half => {}
                Some(text) if line.is_empty() && end - start <= limits::LOG_LINE_BYTES => take(&text[start..end]),
                _ => take(&as_text(append(line, &buffer[start..end]))),
            }
            (start, follows_return) = (end + 1, buffer[end] == b'\r');
            line.clear();
        }
        append(line, &buffer[start..]);
        let used = buffer.len();
        reader.consume(used);
    }
}

fn as_text(line: &[u8]) -> Cow<'_, str> {
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed)
}

fn append<'l>(line: &'l mut Vec<u8>, part: &[u8]) -> &'l [u8] {
    line.extend_from_slice(&part[..part.len().min(limits::LOG_LINE_BYTES - line.len())]);
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_a_buffer_ends() {
        let long = "x".repeat(limits::LOG_LINE_BYTES);
        let text = format!("one\r\n\r\nzwölf\rthree\n\n{long}cut\nrest");
        for capacity in [1, 2, 3, 5, 4096, text.len()] {
            let (mut lines, mut rest) = (Vec::new(), Vec::new());
            let reader = BufReader::with_capacity(capacity, text.as_bytes());
            split(reader, &mut rest, &mut |line| lines.push(line.to_owned())).unwrap();
            assert_eq!(lines, ["one", "", "zwölf", "three", "", &long], "{capacity}");
            assert_eq!(rest, b"rest");
        }
    }
}
