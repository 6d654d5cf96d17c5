//! Connecting on behalf of somebody who may lose interest.

use crate::Result;
use crate::bootstrap::{Bootstrap, Target};
use crate::channel::Channel;
use crate::event_loop::EventLoop;
use crate::promise::ChannelFuture;

/// Connects. Dropped midway it leaves no channel behind, even one that has just connected.
pub(super) async fn connect<W: 'static>(
    bootstrap: &Bootstrap<Channel<W>>,
    event_loop: &EventLoop,
    target: &Target,
) -> Result<Channel<W>> {
    struct Unclaimed<W: 'static>(Option<ChannelFuture<Channel<W>>>);

    impl<W> Drop for Unclaimed<W> {
        fn drop(&mut self) {
            if let Some(connecting) = self.0.take().filter(|connecting| !connecting.cancel()) {
                connecting.add_listener(|result| _ = result.as_ref().map(|channel| channel.close()));
            }
        }
    }

    let connecting = bootstrap.connect_on(event_loop.clone(), target.clone());
    let mut unclaimed = Unclaimed(Some(connecting.clone()));
    let result = connecting.await;
    unclaimed.0.take();
    result
}
