//! The message format of RFC 9112, which servers and clients share.

mod body_reader;
mod body_writer;
mod chunk;
pub(super) mod date;
mod facts;
mod head_reader;
pub(super) mod syntax;

pub(super) use body_reader::BodyReader;
pub(super) use body_writer::{BodyWriter, put_fields, put_length};
pub(super) use facts::{Facts, Field, Framing};
pub(super) use head_reader::{HeadReader, Limits};
