//! TLS 1.2 and 1.3 on [rustls], for servers and clients.
//!
//! Load a [`ServerTls`] or a [`ClientTls`] once, and put a [`Tls`] stage first in each pipeline.

mod config;
mod error;
mod greeting;
mod info;
mod records;
mod stage;

pub use config::{ClientTls, ClientTlsBuilder, Pem, ServerTls, ServerTlsBuilder, provider};
pub use error::{PemProblem, TlsError};
pub use info::TlsHandshake;
pub use rustls;
pub use stage::Tls;
