//! What the two sides agree on, and how they disagree.

use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright::tls::rustls::{ProtocolVersion, version};
use netwright::tls::{ClientTls, ServerTls, Tls, TlsError, TlsHandshake};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

#[derive(Clone, Default)]
struct Journal(Rc<RefCell<Vec<&'static str>>>);

#[handler]
impl Journal {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        assert!(ctx.attr::<TlsHandshake>().is_some());
        self.0.borrow_mut().push("active");
    }

    fn user_event_triggered(&mut self, _: &mut Context<Self>, event: UserEvent) {
        assert!(event.is::<TlsHandshake>());
        self.0.borrow_mut().push("handshake");
    }

    fn channel_read(&mut self, _: &mut Context<Self>, _: ByteBuf) {
        self.0.borrow_mut().push("read");
    }

    fn exception_caught(&mut self, _: &mut Context<Self>, _: Error) {
        self.0.borrow_mut().push("error");
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.0.borrow_mut().push("inactive");
    }
}

#[test]
fn active_waits_for_the_handshake_and_comes_before_the_event_and_the_data() {
    let journal = Journal::default();
    let pair = Pair::new(client(), pipeline![server(), journal.clone()]);
    pair.client.write_outbound("early");
    pair.server.write_inbound(pair.client.outbound_bytes());
    assert!(journal.0.borrow().is_empty());
    pair.exchange();
    assert_eq!(*journal.0.borrow(), ["active", "handshake", "read"]);
}

#[test]
fn a_failed_handshake_closes_even_if_the_error_is_taken_and_is_neither_active_nor_inactive() {
    let journal = Journal::default();
    let channel = EmbeddedChannel::new(pipeline![server(), journal.clone()]);
    channel.write_inbound("SSH-2.0-OpenSSH\r\n");
    assert!(channel.is_closed());
    assert_eq!(*journal.0.borrow(), ["error"]);
}

#[test]
fn both_sides_learn_what_was_agreed() {
    let client = client_builder().alpn(["b", "a"]).build().unwrap();
    let server = server_builder().alpn(["a", "b"]).build().unwrap();
    let pair = Pair::with(&client, "LocalHost", &server);
    for channel in [&pair.client, &pair.server] {
        for agreed in [handshake(channel), channel.channel().attr().unwrap()] {
            assert_eq!(agreed.alpn(), Some(&b"a"[..]));
            assert_eq!(agreed.server_name(), Some("localhost"));
            assert_eq!(agreed.version(), ProtocolVersion::TLSv1_3);
            assert!(agreed.cipher_suite().as_str().unwrap().starts_with("TLS13_"));
            assert!(!agreed.is_resumed());
        }
    }
    let again = Pair::with(&client, "LocalHost", &server);
    assert!(handshake(&again.server).is_resumed());
    assert_eq!(handshake(&again.client).peer_certificates()[0][..], LOCALHOST.der);
}

#[test]
fn ready_made_configurations_work_and_may_pick_tls_1_2() {
    let server = ServerTls::from_config(server_builder().build().unwrap().config());
    let pair = Pair::with(&ClientTls::from_config(rustls_client(&version::TLS12)), "localhost", &server);
    let agreed = handshake(&pair.server);
    assert_eq!((agreed.version(), agreed.server_name()), (ProtocolVersion::TLSv1_2, Some("localhost")));
}

#[test]
fn a_client_with_no_protocol_in_common_is_told_so() {
    let server = server_builder().alpn(["a"]).build().unwrap();
    let pair = Pair::with(&client_builder().alpn(["b"]).build().unwrap(), "localhost", &server);
    assert_says(failure(&pair.client), "NoApplicationProtocol");
    assert_says(failure(&pair.server), "handshake failed");
    assert!(matches!(server_builder().alpn([""]).build(), Err(TlsError::InvalidAlpn(0))));
}

