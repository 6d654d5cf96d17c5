//! Files as people have them, wrong files, and reloading.

use crate::support::*;
use netwright::tls::{ClientTls, Pem, ServerTls, TlsError};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tls/fixtures").join(name)
}

fn fixture_text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// The certificate that a new client sees.
#[track_caller]
fn served(server: &ServerTls) -> Vec<u8> {
    let pair = Pair::with(&client_builder().build().unwrap(), "localhost", server);
    handshake(&pair.client).peer_certificates()[0].to_vec()
}

#[test]
fn pkcs1_and_sec1_keys_load() {
    for name in ["rsa-pkcs1", "ec-sec1"] {
        let (cert, key) = (fixture(&format!("{name}.crt")), fixture(&format!("{name}.key")));
        let server = ServerTls::from_pem_files(&cert, key).unwrap();
        let client = ClientTls::builder().only_roots(cert).build().unwrap();
        handshake(&Pair::with(&client, "localhost", &server).client);
    }
}

#[test]
fn a_chain_and_its_key_load_from_one_untidy_file() {
    let intermediate = CA.intermediate();
    let Leaf { cert, key, der } = intermediate.issue("localhost");
    let chain = cert + &intermediate.text();
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("both.pem");
    for text in [
        format!("{chain}{key}"),
        format!("{key}{chain}").replace('\n', "\r\n"),
        format!("Bag Attributes\n  name: é\n{chain}\nsubject=x\n\n{key}the end"),
        format!("\u{feff}{chain}\u{feff}{}", key.trim_end()),
        format!("{chain}{key}").replace('\n', " \n    "),
    ] {
        fs::write(&path, text).unwrap();
        assert_eq!(served(&ServerTls::from_pem_files(&path, &path).unwrap()), der);
    }
}

#[test]
fn a_wrong_file_is_named_with_the_cause() {
    let dir = tempfile::tempdir().unwrap();
    let (cert_path, key_path) = (dir.path().join("site.crt"), dir.path().join("site.key"));
    let Leaf { cert, key, .. } = &*LOCALHOST;
    let block = |kind: &str, body: &str| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
    for (cert, key, expected) in [
        (key, cert, "site.key holds a certificate but no private key: are the two files swapped?"),
        (key, key, "site.crt holds a private key but no certificate"),
        (cert, &fixture_text("encrypted-pkcs8.key"), "site.key holds an encrypted key"),
        (cert, &fixture_text("encrypted-legacy.key"), "site.key holds an encrypted key"),
        (cert, &fixture_text("ec-sec1.key"), "site.key does not match the first certificate in"),
        (&String::new(), key, "site.crt is not a PEM file"),
        (&cert[..100].to_owned(), key, "site.crt has a damaged PEM block: it has no -----END line"),
        (&block("CERTIFICATE", "!!!!"), key, "site.crt has a damaged PEM block"),
        (&block("CERTIFICATE", "AAAA"), key, "site.crt holds a certificate that cannot be used"),
        (&block("CERTIFICATE REQUEST", "AAAA"), key, "site.crt holds no certificate"),
        (cert, &block("PRIVATE KEY", "AAAA"), "site.key holds a key that is not RSA"),
        (cert, &block("OPENSSH PRIVATE KEY", "AAAA"), "site.key holds no private key"),
    ] {
        fs::write(&cert_path, cert).and(fs::write(&key_path, key)).unwrap();
        assert_says(ServerTls::from_pem_files(&cert_path, &key_path).unwrap_err(), expected);
    }
    let missing = dir.path().join("gone.pem");
    assert_says(
        ServerTls::from_pem_files(&missing, &missing).unwrap_err(),
        "gone.pem cannot be read: No such",
    );
    assert_says(ClientTls::builder().only_roots(missing).build().unwrap_err(), "gone.pem cannot be read");
    assert!(matches!(ServerTls::builder().build(), Err(TlsError::NoCertificate)));
}

#[test]
fn a_key_never_shows_in_a_message() {
    let secret = LOCALHOST.key.lines().nth(1).unwrap();
    let on_one_line = Pem::text(LOCALHOST.key.replace('\n', " "));
    for key in [Pem::from(&LOCALHOST.key), on_one_line] {
        let builder = ServerTls::builder().certificate(LOCALHOST.cert(), key);
        let error = builder.clone().build().unwrap_err();
        assert!(!format!("{builder:?} {error} {error:?}").contains(secret));
    }
}

#[test]
fn a_reload_serves_new_connections_and_a_bad_one_changes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let (cert, key) = (dir.path().join("site.crt"), dir.path().join("site.key"));
    fs::write(&cert, &LOCALHOST.cert).and(fs::write(&key, &LOCALHOST.key)).unwrap();
    let server = ServerTls::from_pem_files(&cert, &key).unwrap();
    let open = Pair::with(&client_builder().build().unwrap(), "localhost", &server);

    let renewed = CA.issue("localhost");
    fs::write(&cert, &renewed.cert).unwrap();
    assert!(matches!(server.reload(), Err(TlsError::KeyMismatch { .. })));
    assert_eq!(served(&server), LOCALHOST.der);
    fs::write(&key, &renewed.key).unwrap();
    server.clone().reload().unwrap();
    assert_eq!(served(&server), renewed.der);
    server.replace(server_builder().build().unwrap().config());
    assert_eq!(served(&server), LOCALHOST.der);

    open.client.write_outbound("still open");
    open.exchange();
    assert_eq!(received(&open.server), b"still open");
}

#[test]
fn a_client_that_a_reload_no_longer_trusts_cannot_resume() {
    let dir = tempfile::tempdir().unwrap();
    let roots = dir.path().join("clients.pem");
    fs::write(&roots, CA.text()).unwrap();
    let server = server_builder().require_client_certificates(&roots).build().unwrap();
    let client = client_builder().certificate(LOCALHOST.cert(), LOCALHOST.key()).build().unwrap();
    handshake(&Pair::with(&client, "localhost", &server).server);
    fs::write(&roots, Authority::root("other").text()).unwrap();
    server.reload().unwrap();
    assert_says(failure(&Pair::with(&client, "localhost", &server).server), "UnknownIssuer");
}

#[test]
fn a_client_trusts_the_system_roots_by_default() {
    let root = fixture("ec-sec1.crt");
    // The environment says where they are, and only a new process can be given another safely.
    if env::var_os("SSL_CERT_FILE").is_none_or(|file| file != root) {
        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--exact", "pem::a_client_trusts_the_system_roots_by_default"]);
        let output = again.env("SSL_CERT_FILE", &root).env_remove("SSL_CERT_DIR").output().unwrap();
        return assert_says(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    }
    let client = ClientTls::new().unwrap();
    let trusted = ServerTls::from_pem_files(root, fixture("ec-sec1.key")).unwrap();
    handshake(&Pair::with(&client, "localhost", &trusted).client);
    let unknown = server_builder().build().unwrap();
    assert_says(failure(&Pair::with(&client, "localhost", &unknown).client), "UnknownIssuer");
}
