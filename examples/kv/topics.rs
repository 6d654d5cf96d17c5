//! Who is subscribed to what, on any loop.

use super::reply::Reply;
use netwright::prelude::*;
use std::collections::HashMap;
use std::sync::RwLock;

#[derive(Default)]
pub struct Topics(RwLock<HashMap<Bytes, ChannelGroup<Reply>>>);

impl Topics {
    pub fn join(&self, topic: Bytes, channel: &Channel<Reply>) {
        self.0.write().unwrap().entry(topic).or_default().add(channel);
    }

    /// A topic goes with its last subscriber.
    pub fn leave(&self, topic: &[u8], id: ChannelId) {
        let mut topics = self.0.write().unwrap();
        if topics.get(topic).inspect(|group| _ = group.remove(id)).is_some_and(|group| group.is_empty()) {
            topics.remove(topic);
        }
    }

    /// Returns how many subscribers there are. It waits for none of them: one that falls `max_pending` behind
    /// is closed by its own channel.
    pub fn publish(&self, topic: &[u8], message: &[u8]) -> usize {
        // Subscribers on this loop are written to at once, so the lock is given up first.
        let found =
            self.0.read().unwrap().get_key_value(topic).map(|(topic, group)| (topic.clone(), group.clone()));
        let Some((topic, group)) = found else { return 0 };
        let count = group.len();
        group.write_and_flush(Reply::Published(Box::new((topic, Bytes::copy_from_slice(message)))));
        count
    }
}
