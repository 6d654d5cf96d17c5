//! tokio-rustls on the aws-lc-rs provider, with `--cert` and `--key`.

use bench_common::flag;
use bench_peers::BUFFER;
use futures_util::FutureExt;
use std::io;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};

pub fn acceptor() -> TlsAcceptor {
    let path = |name| flag::<String>(name).expect(name);
    let chain = vec![CertificateDer::from_pem_file(path("--cert")).expect("--cert")];
    let key = PrivateKeyDer::from_pem_file(path("--key")).expect("--key");
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("TLS versions");
    Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).expect("a key pair")).into()
}

/// Gathers all the plaintext that is ready before it writes, so that many small records are answered by one.
pub async fn echo(socket: TcpStream, acceptor: TlsAcceptor) -> io::Result<()> {
    // rustls by itself reads 4 KiB at a time.
    let mut stream = acceptor.accept(BufReader::with_capacity(2 * BUFFER, socket)).await?;
    stream.get_mut().1.set_buffer_limit(Some(4 * BUFFER));
    let mut buffer = Vec::with_capacity(2 * BUFFER);
    while stream.read_buf(&mut buffer).await? > 0 {
        while buffer.len() < buffer.capacity()
            && matches!(stream.read_buf(&mut buffer).now_or_never(), Some(Ok(1..)))
        {}
        stream.write_all(&buffer).await?;
        stream.flush().await?;
        buffer.clear();
    }
    stream.shutdown().await
}
