//! `--cert` and `--key`, for the example servers that can speak TLS.

use netwright::Result;
use netwright::tls::ServerTls;
use signal_hook::consts::SIGHUP;
use signal_hook::iterator::Signals;
use std::path::PathBuf;
use std::thread;

#[derive(clap::Args)]
pub struct TlsArgs {
    /// Turns TLS on, with this PEM certificate chain. SIGHUP reads it and the key again.
    #[arg(long, value_name = "FILE", requires = "key")]
    pub cert: Option<PathBuf>,
    /// The certificate's PEM private key.
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub key: Option<PathBuf>,
}

impl TlsArgs {
    /// Loads the files, if they were given, and offers `alpn`.
    pub fn load(&self, alpn: &[&str]) -> Result<Option<ServerTls>> {
        let (Some(cert), Some(key)) = (&self.cert, &self.key) else { return Ok(None) };
        let tls = ServerTls::builder().certificate(cert, key).alpn(alpn).build()?;
        reload_on_hangup(tls.clone())?;
        Ok(Some(tls))
    }
}

fn reload_on_hangup(tls: ServerTls) -> Result<()> {
    let mut hangups = Signals::new([SIGHUP])?;
    thread::spawn(move || {
        for _ in hangups.forever() {
            match tls.reload() {
                Ok(()) => tracing::info!("reloaded the certificate"),
                Err(error) => tracing::error!(%error, "keeping the old certificate"),
            }
        }
    });
    Ok(())
}
