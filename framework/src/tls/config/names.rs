//! Choosing a certificate by the name that the client asks for.

use crate::tls::TlsError;
use rustls::pki_types::DnsName;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Default)]
pub(super) struct CertificatesByName {
    exact: HashMap<String, Arc<CertifiedKey>>,
    /// By the name after `*.`.
    wildcards: HashMap<String, Arc<CertifiedKey>>,
    pub fallback: Option<Arc<CertifiedKey>>,
}

impl CertificatesByName {
    pub fn insert(&mut self, pattern: &str, certificate: CertifiedKey) -> Result<(), TlsError> {
        let (map, name) = match pattern.strip_prefix("*.") {
            Some(parent) => (&mut self.wildcards, parent),
            None => (&mut self.exact, pattern),
        };
        DnsName::try_from(name).map_err(|_| TlsError::InvalidName(pattern.to_owned()))?;
        map.insert(canonical(name), Arc::new(certificate));
        Ok(())
    }
}

impl ResolvesServerCert for CertificatesByName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let named = hello
            .server_name()
            .map(canonical)
            .and_then(|name| self.exact.get(&name).or_else(|| self.wildcards.get(name.split_once('.')?.1)));
        named.or(self.fallback.as_ref()).cloned()
    }
}

fn canonical(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}
