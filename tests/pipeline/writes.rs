//! Writes that somebody waits on.

use crate::support::*;
use netwright::prelude::*;

#[test]
fn a_write_waits_for_a_flush_and_a_send_for_the_peer() {
    let channel = EmbeddedChannel::new(pipeline![Lines, idle()]);
    channel.act(|ctx| ctx.write("queued"));
    assert_eq!(channel.output(), "");
    channel.set_peer_window(Some(1));
    let sent = channel.act(|ctx| ctx.send("sent"));
    assert_eq!(channel.output(), "queued\n");
    assert!(!sent.is_done());
    channel.set_peer_window(None);
    channel.event_loop().wait(&sent).unwrap();
    assert_eq!(channel.output(), "sent\n");
}

#[derive(Default)]
struct Keeper(Option<(String, WritePromise)>);

#[handler]
impl Keeper {
    fn write(&mut self, ctx: &mut Context<Self>, line: String) {
        if line != "swallow" {
            self.0 = Some((line, ctx.promise()));
        }
    }
}

#[test]
fn a_kept_promise_completes_when_its_message_leaves() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Keeper::default(), idle()]);
    let sent = channel.act(|ctx| ctx.send("x"));
    assert!(!sent.is_done());
    channel.with_handler(|keeper: &mut Keeper, ctx| {
        let (line, promise) = keeper.0.take().unwrap();
        ctx.fulfil(promise, |ctx| ctx.write_and_flush(line));
    });
    channel.event_loop().wait(&sent).unwrap();
    assert_eq!(channel.output(), "x\n");
}

#[test]
fn a_send_fails_if_no_stage_writes_it_or_the_one_that_kept_it_goes() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Keeper::default(), idle()]);
    let sends = channel.act(|ctx| [ctx.send("swallow"), ctx.send("kept")]);
    channel.act(|ctx| ctx.clear::<Keeper>());
    for sent in sends {
        let error = channel.event_loop().wait(&sent).unwrap_err();
        assert!(matches!(error.downcast_ref(), Some(ChannelError::NotWritten)), "{error}");
    }
}

#[test]
fn writes_that_leave_together_complete_together() {
    let channel = EmbeddedChannel::new(pipeline![Lines, Batch::default(), idle()]);
    let first = channel.act(|ctx| ctx.track(|ctx| ctx.write("a")));
    assert!(!first.is_done());
    let second = channel.act(|ctx| ctx.send("b"));
    assert_eq!(channel.output(), "a+b\n");
    [first, second].iter().for_each(|sent| channel.event_loop().wait(sent).unwrap());
}

#[test]
fn a_failed_encode_leaves_no_output() {
    struct Half;

    #[handler]
    impl Half {
        fn encode(
            &mut self,
            _: &mut Context<Self>,
            (text, ok): (&'static str, bool),
            out: &mut OutBuf,
        ) -> Result<()> {
            out.put_slice(text.as_bytes());
            if ok { Ok(()) } else { Err(Error::other("half way")) }
        }
    }

    let channel = EmbeddedChannel::new(pipeline![Half]);
    let sends = [("a", true), ("b", false), ("c", true)].map(|msg| channel.channel().send(msg));
    assert_eq!(sends.map(|sent| channel.event_loop().wait(&sent).is_ok()), [true, false, true]);
    assert_eq!(channel.output(), "ac");
}
