//! An embedded loop that waits for other threads.

use netwright::codec::LineCodec;
use netwright::prelude::*;

#[test]
fn waiting_notices_work_that_its_own_condition_ran() {
    let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80)]);
    let mut handle = Some(channel.channel());
    channel.event_loop().run_until(|| {
        let arrived = channel.outbound_bytes() == b"late\n";
        // The write comes just after the look, and the next call on the channel runs it.
        handle.take().inspect(|handle| handle.write_and_flush("late"));
        channel.run_pending();
        arrived
    });
}
