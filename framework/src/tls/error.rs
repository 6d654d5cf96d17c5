//! What can go wrong with TLS.

use std::io;
use std::time::Duration;

/// A configuration that cannot be loaded, or a connection that failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TlsError {
    /// A certificate, key or roots file cannot be used.
    #[error("{file} {problem}")]
    File {
        /// The file's path.
        file: String,
        /// What is wrong with it.
        #[source]
        problem: PemProblem,
    },
    /// The private key belongs to another certificate.
    #[error("the key in {key} does not match the first certificate in {certificate}")]
    KeyMismatch {
        /// The certificate file's path.
        certificate: String,
        /// The key file's path.
        key: String,
    },
    /// A server was given no certificate.
    #[error("a TLS server needs a certificate")]
    NoCertificate,
    /// A client has nothing to check servers against.
    #[error("no root certificates were found: install the system's, or name a file with `add_roots`")]
    NoRoots,
    /// The name is neither a DNS name nor an IP address.
    #[error("{0:?} is not a valid TLS server name")]
    InvalidName(String),
    /// An ALPN protocol name is empty, or longer than 255 bytes.
    #[error("an ALPN protocol name has 1 to 255 bytes, not {0}")]
    InvalidAlpn(usize),
    /// The peer speaks HTTP in the clear.
    #[error("the peer sent plain HTTP where TLS was expected")]
    PlainHttp,
    /// The peer's first bytes are not a TLS record.
    #[error("the peer does not speak TLS: its first bytes are not a handshake")]
    NotTls,
    /// The handshake took longer than [`Tls::handshake_timeout`](super::Tls::handshake_timeout).
    #[error("the TLS handshake did not finish within {0:?}")]
    HandshakeTimeout(Duration),
    /// The input ended during the handshake.
    #[error("the peer closed the connection during the TLS handshake")]
    ClosedInHandshake,
    /// The handshake failed, as over a certificate that is not trusted.
    #[error("the TLS handshake failed: {0}")]
    Handshake(#[source] rustls::Error),
    /// The records of one handshake message are too long together.
    #[error("a TLS handshake message takes more than {limit} bytes")]
    MessageTooLong {
        /// The most that is accepted.
        limit: usize,
    },
    /// The input ended with no `close_notify`, so the end of the data may be missing.
    #[error("the TLS stream was cut short: the peer closed the connection without close_notify")]
    Truncated,
    /// Any other failure, such as a record that was altered or an alert from the peer.
    #[error("TLS failed: {0}")]
    Protocol(#[from] rustls::Error),
}

/// What is wrong with a PEM file. Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PemProblem {
    /// It is missing, or may not be read.
    #[error("cannot be read: {0}")]
    Unreadable(#[source] io::Error),
    /// It has no PEM block.
    #[error("is not a PEM file: it has no -----BEGIN line (convert DER or PKCS#12 with openssl)")]
    NotPem,
    /// A block is cut short, or is not base64.
    #[error("has a damaged PEM block: {0}")]
    Damaged(&'static str),
    /// It has blocks of other kinds only.
    #[error("holds no certificate")]
    NoCertificate,
    /// It has blocks of other kinds only.
    #[error("holds no private key in PKCS#8, PKCS#1 or SEC1 form")]
    NoKey,
    /// A certificate was expected.
    #[error("holds a private key but no certificate: are the two files swapped?")]
    KeyForCertificate,
    /// A key was expected.
    #[error("holds a certificate but no private key: are the two files swapped?")]
    CertificateForKey,
    /// The key needs a passphrase.
    #[error("holds an encrypted key: decrypt it with `openssl pkey`")]
    EncryptedKey,
    /// The key is malformed, too short, or of an unsupported algorithm.
    #[error("holds a key that is not RSA of 2048 bits or more, ECDSA or Ed25519: {0}")]
    BadKey(#[source] rustls::Error),
    /// A certificate is malformed.
    #[error("holds a certificate that cannot be used: {0}")]
    BadCertificate(#[source] rustls::Error),
}
