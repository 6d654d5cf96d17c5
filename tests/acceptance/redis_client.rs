//! After Lettuce: a handshake holds back `channel_active`, and unanswered commands outlive their channel.

use crate::support::*;
use netwright::codec::LineCodec;
use netwright::prelude::*;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

type Command = (&'static str, Promise<String>);
/// Commands that no connection has answered.
type Endpoint = Rc<RefCell<VecDeque<Command>>>;

struct Handshake;

#[handler(writes = Text)]
impl Handshake {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        ctx.hold();
        ctx.write_and_flush("HELLO");
    }

    fn channel_read(&mut self, ctx: &mut Context<Self>, answer: Text) -> Result<()> {
        if answer != "+OK" {
            return Err(Error::other(answer.to_string()));
        }
        ctx.fire_channel_active();
        ctx.remove_self();
        Ok(())
    }
}

struct Commands(Endpoint);

#[handler(writes = Text)]
impl Commands {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        self.0.borrow().iter().for_each(|(command, _)| ctx.write(*command));
        ctx.flush();
    }

    fn channel_read(&mut self, _: &mut Context<Self>, answer: Text) {
        self.0.borrow_mut().pop_front().map(|(_, promise)| promise.try_success(answer.to_string()));
    }
}

#[test]
fn commands_wait_for_the_handshake_and_unanswered_ones_are_replayed() {
    for cut in CUTS {
        let endpoint = Endpoint::default();
        let answers = ["GET a", "GET b"].map(|command| {
            let promise = Promise::new();
            let answer = promise.future();
            endpoint.borrow_mut().push_back((command, promise));
            answer
        });
        let connect =
            || EmbeddedChannel::new(pipeline![LineCodec::new(100), Handshake, Commands(endpoint.clone())]);

        let refused = connect();
        refused.feed(cut, b"-LOADING\n");
        assert!(refused.sent_text() == "HELLO\n" && refused.is_closed());

        let dropped = connect();
        dropped.feed(cut, b"+OK\n1\n");
        dropped.fail_input(std::io::ErrorKind::ConnectionReset);
        assert_eq!(dropped.sent_text(), "HELLO\nGET a\nGET b\n");
        assert!(!answers[1].is_done());

        let last = connect();
        last.feed(cut, b"+OK\n2\n");
        assert_eq!(last.sent_text(), "HELLO\nGET b\n");
        assert_eq!(answers.map(|answer| answer.result().unwrap().unwrap()), ["1", "2"]);
    }
}