#[test]
fn the_name_picks_the_certificate() {
    let [exact, wild] = ["www.example.test", "*.example.test"].map(|name| CA.issue(name));
    let named = |builder: netwright::tls::ServerTlsBuilder| {
        let builder = builder.certificate_for("WWW.Example.test", exact.cert(), exact.key());
        builder.certificate_for("*.example.TEST", wild.cert(), wild.key()).build().unwrap()
    };
    let (client, server) = (client_builder().build().unwrap(), named(server_builder()));
    for (name, leaf) in
        [("www.EXAMPLE.test", &exact), ("api.example.test.", &wild), ("localhost", &LOCALHOST)]
    {
        assert_eq!(
            handshake(&Pair::with(&client, name, &server).client).peer_certificates()[0][..],
            leaf.der
        );
    }
    let strict = named(ServerTls::builder());
    for name in ["example.test", "a.b.example.test", "127.0.0.1"] {
        assert_says(failure(&Pair::with(&client, name, &strict).server), "no server certificate");
    }
    let bad = ServerTls::builder().certificate_for("a.*.test", wild.cert(), wild.key()).build();
    assert!(matches!(bad, Err(TlsError::InvalidName(_))));
}

#[test]
fn an_ip_address_is_checked_and_not_sent_as_a_name() {
    let leaf = CA.issue("::1");
    let server = ServerTls::builder().certificate(leaf.cert(), leaf.key()).build().unwrap();
    let pair = Pair::with(&client_builder().build().unwrap(), "[::1]", &server);
    assert_eq!(handshake(&pair.server).server_name(), None);
    assert_eq!(handshake(&pair.client).server_name(), None);
}

#[test]
fn a_client_refuses_a_wrong_name_or_issuer_and_sends_its_alert() {
    let server = server_builder().build().unwrap();
    let pair = Pair::with(&client_builder().build().unwrap(), "other.test", &server);
    assert_says(failure(&pair.client), "not valid for name");
    assert_says(failure(&pair.server), "BadCertificate");

    let trusting = ClientTls::builder().add_roots(Authority::root("other").pem());
    let pair = Pair::with(&trusting.clone().build().unwrap(), "localhost", &server);
    assert_says(failure(&pair.client), "UnknownIssuer");
    assert_says(failure(&pair.server), "UnknownCA");
    handshake(&Pair::with(&trusting.add_roots(CA.pem()).build().unwrap(), "localhost", &server).client);
}

#[test]
fn an_invalid_name_fails_the_channel_and_sends_nothing() {
    let channel = EmbeddedChannel::new(Tls::client(&client_builder().build().unwrap(), "no such name"));
    channel.write_outbound("secret");
    assert_says(failure(&channel), "\"no such name\" is not a valid TLS server name");
    assert_eq!(channel.outbound_bytes(), b"");
}

#[test]
fn client_certificates_may_be_required_or_requested() {
    let clients = Authority::root("clients");
    let (good, bad) = (clients.issue("alice"), CA.issue("mallory"));
    let showing = |leaf: &Leaf| client_builder().certificate(leaf.cert(), leaf.key()).build().unwrap();
    let required = server_builder().require_client_certificates(clients.pem()).build().unwrap();
    let requested = server_builder().request_client_certificates(clients.pem()).build().unwrap();
    for server in [&required, &requested] {
        let pair = Pair::with(&showing(&good), "localhost", server);
        assert_eq!(handshake(&pair.server).peer_certificates()[0][..], good.der);
        assert_says(failure(&Pair::with(&showing(&bad), "localhost", server).server), "UnknownIssuer");
    }
    let anonymous = client_builder().build().unwrap();
    assert!(
        handshake(&Pair::with(&anonymous, "localhost", &requested).server).peer_certificates().is_empty()
    );
    let refused = Pair::with(&anonymous, "localhost", &required);
    assert_says(failure(&refused.server), "no certificates");
    assert_says(failure(&refused.client), "CertificateRequired");
}

