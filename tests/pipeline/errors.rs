//! Where failures go, and the bounds on decoders.

use crate::support::*;
use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;

fn failing(on_line: &'static str) -> On {
    on(move |ctx, line| {
        if line == on_line {
            return Err(Error::other("bad line"));
        }
        ctx.fire_channel_read(line);
        Ok(())
    })
}

#[test]
fn an_unhandled_error_names_its_stage_and_closes_that_channel_only() {
    let (on, log) = (EmbeddedLoop::new(), Log::default());
    let [bad, good] =
        [(); 2].map(|()| on.channel(pipeline![Lines, a: log.probe(), picky: failing("x"), b: log.probe()]));
    bad.write_inbound("ok\nx\nlate\n");
    assert_eq!(bad.take_error().unwrap().stage(), Some("picky"));
    assert_eq!(log.only("error"), ["b error bad line"]);
    assert_eq!(bad.lines(), ["ok"]);
    assert!(bad.is_closed() && good.is_active());
}

#[test]
fn a_panic_names_its_stage_and_earlier_replies_still_leave() {
    let fragile = on(|ctx, line| {
        assert_ne!(line, "boom");
        ctx.write(line);
        Ok(())
    });
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, fragile: fragile, b: log.probe()]);
    channel.write_inbound("ok\nboom\nlate\n");
    let error = channel.take_error().unwrap();
    assert!(matches!(cause(&error), PipelineError::Panicked(_)));
    assert_eq!(error.stage(), Some("fragile"));
    assert_eq!(channel.output(), "ok\n");
    assert!(log.take().ends_with(&["b inactive", "b unregistered", "b removed"].map(String::from)));
}

/// Fails in every callback, and logs what it catches.
struct Clumsy(Log);

#[handler]
impl Clumsy {
    fn channel_read(&mut self, _: &mut Context<Self>, _: String) -> Result<()> {
        Err(Error::other("read failed"))
    }

    fn write(&mut self, _: &mut Context<Self>, _: String) -> Result<()> {
        Err(Error::other("write failed"))
    }

    fn flush(&mut self, _: &mut Context<Self>) -> Result<()> {
        Err(Error::other("flush failed"))
    }

    fn exception_caught(&mut self, _: &mut Context<Self>, error: Error) -> Result<()> {
        self.0.note(error.to_string());
        Err(Error::other("catch failed"))
    }
}

#[test]
fn a_failure_goes_to_the_same_handler_and_a_failure_there_is_only_logged() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, Clumsy(log.clone())]);
    channel.write_inbound("x\n");
    channel.channel().flush();
    channel.check().unwrap();
    assert_eq!(log.take(), ["read failed", "flush failed"]);
    assert!(channel.is_active());
}

#[test]
fn a_failed_write_fails_its_future_or_else_raises_an_event() {
    let log = Log::default();
    let channel = EmbeddedChannel::new(pipeline![Lines, Clumsy(log.clone())]);
    let sent = channel.channel().send("x");
    assert_eq!(channel.event_loop().wait(&sent).unwrap_err().to_string(), "write failed");
    assert_eq!(log.only("write"), NONE);
    channel.write_outbound("x");
    assert_eq!(log.only("write"), ["write failed"]);
}

#[test]
fn an_error_follows_the_messages_that_its_callback_fired() {
    let log = Log::default();
    let both = on(|ctx, line| {
        ctx.fire_channel_read(line);
        Err(Error::other("then failed"))
    });
    let channel = EmbeddedChannel::new(pipeline![Lines, both, b: log.probe()]);
    log.take();
    channel.write_inbound("x\n");
    assert_eq!(log.take()[..2], ["b got x", "b error then failed"]);
}

#[test]
fn undecoded_input_is_capped() {
    let channel = EmbeddedLoop::new().config(|config| config.max_undecoded = 8).channel(pipeline![Lines]);
    channel.write_inbound("a long line that is complete\n12345678");
    channel.check().unwrap();
    channel.write_inbound("9");
    assert_eq!(channel.pipeline_error(), Some(PipelineError::TooMuchUndecoded { size: 9, limit: 8 }));
    assert!(channel.is_closed());
}

#[test]
fn a_decoder_that_consumes_nothing_is_stopped() {
    struct Spins;

    #[handler]
    impl Spins {
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u8>> {
            Ok(Some(1))
        }
    }

    let channel = EmbeddedChannel::new(pipeline![Spins]);
    channel.write_inbound("x");
    assert_eq!(channel.pipeline_error(), Some(PipelineError::NoProgress));
}

#[test]
fn unread_bytes_end_with_their_datagram_and_an_error_closes_nothing() {
    let channel = EmbeddedLoop::new().datagrams().channel(pipeline![Lines, failing("x")]);
    channel.write_datagram(([10, 0, 0, 1], 1).into(), "x\none\npart");
    channel.write_datagram(([10, 0, 0, 2], 2).into(), "two\n");
    assert_eq!(channel.lines(), ["one", "two"]);
    assert!(channel.take_error().is_some() && channel.is_active());
}

#[test]
fn a_stage_that_cannot_be_absent_closes_the_channel_if_it_fails_to_start() {
    struct Broken;

    #[handler(fires = usize)]
    impl Broken {
        fn handler_added(&mut self, _: &mut Context<Self>) -> Result<()> {
            Err(Error::other("no key"))
        }

        fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
            ctx.fire_channel_read(bytes.len());
        }
    }

    let channel = EmbeddedChannel::new(pipeline![Broken]);
    assert_eq!(channel.take_error().unwrap().to_string(), "no key");
    assert!(channel.is_closed());
}
