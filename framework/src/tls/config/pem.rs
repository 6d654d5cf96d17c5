//! Certificates, keys and roots from PEM, with errors that name the file.

use super::provider;
use crate::tls::{PemProblem, TlsError};
use memchr::memmem;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys, RootCertStore};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

const BEGIN: &str = "-----BEGIN ";

/// Where PEM text comes from. Any path converts into it.
#[derive(Clone)]
pub struct Pem(Source);

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Text(Vec<u8>),
}

impl<P: AsRef<Path>> From<P> for Pem {
    fn from(path: P) -> Self {
        Self(Source::File(path.as_ref().to_owned()))
    }
}

impl Pem {
    /// Text that is already in memory, as from a store of secrets.
    pub fn text(text: impl Into<Vec<u8>>) -> Self {
        Self(Source::Text(text.into()))
    }

    fn name(&self) -> String {
        match &self.0 {
            // It may be a private key, which must not reach a log.
            Source::File(path) if path.to_string_lossy().contains(BEGIN) => {
                "PEM text given as a path (use `Pem::text`)".to_owned()
            }
            Source::File(path) => path.display().to_string(),
            Source::Text(_) => "the PEM text".to_owned(),
        }
    }

    fn blame(&self, problem: PemProblem) -> TlsError {
        TlsError::File { file: self.name(), problem }
    }

    /// The text without the byte order marks and indentation that editors leave, which would hide a block.
    fn read(&self) -> Result<Vec<u8>, PemProblem> {
        let text = match &self.0 {
            Source::File(path) => &fs::read(path).map_err(PemProblem::Unreadable)?,
            Source::Text(text) => text,
        };
        let lines = text.split(|byte| b"\r\n".contains(byte));
        let lines = lines.map(|line| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii());
        let text = lines.collect::<Vec<_>>().join(&b'\n');
        if has(&text, BEGIN) { Ok(text) } else { Err(PemProblem::NotPem) }
    }

    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, PemProblem> {
        let text = self.read()?;
        let chain = CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        match chain.is_empty() {
            false => Ok(chain),
            true if has(&text, "PRIVATE KEY-----") => Err(PemProblem::KeyForCertificate),
            true => Err(PemProblem::NoCertificate),
        }
    }

    fn key(&self) -> Result<PrivateKeyDer<'static>, PemProblem> {
        let text = self.read()?;
        PrivateKeyDer::from_pem_slice(&text).map_err(|error| match error {
            _ if has(&text, "ENCRYPTED PRIVATE KEY-----") || has(&text, "Proc-Type: 4,ENCRYPTED") => {
                PemProblem::EncryptedKey
            }
            pem::Error::NoItemsFound if has(&text, "BEGIN CERTIFICATE-----") => PemProblem::CertificateForKey,
            pem::Error::NoItemsFound => PemProblem::NoKey,
            error => damaged(error),
        })
    }

    pub(super) fn add_to(&self, roots: &mut RootCertStore) -> Result<(), TlsError> {
        for certificate in self.certificates().map_err(|problem| self.blame(problem))? {
            roots.add(certificate).map_err(|error| self.blame(PemProblem::BadCertificate(error)))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Pem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pem").field(&self.name()).finish()
    }
}

fn has(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}

/// The parser's own messages can quote the file, and so a key.
fn damaged(error: pem::Error) -> PemProblem {
    PemProblem::Damaged(match error {
        pem::Error::MissingSectionEnd { .. } => "it has no -----END line",
        pem::Error::IllegalSectionStart { .. } => "its -----BEGIN line is malformed",
        _ => "its body is not valid base64",
    })
}

/// A certificate chain and its private key.
#[derive(Debug, Clone)]
pub(super) struct Identity {
    pub chain: Pem,
    pub key: Pem,
}

impl Identity {
    pub fn load(&self) -> Result<CertifiedKey, TlsError> {
        let Self { chain, key } = self;
        let der = key.key().map_err(|problem| key.blame(problem))?;
        let signer = provider().key_provider.load_private_key(der);
        let signer = signer.map_err(|error| key.blame(PemProblem::BadKey(error)))?;
        let certified =
            CertifiedKey::new(chain.certificates().map_err(|problem| chain.blame(problem))?, signer);
        match certified.keys_match() {
            Ok(()) => Ok(certified),
            Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
                Err(TlsError::KeyMismatch { certificate: chain.name(), key: key.name() })
            }
            Err(error) => Err(chain.blame(PemProblem::BadCertificate(error))),
        }
    }
}
