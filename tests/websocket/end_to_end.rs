//! The client against the server, over sockets.

use crate::support::{Echo, Upgrade};
use netwright::http::{HttpAggregator, HttpServerCodec};
use netwright::prelude::*;
use netwright::tls::{ClientTls, Pem, ServerTls, Tls};
use netwright::websocket::{
    CloseCode, CloseFrame, DeflateConfig, HandshakeError, Message, WebSocketClient, WebSocketConfig,
};
use netwright_tests::{PATIENCE, TestServer, read_all, serve};
use std::net::TcpListener;
use std::sync::mpsc::{Sender, channel};

fn echo_server(config: WebSocketConfig, tls: Option<ServerTls>) -> TestServer {
    serve(move || {
        let upgrade = Upgrade(config.clone(), |codec| pipeline![codec, Echo]);
        pipeline![
            if let Some(tls) = &tls {
                Tls::server(tls)
            },
            switch![HttpServerCodec::new(), HttpAggregator::new(), upgrade]
        ]
    })
}

#[derive(Debug, PartialEq)]
enum Heard {
    Text(String),
    Close(CloseFrame),
}

struct Listen(Sender<Heard>);

#[handler]
impl Listen {
    fn channel_read(&mut self, _: &mut Context<Self>, message: Message) {
        let Message::Text(text) = message else { panic!("{message:?}") };
        self.0.send(Heard::Text(text.into())).unwrap();
    }

    fn user_event_triggered(&mut self, _: &mut Context<Self>, event: UserEvent) {
        if let Ok(close) = event.downcast() {
            self.0.send(Heard::Close(close)).unwrap();
        }
    }
}

fn converses(client: WebSocketClient) {
    let (sender, heard) = channel();
    let socket = client.connect(|codec| pipeline![codec, Listen(sender)]).wait_timeout(PATIENCE).unwrap();
    drop(client);
    let texts = ["short".to_owned(), "é€".repeat(400_000), String::new()];
    texts.iter().for_each(|text| socket.write_and_flush(text.clone()));
    socket.write_and_flush(CloseFrame::new(CloseCode(4000), "done"));
    for expected in texts.map(Heard::Text).into_iter().chain([Heard::Close(CloseCode(4000).into())]) {
        assert!(heard.recv_timeout(PATIENCE).unwrap() == expected);
    }
    socket.closed().wait_timeout(PATIENCE).unwrap();
}

#[test]
fn a_conversation_with_and_without_compression() {
    for config in [WebSocketConfig::new(), WebSocketConfig::new().deflate(DeflateConfig::new())] {
        let server = echo_server(config.clone(), None);
        converses(WebSocketClient::new(&config, &format!("ws://{}/", server.local_addr())).unwrap());
    }
}

#[test]
fn a_conversation_over_tls_with_a_trusted_server_only() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (cert, key) = (Pem::text(made.cert.pem()), Pem::text(made.signing_key.serialize_pem()));
    let tls = ServerTls::builder().certificate(cert.clone(), key).build().unwrap();
    let server = echo_server(WebSocketConfig::new(), Some(tls));
    let client =
        WebSocketClient::new(&WebSocketConfig::new(), &format!("wss://{}", server.local_addr())).unwrap();
    let untrusted = client.connect(|codec| pipeline![codec]).wait_timeout(PATIENCE).unwrap_err();
    assert!(untrusted.is::<netwright::tls::TlsError>(), "{untrusted}");
    converses(client.tls(&ClientTls::builder().only_roots(cert).build().unwrap()));
}

#[test]
fn a_refusal_and_a_failed_connect_fail_the_future() {
    let server = echo_server(WebSocketConfig::new(), None);
    let client =
        WebSocketClient::new(&WebSocketConfig::new(), &format!("ws://{}", server.local_addr())).unwrap();
    let failure = |client: WebSocketClient| {
        client.connect(|codec| pipeline![codec]).wait_timeout(PATIENCE).unwrap_err()
    };
    let refused = failure(client.header("Origin", "https://other.example"));
    assert_eq!(refused.downcast_ref(), Some(&HandshakeError::Refused(403)));

    // Bound but not listening, so that the port stays ours.
    let deaf = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    deaf.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let url = format!("ws://{}", deaf.local_addr().unwrap().as_socket().unwrap());
    let unreachable = failure(WebSocketClient::new(&WebSocketConfig::new(), &url).unwrap());
    assert_eq!(unreachable.io_kind(), Some(std::io::ErrorKind::ConnectionRefused));
}

#[test]
fn cancelling_the_future_closes_the_connection() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = WebSocketConfig::new().handshake_timeout(PATIENCE * 2);
    let client = WebSocketClient::new(&config, &format!("ws://{}", listener.local_addr().unwrap())).unwrap();
    let opened = client.connect(|codec| pipeline![codec]);
    let socket = listener.accept().unwrap().0;
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.peek(&mut [0]).unwrap();
    assert!(opened.cancel());
    assert!(read_all(socket).starts_with(b"GET / "));
}