#[test]
fn a_slow_handshake_times_out_and_fails_the_writes_that_waited() {
    let channel = EmbeddedChannel::new(server());
    let sent = channel.channel().send("hello");
    channel.advance(Duration::from_secs(9));
    channel.write_inbound(vec![22, 3, 1]);
    channel.check().unwrap();
    channel.advance(Duration::from_secs(1));
    assert_says(failure(&channel), "did not finish within 10s");
    assert_says(sent.result().unwrap().unwrap_err(), "did not finish");

    let channel = EmbeddedChannel::new(client().handshake_timeout(Duration::from_secs(1)));
    channel.advance(Duration::from_secs(1));
    assert_says(failure(&channel), "within 1s");

    let pair = Pair::connected(client(), server());
    pair.server.advance(Duration::from_secs(60));
    pair.assert_clean();
}

#[test]
fn early_writes_wait_in_order_and_count_as_pending() {
    let pair = Pair::new(client(), server());
    let (big, handle) = (noise(1, 200_000), pair.client.channel());
    let sent = [handle.send(big.clone()), handle.send("end")];
    handle.write("unflushed");
    assert!(!pair.client.is_writable());
    assert!(!sent[0].is_done());
    pair.exchange();
    assert!(received(&pair.server) == [&big[..], b"end"].concat());
    assert!(sent.iter().all(ChannelFuture::is_success) && pair.client.is_writable());
    handle.flush();
    pair.exchange();
    assert_eq!(received(&pair.server), b"unflushed");
    assert_eq!(handle.pending_bytes(), 0);
}

#[test]
fn early_writes_are_capped() {
    let channel = EmbeddedLoop::new().config(|config| config.max_pending = 100_000).channel(server());
    (0..3).for_each(|_| channel.write_outbound(vec![0; 60_000]));
    let error = channel.take_error().unwrap();
    assert!(matches!(error.downcast_ref(), Some(ChannelError::TooMuchPending { .. })), "{error}");
    assert!(channel.is_closed());
}

#[test]
fn the_handshake_reads_by_itself_when_auto_read_is_off() {
    let manual = || EmbeddedLoop::new().config(|config| config.auto_read = false);
    let pair = Pair { client: manual().channel(client()), server: manual().channel(server()) };
    pair.exchange_in_pieces(|| 100);
    handshake(&pair.client);
    handshake(&pair.server);
}

#[test]
fn plain_http_gets_an_answer_that_names_the_cause() {
    for size in [1, 100] {
        let channel = EmbeddedChannel::new(server());
        b"GET / HTTP/1.1\r\n\r\n".chunks(size).for_each(|piece| channel.write_inbound(piece));
        assert_says(failure(&channel), "plain HTTP");
        let reply = String::from_utf8(channel.outbound_bytes()).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.1 400 ") && body.contains("https://"));
        assert_says(head, &format!("Content-Length: {}\r\n", body.len()));
    }
    let channel = EmbeddedChannel::new(client());
    channel.outbound_bytes();
    channel.write_inbound("HTTP/1.1 400 Bad Request\r\n");
    assert_says(failure(&channel), "plain HTTP");
    assert_eq!(channel.outbound_bytes(), b"");
}

#[test]
fn leaving_in_the_handshake_is_an_error_unless_nothing_was_sent() {
    let probe = EmbeddedChannel::new(server());
    probe.end_input();
    assert!(probe.is_closed() && probe.check().is_ok());

    let pair = Pair::new(client(), server());
    pair.server.write_inbound(pair.client.outbound_bytes());
    for channel in [&pair.client, &pair.server] {
        channel.end_input();
        assert_says(failure(channel), "during the TLS handshake");
    }
}

#[test]
fn a_handshake_timeout_of_zero_is_no_limit() {
    let pair = Pair::new(client(), server().handshake_timeout(Duration::ZERO));
    pair.server.advance(Duration::from_secs(3600));
    pair.client.write_outbound("late");
    pair.exchange();
    assert_eq!(received(&pair.server), b"late");
}
