//! Records in and out of rustls.
//!
//! Its unbuffered API decrypts in the read buffer, and leaves an idle connection with no buffer at all.

use super::TlsError;
use crate::buffer::{ByteBuf, OutBuf};
use rustls::client::{ClientConnectionData, UnbufferedClientConnection};
use rustls::server::{ServerConnectionData, UnbufferedServerConnection};
use rustls::unbuffered::{
    ConnectionState, EncodeError, EncodeTlsData, EncryptError, UnbufferedConnectionCommon, UnbufferedStatus,
};
use rustls::{CommonState, Error};
use std::mem;
use std::ops::DerefMut;

/// The most plaintext that a record holds.
pub(super) const RECORD: usize = 16 << 10;
const HEADER: usize = 5;
/// What a record usually adds to its plaintext, at most.
const OVERHEAD: usize = 32;
/// rustls bounds a handshake message at 64 KiB, but not the padding of the records that carry it.
const MAX_FRAGMENTS: usize = 96 << 10;

/// One connection's keys and state.
pub(super) struct Records {
    side: Side,
    /// The records of an unfinished handshake message. rustls wants them back on every call, even to encrypt.
    fragments: ByteBuf,
}

enum Side {
    Server(UnbufferedServerConnection),
    Client(UnbufferedClientConnection),
}

/// What came of some input. After a failure it still has what came before, and the alert.
#[derive(Default)]
pub(super) struct Opened {
    pub plaintext: OutBuf,
    pub reply: OutBuf,
    pub peer_closed: bool,
}

impl Records {
    pub fn server(connection: UnbufferedServerConnection) -> Self {
        Self { side: Side::Server(connection), fragments: ByteBuf::new() }
    }

    pub fn client(connection: UnbufferedClientConnection) -> Self {
        Self { side: Side::Client(connection), fragments: ByteBuf::new() }
    }

    pub fn is_server(&self) -> bool {
        matches!(self.side, Side::Server(_))
    }

    pub fn state(&self) -> &CommonState {
        match &self.side {
            Side::Server(connection) => connection,
            Side::Client(connection) => connection,
        }
    }

    /// Takes every whole record out of `input`.
    pub fn open(&mut self, input: &mut ByteBuf, opened: &mut Opened) -> Result<(), TlsError> {
        if !self.fragments.is_empty() {
            self.fragments.append(mem::take(input));
            *input = mem::take(&mut self.fragments);
        }
        let used = match &mut self.side {
            Side::Server(connection) => open(connection, input.make_mut(), opened),
            Side::Client(connection) => open(connection, input.make_mut(), opened),
        }?;
        input.advance(used);
        if opened.peer_closed {
            input.clear();
        } else if input.len() > MAX_FRAGMENTS {
            return Err(TlsError::MessageTooLong { limit: MAX_FRAGMENTS });
        } else if starts_with_whole_record(input) {
            self.fragments = mem::take(input);
        }
        Ok(())
    }

    /// Encrypts `plaintext`; or, given none, makes the `close_notify`.
    pub fn seal(&mut self, plaintext: Option<&[u8]>) -> Result<ByteBuf, TlsError> {
        let fragments = if self.fragments.is_empty() { &mut [] } else { self.fragments.make_mut() };
        Ok(match &mut self.side {
            Side::Server(connection) => seal(connection, fragments, plaintext),
            Side::Client(connection) => seal(connection, fragments, plaintext),
        }?)
    }
}

fn starts_with_whole_record(input: &[u8]) -> bool {
    matches!(input, [_, _, _, high, low, ..] if input.len() >= HEADER + usize::from(u16::from_be_bytes([*high, *low])))
}

/// What rustls defines for each side apart.
trait Endpoint: DerefMut<Target = UnbufferedConnectionCommon<Self::Data>> {
    type Data;

    fn process<'c, 'i>(&'c mut self, input: &'i mut [u8]) -> UnbufferedStatus<'c, 'i, Self::Data>;
}

impl Endpoint for UnbufferedServerConnection {
    type Data = ServerConnectionData;

    #[inline]
    fn process<'c, 'i>(&'c mut self, input: &'i mut [u8]) -> UnbufferedStatus<'c, 'i, Self::Data> {
        self.process_tls_records(input)
    }
}

impl Endpoint for UnbufferedClientConnection {
    type Data = ClientConnectionData;

    #[inline]
    fn process<'c, 'i>(&'c mut self, input: &'i mut [u8]) -> UnbufferedStatus<'c, 'i, Self::Data> {
        self.process_tls_records(input)
    }
}

/// Returns how much of `input` is done with.
fn open(connection: &mut impl Endpoint, input: &mut [u8], opened: &mut Opened) -> Result<usize, Error> {
    let (len, mut used) = (input.len(), 0);
    let error = loop {
        let UnbufferedStatus { discard, state } = connection.process(&mut input[used..]);
        match state {
            Ok(ConnectionState::ReadTraffic(mut traffic)) => {
                if opened.plaintext.is_empty() {
                    opened.plaintext.reserve(len - used);
                }
                while let Some(record) = traffic.next_record() {
                    opened.plaintext.put_slice(record?.payload);
                }
            }
            Ok(ConnectionState::EncodeTlsData(mut record)) => encode(&mut record, &mut opened.reply),
            Ok(ConnectionState::TransmitTlsData(records)) => records.done(),
            Ok(ConnectionState::PeerClosed) => opened.peer_closed = true,
            Ok(_) => return Ok(used + discard),
            Err(error) => break error,
        }
        used += discard;
    };
    // rustls hands over its alert before it looks at any input.
    while connection.wants_write()
        && let Ok(ConnectionState::EncodeTlsData(mut alert)) = connection.process(&mut []).state
    {
        encode(&mut alert, &mut opened.reply);
    }
    Err(error)
}

fn encode<Data>(record: &mut EncodeTlsData<'_, Data>, out: &mut OutBuf) {
    let mut size = 0;
    while let Err(EncodeError::InsufficientSize(short)) = record.encode(out.put_zeroed(size)) {
        size = short.required_size;
    }
}

fn seal(
    connection: &mut impl Endpoint,
    fragments: &mut [u8],
    plaintext: Option<&[u8]>,
) -> Result<ByteBuf, Error> {
    let ConnectionState::WriteTraffic(mut traffic) = connection.process(fragments).state? else {
        return Err(Error::EncryptError);
    };
    let len = plaintext.map_or(0, <[u8]>::len);
    let mut size = len + (len / RECORD + 1) * OVERHEAD;
    loop {
        let mut out = OutBuf::with_capacity(size);
        let room = out.put_zeroed(size);
        let sealed = match plaintext {
            Some(plaintext) => traffic.encrypt(plaintext, room),
            None => traffic.queue_close_notify(room),
        };
        match sealed {
            Ok(written) => {
                out.truncate(written);
                return Ok(out.freeze());
            }
            // A key update is due, or the configuration asks for small records.
            Err(EncryptError::InsufficientSize(short)) => size = short.required_size,
            Err(EncryptError::EncryptExhausted) => return Err(Error::EncryptError),
        }
    }
}
