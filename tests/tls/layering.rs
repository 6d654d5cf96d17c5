//! TLS that starts late, and TLS around other rewriting stages.

use crate::files::region;
use crate::support::*;
use netwright::compression::{Format, Zlib};
use netwright::prelude::*;
use netwright::tls::Tls;

/// Echoes lines, until one asks for TLS.
struct StartTls;

#[handler(writes = ByteBuf)]
impl StartTls {
    fn decode(&mut self, ctx: &mut Context<Self>, input: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return Ok(None) };
        let line = input.split_to(end + 1);
        ctx.write_and_flush(line.clone());
        if line == "STARTTLS\n" {
            ctx.fill(server())?;
        }
        Ok(None)
    }
}

#[test]
fn starttls_answers_in_the_clear_and_encrypts_from_then_on() {
    let pair = Pair::new(client(), pipeline![Slot::<Tls>::empty(), StartTls]);
    pair.server.write_inbound("STARTTLS\n");
    assert_eq!(pair.server.outbound_bytes(), b"STARTTLS\n");
    pair.client.write_outbound("secret\n");
    pair.exchange();
    handshake(&pair.server);
    assert_eq!(received(&pair.client), b"secret\n");
}

#[test]
fn plaintext_sent_behind_starttls_is_refused() {
    let channel = EmbeddedChannel::new(pipeline![Slot::<Tls>::empty(), StartTls]);
    channel.write_inbound("STARTTLS\ninjected\n");
    assert!(matches!(channel.take_error().unwrap().downcast_ref(), Some(PipelineError::UnreadInput { .. })));
    assert!(channel.is_closed());
    assert_eq!(channel.outbound_bytes(), b"STARTTLS\n");
}

#[track_caller]
fn assert_carries_a_file_and_closes_cleanly(pair: Pair) {
    let (contents, handle) = (noise(1, 300_000), pair.client.channel());
    handle.write("head");
    let sent = [handle.send_file(region(&contents)), handle.shutdown_output()];
    pair.exchange_in_pieces(|| 7000);
    assert!(sent.iter().all(ChannelFuture::is_success));
    assert!(received(&pair.client) == [&b"head"[..], &contents].concat());
    assert!(pair.client.is_closed() && pair.server.is_closed());
    pair.assert_clean();
}

#[test]
fn tls_runs_inside_tls() {
    let pair = Pair::new(pipeline![client(), client()], pipeline![server(), server(), Echo]);
    assert_carries_a_file_and_closes_cleanly(pair);
}

#[test]
fn gzip_runs_inside_tls() {
    let gzip = || Zlib::new(Format::Gzip);
    let pair = Pair::new(pipeline![client(), gzip()], pipeline![server(), gzip(), Echo]);
    assert_carries_a_file_and_closes_cleanly(pair);
}
