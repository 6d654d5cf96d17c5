//! How a pipeline drives any `decode`.

use crate::support::*;
use netwright::buffer::pool_stats;
use netwright::codec::{DelimiterCodec, FixedLengthCodec, LengthFieldCodec, LineCodec};
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use std::cell::RefCell;
use std::rc::Rc;

type Log = Rc<RefCell<Vec<String>>>;
type Step = fn(&mut Context<Scripted>, &mut ByteBuf) -> Result<Option<ByteBuf>>;

/// A decoder made of one function, which logs the bytes that each call is given.
struct Scripted(Step, Log);

#[handler]
impl Scripted {
    fn decode(&mut self, ctx: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.1.borrow_mut().push(format!("decode {}", buf.escape_ascii()));
        self.0(ctx, buf)
    }

    fn decode_last(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
        self.1.borrow_mut().push(format!("last {}", buf.escape_ascii()));
        Ok((!buf.is_empty()).then(|| ByteBuf::take(buf)))
    }
}

struct Watch(Log);

#[handler]
impl Watch {
    fn channel_read(&mut self, _: &mut Context<Self>, msg: ByteBuf) {
        self.0.borrow_mut().push(format!("read {}", msg.escape_ascii()));
    }

    fn channel_read_complete(&mut self, _: &mut Context<Self>) {
        self.0.borrow_mut().push("complete".into());
    }

    fn user_event_triggered(&mut self, _: &mut Context<Self>, event: UserEvent) {
        self.0.borrow_mut().push(format!("{event:?}"));
    }

    fn exception_caught(&mut self, _: &mut Context<Self>, error: Error) {
        self.0.borrow_mut().push(format!("error {error}"));
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        self.0.borrow_mut().push("inactive".into());
    }
}

fn scripted(step: Step) -> (EmbeddedChannel, Log) {
    let (log, on) = (Log::default(), EmbeddedLoop::new().config(|config| config.allow_half_closure = true));
    (on.channel(pipeline![Scripted(step, log.clone()), Watch(log.clone())]), log)
}

fn pairs(_: &mut Context<Scripted>, buf: &mut ByteBuf) -> Result<Option<ByteBuf>> {
    Ok(buf.read_bytes(2).ok())
}

#[test]
fn each_message_is_delivered_before_the_next_is_decoded_and_the_rest_waits() {
    let (channel, log) = scripted(pairs);
    channel.write_inbound("abcde");
    assert_eq!(log.take(), ["decode abcde", "read ab", "decode cde", "read cd", "decode e", "complete"]);
    channel.write_inbound("f");
    assert_eq!(log.take(), ["decode ef", "read ef", "complete"]);
}

#[test]
fn decoding_goes_on_after_bytes_that_gave_no_message() {
    let (channel, log) = scripted(|_, buf| Ok(Some(buf.split_to(1)).filter(|byte| byte != " ")));
    channel.write_inbound(" a");
    assert_eq!(log.take(), ["decode  a", "decode a", "read a", "complete"]);
}

#[test]
fn a_message_out_of_no_input_is_an_error() {
    let (channel, log) = scripted(|_, buf| Ok(Some(buf.clone())));
    channel.write_inbound("a");
    assert_eq!(log.take(), ["decode a", &format!("error {}", PipelineError::NoProgress), "complete"]);
}

#[test]
fn a_frame_is_a_view_of_the_read_and_later_input_never_changes_it() {
    let channel = EmbeddedChannel::new(pipeline![FixedLengthCodec::new(2).unwrap()]);
    let read = ByteBuf::copy_from_slice(b"abc");
    let address = read.as_ptr();
    channel.write_inbound(read);
    channel.write_inbound("def");
    let frames = channel.drain_inbound();
    assert_eq!(frames, ["ab", "cd", "ef"]);
    assert_eq!(frames[0].as_ptr(), address);
    drop(frames);
    assert_eq!(pool_stats().live_buffers, 0);
}

#[test]
fn a_short_remainder_lets_go_of_a_large_read() {
    let (channel, log) = scripted(|_, buf| Ok(buf.read_bytes(60_000).ok().map(|_| ByteBuf::new())));
    let read = ByteBuf::copy_from_slice(&[b'x'; 60_001]);
    let kept = read.clone();
    channel.write_inbound(read);
    // The decoder has moved its one byte to a buffer of its own.
    assert_eq!(pool_stats().live_buffers, 2);
    drop(kept);
    log.take();
    channel.write_inbound("y");
    assert_eq!(log.take(), ["decode xy", "complete"]);
}

