use crate::support::*;
use netwright::prelude::*;
use netwright::websocket::{Message, WebSocketCodec, WebSocketConfig, WebSocketError};
use std::collections::HashSet;
use std::io::Write;

pub fn refusal(channel: &Endpoint, message: Message) -> WebSocketError {
    let future = channel
        .with_handler(|_: &mut WebSocketCodec, ctx| ctx.local_channel::<Message>().unwrap())
        .send(message);
    channel.run_pending();
    future.wait().unwrap_err().downcast_ref().cloned().unwrap()
}

#[test]
fn a_server_writes_the_shortest_length_and_no_mask() {
    let channel = server(&WebSocketConfig::new());
    for len in [0, 125, 126, 65535, 65536] {
        channel.write_outbound(vec![9; len]);
        assert_eq!(channel.outbound_bytes(), plain(FIN | BINARY, vec![9; len]));
    }
}

#[test]
fn a_client_masks_each_frame_with_a_new_key() {
    let channel = client(&WebSocketConfig::new());
    let keys: HashSet<Vec<u8>> = (0..600)
        .map(|len| {
            channel.write_outbound("x".repeat(len % 100));
            let wire = channel.outbound_bytes();
            assert_eq!(frames(&wire), [frame(FIN | TEXT, "x".repeat(len % 100))]);
            wire[2..6].to_vec()
        })
        .collect();
    assert!(keys.len() > 595);
}

#[test]
fn masking_leaves_the_writers_buffer_alone() {
    let channel = client(&WebSocketConfig::new());
    let payload = ByteBuf::copy_from_slice(&[5; 100_000]);
    channel.write_outbound(payload.clone());
    assert!(sent(&channel) == [frame(FIN | BINARY, [5; 100_000])]);
    assert!(payload.iter().all(|&byte| byte == 5));
}

#[test]
fn writes_fragments_with_only_control_frames_between() {
    let channel = server(&WebSocketConfig::new());
    channel.write_outbound(Message::TextFragment { text: "a".into(), last: false });
    channel.write_outbound(Message::Ping("?".into()));
    assert_eq!(refusal(&channel, text("whole")), WebSocketError::UnfinishedMessage);
    let other_kind = Message::BinaryFragment { bytes: "b".into(), last: true };
    assert_eq!(refusal(&channel, other_kind), WebSocketError::UnfinishedMessage);
    channel.write_outbound(Message::TextFragment { text: "b".into(), last: false });
    channel.write_outbound(Message::TextFragment { text: "c".into(), last: true });
    channel.write_outbound("d");
    let expected = [
        frame(TEXT, "a"),
        frame(PING, "?"),
        frame(MORE, "b"),
        frame(FIN | MORE, "c"),
        frame(FIN | TEXT, "d"),
    ];
    assert_eq!(sent(&channel), expected);
}

#[test]
fn a_long_ping_fails_only_its_own_write() {
    let channel = server(&WebSocketConfig::new());
    assert_eq!(refusal(&channel, Message::Ping(vec![0; 126].into())), WebSocketError::ControlTooLong);
    channel.write_outbound(Message::Pong(vec![0; 125].into()));
    assert_eq!(sent(&channel), [frame(PONG, [0; 125])]);
}

#[test]
fn a_tracked_fragment_completes_but_cannot_be_cancelled() {
    let channel = EmbeddedChannel::new(pipeline![WebSocketCodec::server(&WebSocketConfig::new()), Echo]);
    let fragment = Message::TextFragment { text: "a".into(), last: false };
    let future = channel.with_handler(|_: &mut Echo, ctx| ctx.track(|ctx| ctx.write(fragment)));
    assert!(!future.cancel());
    channel.with_handler(|_: &mut Echo, ctx| ctx.flush());
    assert_eq!(sent(&channel), [frame(TEXT, "a")]);
    future.wait().unwrap();
}

#[test]
fn a_file_is_one_binary_message_from_a_server_and_an_error_from_a_client() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&[3; 300]).unwrap();
    let write_file = |codec: WebSocketCodec| {
        let channel = EmbeddedChannel::new(pipeline![codec, Echo]);
        let region = FileRegion::whole(file.reopen().unwrap()).unwrap();
        channel.with_handler(|_: &mut Echo, ctx| {
            ctx.write_file(region);
            ctx.flush();
        });
        channel
    };
    let config = WebSocketConfig::new();
    assert_eq!(sent(&write_file(WebSocketCodec::server(&config))), [frame(FIN | BINARY, [3; 300])]);
    assert_eq!(fault(&write_file(WebSocketCodec::client(&config))), Some(WebSocketError::FileFromClient));
}
