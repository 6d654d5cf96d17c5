//! Whom a client trusts, and what it shows.

use super::pem::{Identity, Pem};
use super::{Current, alpn_list, checked_alpn, provider};
use crate::tls::TlsError;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore};
use std::sync::Arc;

/// What [`Tls::client`](crate::tls::Tls::client) needs. Clones share it and its resumable sessions.
#[derive(Debug, Clone)]
pub struct ClientTls(Arc<Current<ClientConfig, ClientTlsBuilder>>);

impl ClientTls {
    /// Trusts the system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name. It reads them from
    /// disk, so make one and share it.
    pub fn new() -> Result<Self, TlsError> {
        Self::builder().build()
    }

    /// For other roots, ALPN, or a client certificate.
    pub fn builder() -> ClientTlsBuilder {
        ClientTlsBuilder::default()
    }

    /// Uses a ready-made configuration.
    pub fn from_config(config: impl Into<Arc<ClientConfig>>) -> Self {
        Self(Current::new(config.into(), None))
    }

    /// Reads the builder's files again, for new connections. On an error nothing changes.
    ///
    /// It blocks while it reads. A ready-made configuration has no files: use [`replace`](Self::replace).
    pub fn reload(&self) -> Result<(), TlsError> {
        self.0.reload(ClientTlsBuilder::load)
    }

    /// Gives new connections another ready-made configuration.
    pub fn replace(&self, config: impl Into<Arc<ClientConfig>>) {
        self.0.set(config.into());
    }

    /// The configuration that a new connection gets.
    pub fn config(&self) -> Arc<ClientConfig> {
        self.0.get()
    }
}

/// Describes a [`ClientTls`]. Files are read by [`build`](Self::build), and again by each reload.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ClientTlsBuilder {
    skips_system_roots: bool,
    roots: Vec<Pem>,
    identity: Option<Identity>,
    alpn: Vec<Vec<u8>>,
}

impl ClientTlsBuilder {
    /// Trusts these certificates as well.
    pub fn add_roots(mut self, roots: impl Into<Pem>) -> Self {
        self.roots.push(roots.into());
        self
    }

    /// Trusts these certificates, and those of [`add_roots`](Self::add_roots), in place of the system's.
    pub fn only_roots(mut self, roots: impl Into<Pem>) -> Self {
        self.skips_system_roots = true;
        self.add_roots(roots)
    }

    /// The certificate to show a server that asks for one.
    pub fn certificate(mut self, chain: impl Into<Pem>, key: impl Into<Pem>) -> Self {
        self.identity = Some(Identity { chain: chain.into(), key: key.into() });
        self
    }

    /// The protocols to offer, best first.
    pub fn alpn(mut self, protocols: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.alpn = alpn_list(protocols);
        self
    }

    /// Reads and checks the files.
    pub fn build(self) -> Result<ClientTls, TlsError> {
        Ok(ClientTls(Current::new(Arc::new(self.load()?), Some(self))))
    }

    fn load(&self) -> Result<ClientConfig, TlsError> {
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.load_roots()?);
        let mut config = match &self.identity {
            Some(identity) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.load()?)))
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = checked_alpn(&self.alpn)?;
        Ok(config)
    }

    fn load_roots(&self) -> Result<RootCertStore, TlsError> {
        let mut roots = RootCertStore::empty();
        if !self.skips_system_roots {
            let system = rustls_native_certs::load_native_certs();
            system
                .errors
                .iter()
                .for_each(|error| tracing::warn!(%error, "skipping some of the system's roots"));
            roots.add_parsable_certificates(system.certs);
        }
        self.roots.iter().try_for_each(|pem| pem.add_to(&mut roots))?;
        if roots.is_empty() { Err(TlsError::NoRoots) } else { Ok(roots) }
    }
}
