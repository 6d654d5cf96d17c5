//! Finding where a header ends, and having `ppp` read it.

use super::{ProxyError, ProxyHeader};
use bytes::Bytes;
use ppp::{v1, v2};
use std::net::SocketAddr;
use std::ops::Range;

const V1_SIGNATURE: &[u8] = b"PROXY ";
const V1_MAX_LEN: usize = 107;
/// The signature, the command, the family and the length.
const V2_FIXED_LEN: usize = 16;

/// What the start of a connection is.
pub(super) enum Start {
    /// Too short to tell.
    Unclear,
    NotProxy,
    Incomplete,
    /// A header, and its length.
    Header(ProxyHeader, usize),
}

pub(super) fn parse(input: &[u8], limit: usize) -> Result<Start, ProxyError> {
    if input.starts_with(V1_SIGNATURE) {
        parse_v1(input, limit.min(V1_MAX_LEN))
    } else if input.starts_with(v2::PROTOCOL_PREFIX) {
        parse_v2(input, limit)
    } else if V1_SIGNATURE.starts_with(input) || v2::PROTOCOL_PREFIX.starts_with(input) {
        Ok(Start::Unclear)
    } else {
        Ok(Start::NotProxy)
    }
}

fn parse_v1(input: &[u8], limit: usize) -> Result<Start, ProxyError> {
    let line = match memchr::memchr(b'\n', &input[..input.len().min(limit)]) {
        Some(end) => &input[..=end],
        None if input.len() < limit => return Ok(Start::Incomplete),
        None => return Err(ProxyError::TooLong { limit }),
    };
    if memchr::memchr(b'\r', line) != Some(line.len() - 2) {
        return Err(malformed("the line does not end at its first CR, with LF"));
    }
    // Any text may follow `UNKNOWN`.
    let unknown = line.starts_with(b"PROXY UNKNOWN ");
    let addresses = if unknown {
        v1::Addresses::Unknown
    } else {
        v1::Header::try_from(line).map_err(malformed)?.addresses
    };
    let ends = match addresses {
        v1::Addresses::Tcp4(ends) => Some(ends_v4(ends)),
        v1::Addresses::Tcp6(ends) => Some(ends_v6(ends)),
        v1::Addresses::Unknown => None,
    };
    Ok(Start::Header(ProxyHeader { ends, ..ProxyHeader::local() }, line.len()))
}

fn parse_v2(input: &[u8], limit: usize) -> Result<Start, ProxyError> {
    let header = match v2::Header::try_from(input) {
        Ok(header) if header.len() <= limit => header,
        Err(v2::ParseError::Incomplete(_)) => return Ok(Start::Incomplete),
        Err(v2::ParseError::Partial(_, len)) if V2_FIXED_LEN + len <= limit => return Ok(Start::Incomplete),
        Ok(_) | Err(v2::ParseError::Partial(..)) => return Err(ProxyError::TooLong { limit }),
        Err(error) => return Err(malformed(error)),
    };
    // The rest of such a header has no meaning.
    if header.command == v2::Command::Local {
        return Ok(Start::Header(ProxyHeader::local(), header.len()));
    }
    header.tlvs().try_for_each(|tlv| tlv.map(drop)).map_err(malformed)?;
    if checksum(header.as_bytes(), header.tlv_bytes().len()).is_some_and(|(at, sum)| input[at] != sum) {
        return Err(ProxyError::Checksum);
    }
    let ends = match header.addresses {
        v2::Addresses::IPv4(ends) => Some(ends_v4(ends)),
        v2::Addresses::IPv6(ends) => Some(ends_v6(ends)),
        v2::Addresses::Unix(_) | v2::Addresses::Unspecified => None,
    };
    let tlvs = Bytes::copy_from_slice(header.tlv_bytes());
    Ok(Start::Header(ProxyHeader { ends, tlvs, proxy: None }, header.len()))
}

/// Where a header that ends in `tlv_len` bytes of TLVs has its CRC-32C, and what that should be.
pub(super) fn checksum(header: &[u8], tlv_len: usize) -> Option<(Range<usize>, [u8; 4])> {
    let mut tlvs = v2::TypeLengthValues::from(&header[header.len() - tlv_len..]).flatten();
    let field = tlvs.find(|tlv| tlv.kind == v2::Type::CRC32C as u8 && tlv.len() == 4)?;
    let start = field.value.as_ptr().addr() - header.as_ptr().addr();
    let zeroed = [&header[..start], &[0; 4], &header[start + 4..]];
    let sum = zeroed.into_iter().fold(0, crc32c::crc32c_append);
    Some((start..start + 4, sum.to_be_bytes()))
}

fn ends_v4(ends: v1::IPv4) -> (SocketAddr, SocketAddr) {
    ((ends.source_address, ends.source_port).into(), (ends.destination_address, ends.destination_port).into())
}

fn ends_v6(ends: v1::IPv6) -> (SocketAddr, SocketAddr) {
    ((ends.source_address, ends.source_port).into(), (ends.destination_address, ends.destination_port).into())
}

fn malformed(cause: impl ToString) -> ProxyError {
    ProxyError::Malformed(cause.to_string())
}
