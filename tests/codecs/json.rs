use netwright::codec::{JsonCodec, JsonError, LengthFieldCodec, LineCodec};
use netwright::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Say {
    text: String,
}

struct Repeat;

#[handler(writes = Say)]
impl Repeat {
    fn channel_read(&mut self, ctx: &mut Context<Self>, say: Say) {
        ctx.write_and_flush(say);
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        ctx.write_and_flush(Say { text: error.to_string() });
    }
}

#[test]
fn json_lines_stay_one_line_and_skip_blanks_and_a_byte_order_mark() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), JsonCodec::new(), Repeat]);
    channel.write_inbound("\u{feff}{ \"text\": \"a\\nb\" }\r\n \n");
    assert_eq!(channel.outbound_bytes(), b"{\"text\":\"a\\nb\"}\n");
}

#[test]
fn a_bad_value_names_its_position_and_costs_only_its_frame() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), JsonCodec::new(), Repeat]);
    channel.write_inbound("{\"text\":7}\n{\"text\":\"ok\"}\n");
    let replies = String::from_utf8(channel.outbound_bytes()).unwrap();
    assert!(replies.ends_with("expected a string at line 1 column 9\"}\n{\"text\":\"ok\"}\n"), "{replies}");
}

#[test]
fn each_direction_has_its_own_type_over_frames() {
    let channel = EmbeddedChannel::new(pipeline![LengthFieldCodec::u8(), JsonCodec::<Vec<u8>, Value>::new()]);
    channel.write_inbound("\x06[1,\n2]");
    channel.write_outbound(json!({"a": null}));
    assert_eq!(channel.drain_inbound(), [[1, 2]]);
    assert_eq!(channel.outbound_bytes(), b"\x0A{\"a\":null}");
}

#[test]
fn nesting_is_bounded() {
    for (depth, allowed) in [(127, true), (128, false), (500_000, false)] {
        let channel = EmbeddedChannel::new(pipeline![JsonCodec::<Value>::new()]);
        channel.write_inbound("[".repeat(depth) + &"]".repeat(depth));
        assert_eq!(channel.read_inbound().is_some(), allowed);
        assert!(allowed || channel.take_error().unwrap().to_string().contains("recursion limit"));
    }
}

#[test]
fn a_value_with_no_json_form_fails_its_write() {
    let channel = EmbeddedChannel::new(pipeline![JsonCodec::<(), BTreeMap<(u8, u8), u8>>::new()]);
    channel.write_outbound(BTreeMap::from([((1, 2), 3)]));
    assert!(matches!(channel.take_error().unwrap().downcast_ref(), Some(JsonError::Encode(_))));
    assert_eq!(channel.outbound_bytes(), b"");
}
