//! `echo --cert F --key F`.

use crate::support::*;
use netwright::prelude::*;
use netwright_tests::{Example, PATIENCE, example_command, read_all, read_exactly};
use std::fs;
use std::io::Write;
use std::sync::mpsc;

fn start_echo() -> Example {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, LOCALHOST.cert.clone() + &LOCALHOST.key).unwrap();
    let path = file.path().to_str().unwrap();
    Example::start("echo", &["--cert", path, "--key", path])
}

#[test]
fn echo_speaks_tls_and_says_close_notify_on_a_signal() {
    let echo = start_echo();
    let mut client = blocking_client(echo.addr);
    client.write_all(b"hi").unwrap();
    assert_eq!(read_exactly(&mut client, 2), b"hi");
    let rest = std::thread::spawn(move || read_all(client));
    assert_eq!(echo.stop(libc::SIGTERM).0.code(), Some(0));
    assert_eq!(rest.join().unwrap(), b"");
}

struct Collect(mpsc::Sender<Vec<u8>>);

#[handler(writes = ByteBuf)]
impl Collect {
    fn channel_read(&mut self, _: &mut Context<Self>, bytes: ByteBuf) -> Result<()> {
        Ok(self.0.send(bytes.to_vec())?)
    }
}

#[test]
fn our_client_gets_megabytes_back_from_echo() {
    let (echo, group, (pieces, collected)) = (start_echo(), EventLoopGroup::new(1).unwrap(), mpsc::channel());
    let bootstrap =
        Bootstrap::new().group(&group).pipeline(move || pipeline![client(), Collect(pieces.clone())]);
    let channel = bootstrap.connect(echo.addr).wait().unwrap();
    let sent = noise(1, 8_000_000);
    channel.write(sent.clone());
    channel.shutdown_output();
    channel.closed().wait_timeout(PATIENCE).unwrap();
    assert!(collected.try_iter().flatten().eq(sent));
}

#[test]
fn echo_names_a_missing_key_and_fails() {
    let args = ["--listen", "127.0.0.1:0", "--cert", "no.crt", "--key", "no.key"];
    let output = example_command("echo").args(args).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_says(String::from_utf8_lossy(&output.stderr), "no.key cannot be read");
}
