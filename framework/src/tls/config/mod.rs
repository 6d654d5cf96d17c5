//! Configurations: loaded once, shared by every connection, and replaceable while they run.

mod client;
mod names;
mod pem;
mod server;

pub use client::{ClientTls, ClientTlsBuilder};
pub use pem::Pem;
pub use server::{ServerTls, ServerTlsBuilder};

use super::TlsError;
use rustls::crypto::CryptoProvider;
use std::sync::{Arc, PoisonError, RwLock};

/// The cryptography that the builders use, for making a rustls configuration by hand.
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

/// The configuration that new connections get, and the builder that can load it again.
#[derive(Debug)]
struct Current<Config, Builder> {
    config: RwLock<Arc<Config>>,
    builder: Option<Builder>,
}

impl<Config, Builder> Current<Config, Builder> {
    fn new(config: Arc<Config>, builder: Option<Builder>) -> Arc<Self> {
        Arc::new(Self { config: RwLock::new(config), builder })
    }

    fn get(&self) -> Arc<Config> {
        self.config.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, config: Arc<Config>) {
        *self.config.write().unwrap_or_else(PoisonError::into_inner) = config;
    }

    fn reload(&self, load: fn(&Builder) -> Result<Config, TlsError>) -> Result<(), TlsError> {
        if let Some(builder) = &self.builder {
            self.set(Arc::new(load(builder)?));
        }
        Ok(())
    }
}

fn alpn_list(protocols: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<Vec<u8>> {
    protocols.into_iter().map(|protocol| protocol.as_ref().to_vec()).collect()
}

fn checked_alpn(protocols: &[Vec<u8>]) -> Result<Vec<Vec<u8>>, TlsError> {
    match protocols.iter().find(|protocol| !(1..=255).contains(&protocol.len())) {
        Some(protocol) => Err(TlsError::InvalidAlpn(protocol.len())),
        None => Ok(protocols.to_vec()),
    }
}
