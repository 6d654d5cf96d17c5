use netwright::codec::LineCodec;
use netwright::embedded::EmbeddedLoop;
use netwright::handlers::{HexDump, LoggingHandler};
use netwright::prelude::*;
use netwright_tests::TestServer;
use std::cell::RefCell;
use std::fmt;
use std::sync::{Mutex, Once};
use tracing::Level;
use tracing::field::Field;
use tracing_subscriber::{filter::LevelFilter, layer, prelude::*};

thread_local!(static LOG: RefCell<Vec<String>> = RefCell::default());
/// What was logged at `INFO`, on any thread.
static INFO: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Collect;

impl<S: tracing::Subscriber> layer::Layer<S> for Collect {
    fn on_event(&self, event: &tracing::Event<'_>, _: layer::Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" && event.metadata().target().ends_with("logging") {
                match *event.metadata().level() {
                    Level::INFO => INFO.lock().unwrap().push(format!("{value:?}")),
                    _ => LOG.with_borrow_mut(|log| log.push(format!("{value:?}"))),
                }
            }
        });
    }
}

/// Starts collecting, and gives what this thread has logged since the last call.
fn logged() -> Vec<String> {
    static START: Once = Once::new();
    START.call_once(|| tracing_subscriber::registry().with(LevelFilter::DEBUG).with(Collect).init());
    LOG.take()
}

#[test]
fn every_event_and_operation_is_logged_and_passed_on() {
    logged();
    let channel = EmbeddedChannel::new(pipeline![LoggingHandler::without_contents()]);
    assert_eq!(logged(), ["REGISTERED", "ACTIVE", "READ REQUEST"]);
    channel.write_inbound("in");
    channel.write_outbound("out");
    assert_eq!(logged(), ["READ 2 bytes", "READ COMPLETE", "READ REQUEST", "WRITE 3 bytes", "FLUSH"]);
    assert_eq!(channel.drain_inbound(), ["in"]);
    assert_eq!(channel.outbound_bytes(), b"out");

    channel.channel().fire_user_event_triggered(1u8);
    channel.channel().user_outbound_event(2u16);
    assert!(
        channel.take_user_event().unwrap().is::<u8>() && channel.take_outbound_event().unwrap().is::<u16>()
    );
    assert_eq!(logged(), ["USER EVENT u8", "USER OUTBOUND EVENT u16"]);

    channel.channel().shutdown_output();
    assert!(channel.is_output_shut());
    channel.close();
    assert_eq!(logged(), ["FLUSH", "SHUTDOWN OUTPUT", "CLOSE", "INACTIVE", "UNREGISTERED"]);
}

#[test]
fn bytes_are_dumped_in_hex_up_to_a_limit() {
    let dump = "00000000  30 31 32 33 34 35 36 37 38 39 61 62 63 64 65 66  |0123456789abcdef|\n\
                00000010  0a 1b ff                                         |...|";
    assert_eq!(HexDump(b"0123456789abcdef\n\x1b\xff").to_string(), dump);
    logged();
    let channel = EmbeddedChannel::new(pipeline![LoggingHandler::new().max_shown(19)]);
    channel.write_inbound(b"0123456789abcdef\n\x1b\xffmore");
    assert_eq!(logged()[3], format!("READ 23 bytes\n{dump} ..."));
}

#[test]
fn a_peer_cannot_forge_a_line_of_the_log() {
    struct Reject;

    #[handler]
    impl Reject {
        fn channel_read(&mut self, _: &mut Context<Self>, line: Text) -> Result<()> {
            Err(Error::other(format!("no command {line}")))
        }
    }

    logged();
    let (before, after) = (LoggingHandler::new().max_shown(8), LoggingHandler::new());
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), before, Reject, after]);
    channel.write_inbound("a\r\x1b[2JERROR\n");
    let log = logged();
    assert!(log.contains(&r#"READ "a\r\u{1..."#.to_owned()), "{log:?}");
    assert!(log.iter().any(|line| line.starts_with(r"EXCEPTION no command a\r\u{1b}[2JERROR")), "{log:?}");
    assert!(channel.take_error().is_some());
}

#[test]
fn nothing_is_formatted_while_the_level_is_off() {
    struct Unprintable;

    impl fmt::Debug for Unprintable {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic!("formatted")
        }
    }

    logged();
    let quiet = Slot::new(LoggingHandler::new().level(Level::TRACE));
    let channel = EmbeddedLoop::new().message_channel::<Unprintable, u8, _>(pipeline![quiet]);
    channel.write_inbound(Unprintable);
    assert!(channel.read_inbound().is_some());
    assert_eq!(logged(), [""; 0]);
}

#[test]
fn on_a_listener_it_logs_the_bind_and_each_connection() {
    struct Close;

    #[handler]
    impl Close {
        fn channel_active(&mut self, ctx: &mut Context<Self>) {
            ctx.close();
        }
    }

    logged();
    let bootstrap =
        ServerBootstrap::new().listener_pipeline(|| pipeline![LoggingHandler::new().level(Level::INFO)]);
    let server = TestServer::bind(bootstrap.child_pipeline(|| pipeline![Close]));
    let client = server.connect();
    netwright_tests::read_all(&client);
    let (log, peer) = (INFO.lock().unwrap().clone(), client.local_addr().unwrap().to_string());
    assert!(log.contains(&"BIND 127.0.0.1:0".to_owned()), "{log:?}");
    assert!(log.iter().any(|line| line.starts_with("READ ") && line.contains(&peer)), "{log:?}");
}