#[test]
fn with_manual_reads_a_partial_frame_asks_for_more() {
    let channel = manual_reads(pipeline![LineCodec::new(80)]);
    channel.write_inbound_all(["he", "ll", "o\n", "later\n"]);
    assert_eq!(channel.unread_inbound(), 4);
    channel.channel().read();
    assert_eq!(channel.drain_inbound(), ["hello"]);
    assert_eq!(channel.unread_inbound(), 1);
}

#[test]
fn with_manual_reads_a_round_that_gave_a_message_asks_for_no_more() {
    let channel = manual_reads(pipeline![LineCodec::new(80)]);
    channel.write_inbound_all(["one\ntw", "o\n"]);
    channel.channel().read();
    assert_eq!(channel.drain_inbound(), ["one"]);
    assert_eq!(channel.unread_inbound(), 1);
}

#[test]
fn the_last_decode_runs_once_before_the_end_is_announced() {
    let (channel, log) = scripted(pairs);
    channel.write_inbound("a");
    log.take();
    channel.end_input();
    channel.close();
    let mut log = log.take();
    // The round that found the end completes too.
    log.drain(..log.iter().take_while(|entry| *entry == "complete").count());
    assert_eq!(log, ["last a", "read a", "complete", "InputShutdown", "inactive"]);
}

#[test]
fn an_incomplete_frame_at_the_end_is_dropped_silently() {
    assert_eq!(decode(LengthFieldCodec::u8(), "\x01a\x05ab"), [frame("a")]);
}

#[test]
fn a_decoder_that_removes_itself_gives_its_frame_and_then_the_leftovers() {
    let (channel, log) = scripted(|ctx, buf| {
        ctx.remove_self();
        pairs(ctx, buf)
    });
    channel.write_inbound("abcdef");
    assert_eq!(log.take(), ["decode abcdef", "read ab", "read cdef", "complete"]);
}

#[test]
fn an_error_follows_earlier_frames_and_only_a_recoverable_one_lets_decoding_go_on() {
    let (channel, log) = scripted(|_, buf| match buf.split_to(1) {
        byte if byte == "?" => Err(Error::other("skipped").recoverable()),
        byte if byte == "!" => Err(Error::other("corrupt")),
        byte => Ok(Some(byte)),
    });
    channel.write_inbound_all(["a?b!c", "d"]);
    log.borrow_mut().retain(|entry| !entry.starts_with("decode"));
    assert_eq!(log.take(), ["read a", "error skipped", "read b", "error corrupt", "complete"]);
}

#[test]
fn closing_inside_decode_never_decodes_a_byte_twice() {
    let (channel, log) = scripted(|ctx, buf| {
        ctx.close();
        pairs(ctx, buf)
    });
    channel.write_inbound("abcd");
    log.borrow_mut().retain(|entry| entry != "complete");
    assert_eq!(log.take(), ["decode abcd", "read ab", "inactive"]);
}

#[test]
fn bytes_that_share_a_read_with_an_upgrade_reach_the_new_decoder() {
    struct Upgrade;

    #[handler]
    impl Upgrade {
        fn channel_read(&mut self, ctx: &mut Context<Self>, _: Text) -> Result<()> {
            ctx.switch_without_handle(pipeline![LengthFieldCodec::u8(), record()])
        }
    }

    let channel = EmbeddedChannel::new(pipeline![switch![LineCodec::new(80), Upgrade]]);
    channel.write_inbound(b"UPGRADE\n\x03\xFF\n\xFE");
    assert_eq!(channel.read_inbound_as(), Some(frame(b"\xFF\n\xFE")));
}

/// Searching or copying from the start for each piece would go over two terabytes.
#[test]
fn a_long_frame_in_many_pieces_is_gone_over_once() {
    let reads = || std::iter::repeat_n(&[b'x'; 256][..], 1 << 17).chain([&b"\n"[..]]);
    let expected = [Ok(vec![b'x'; 32 << 20])];
    assert!(decode_reads(LineCodec::new(32 << 20), reads()) == expected);
    assert!(decode_reads(DelimiterCodec::lines(32 << 20).unwrap(), reads()) == expected);
}
