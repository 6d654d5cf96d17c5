//! A server's certificates and policy.

use super::names::CertificatesByName;
use super::pem::{Identity, Pem};
use super::{Current, alpn_list, checked_alpn, provider};
use crate::tls::TlsError;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use std::path::Path;
use std::sync::Arc;

/// What [`Tls::server`](crate::tls::Tls::server) needs. Clones share it, and all see a reload.
#[derive(Debug, Clone)]
pub struct ServerTls(Arc<Current<ServerConfig, ServerTlsBuilder>>);

impl ServerTls {
    /// Serves one certificate chain. The two paths may name the same file.
    pub fn from_pem_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, TlsError> {
        Self::builder().certificate(chain, key).build()
    }

    /// For ALPN, several certificates, or client certificates.
    pub fn builder() -> ServerTlsBuilder {
        ServerTlsBuilder::default()
    }

    /// Uses a ready-made configuration, except that early data (0-RTT), which can be replayed, is turned off.
    pub fn from_config(config: impl Into<Arc<ServerConfig>>) -> Self {
        Self(Current::new(without_early_data(config.into()), None))
    }

    /// Reads the builder's files again, for new connections. On an error nothing changes.
    ///
    /// It blocks while it reads. A ready-made configuration has no files: use [`replace`](Self::replace).
    pub fn reload(&self) -> Result<(), TlsError> {
        self.0.reload(ServerTlsBuilder::load)
    }

    /// Gives new connections another ready-made configuration.
    pub fn replace(&self, config: impl Into<Arc<ServerConfig>>) {
        self.0.set(without_early_data(config.into()));
    }

    /// The configuration that a new connection gets.
    pub fn config(&self) -> Arc<ServerConfig> {
        self.0.get()
    }
}

fn without_early_data(mut config: Arc<ServerConfig>) -> Arc<ServerConfig> {
    if config.max_early_data_size > 0 {
        Arc::make_mut(&mut config).max_early_data_size = 0;
    }
    config
}

/// Describes a [`ServerTls`]. Files are read by [`build`](Self::build), and again by each reload.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct ServerTlsBuilder {
    fallback: Option<Identity>,
    named: Vec<(String, Identity)>,
    alpn: Vec<Vec<u8>>,
    client_roots: Option<Pem>,
    allows_anonymous: bool,
}

impl ServerTlsBuilder {
    /// The certificate for clients that ask for no name, or for one that has none of its own.
    /// Without it, such clients are refused.
    pub fn certificate(mut self, chain: impl Into<Pem>, key: impl Into<Pem>) -> Self {
        self.fallback = Some(Identity { chain: chain.into(), key: key.into() });
        self
    }

    /// The certificate for clients that ask for `name`, in any letter case. `*.example.com` stands for any one
    /// label, and an exact name wins over it.
    pub fn certificate_for(mut self, name: &str, chain: impl Into<Pem>, key: impl Into<Pem>) -> Self {
        self.named.push((name.to_owned(), Identity { chain: chain.into(), key: key.into() }));
        self
    }

    /// The protocols to offer, best first. A client that lists only others is refused.
    pub fn alpn(mut self, protocols: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        self.alpn = alpn_list(protocols);
        self
    }

    /// Refuses clients that show no certificate issued under one of `roots`.
    pub fn require_client_certificates(mut self, roots: impl Into<Pem>) -> Self {
        (self.client_roots, self.allows_anonymous) = (Some(roots.into()), false);
        self
    }

    /// Lets in clients that show no certificate. One that is shown has to be issued under one of `roots`.
    pub fn request_client_certificates(mut self, roots: impl Into<Pem>) -> Self {
        (self.client_roots, self.allows_anonymous) = (Some(roots.into()), true);
        self
    }

    /// Reads and checks the files.
    pub fn build(self) -> Result<ServerTls, TlsError> {
        Ok(ServerTls(Current::new(Arc::new(self.load()?), Some(self))))
    }

    fn load(&self) -> Result<ServerConfig, TlsError> {
        if self.fallback.is_none() && self.named.is_empty() {
            return Err(TlsError::NoCertificate);
        }
        let mut certificates = CertificatesByName::default();
        certificates.fallback = self.fallback.as_ref().map(Identity::load).transpose()?.map(Arc::new);
        for (name, identity) in &self.named {
            certificates.insert(name, identity.load()?)?;
        }
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(self.client_verifier()?)
            .with_cert_resolver(Arc::new(certificates));
        config.alpn_protocols = checked_alpn(&self.alpn)?;
        Ok(config)
    }

    fn client_verifier(&self) -> Result<Arc<dyn ClientCertVerifier>, TlsError> {
        let Some(pem) = &self.client_roots else { return Ok(WebPkiClientVerifier::no_client_auth()) };
        let mut roots = RootCertStore::empty();
        pem.add_to(&mut roots)?;
        let verifier = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider());
        let verifier = if self.allows_anonymous { verifier.allow_unauthenticated() } else { verifier };
        verifier.build().map_err(|_| TlsError::NoRoots)
    }
}
