//! The child channels of one stage.

use super::link::{ChildEnd, Link, Sizes};
use super::{ChildEvent, MultiplexError};
use crate::buffer::ByteBuf;
use crate::channel::{AnyChannel, Channel, ChannelConfig, ChannelError, Core, Role, Setup, message_size};
use crate::pipeline::event::END;
use crate::pipeline::{Context, FitsSocket, Handler, Outcome};
use crate::promise::Promise;
use crate::{Error, Result};
use async_task::Task;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::rc::{Rc, Weak};
use std::sync::Arc;

/// A stage's child channels, by a key such as a stream id. They read `R` and write `W`.
///
/// - A child that leaves more than [`max_unread`](Self::max_unread) unread pauses the parent's input.
/// - A child's writes wait in its own queue, and make it unwritable, while the parent is unwritable or
///   its output is [paused](Self::pause_output).
/// - The peer's EOF ends each child's input, and the parent stays open until they have closed.
/// - Children are aborted when this is dropped, so they never outlive their stage or its channel.
pub struct Children<K, R = ByteBuf, W = R> {
    family: Rc<Family<K, R, W>>,
    /// Becomes the children's own at the first `open`.
    setup: Arc<Setup>,
    sizes: Sizes<R, W>,
    max_children: usize,
    max_unread: usize,
    parent: Option<Parent>,
}

struct Parent {
    core: Weak<Core>,
    _watching_input: Task<()>,
}

struct Family<K, R, W> {
    links: RefCell<HashMap<K, Rc<Link<R, W>>>>,
    input_ended: Cell<bool>,
    /// Children with output that the parent had no room for, longest waiting first.
    waiting: RefCell<Vec<Weak<Link<R, W>>>>,
    watching_room: RefCell<Option<Task<()>>>,
}

impl<K: Clone + Eq + Hash + 'static, R: 'static, W: 'static> Children<K, R, W> {
    /// None yet. They will have an accepted connection's settings.
    pub fn new() -> Self {
        let (links, input_ended, waiting, watching_room) = Default::default();
        Self {
            family: Rc::new(Family { links, input_ended, waiting, watching_room }),
            setup: Arc::new(Setup::new(Role::Connection)),
            sizes: (message_size, message_size),
            max_children: 1024,
            max_unread: 256 << 10,
            parent: None,
        }
    }

    /// Changes the children's settings. Contradictory ones make `open` fail.
    #[must_use]
    pub fn config(mut self, change: impl FnOnce(&mut ChannelConfig)) -> Self {
        change(&mut Arc::make_mut(&mut self.setup).config);
        self
    }

    /// Copies the parent's attribute of type `T`, if it has one, to each child as it opens.
    #[must_use]
    pub fn inherit<T: Clone + Send + Sync + 'static>(mut self) -> Self {
        Arc::make_mut(&mut self.setup).attributes.push(Arc::new(|child: &AnyChannel| {
            child.parent().and_then(AnyChannel::attr::<T>).and_then(|value| child.set_attr(value));
        }));
        self
    }

    /// Says how many bytes a message counts for. Bytes and text count their length by default, and anything else 8.
    #[must_use]
    pub fn sized_by(mut self, read: fn(&R) -> usize, written: fn(&W) -> usize) -> Self {
        self.sizes = (read, written);
        self
    }

    /// How many may be open at once. 1024.
    #[must_use]
    pub fn max_children(mut self, limit: usize) -> Self {
        self.max_children = limit;
        self
    }

    /// How many bytes one child may leave unread before the parent stops reading, counting 96 more for each
    /// message. 256 KiB. With flow control of its own, a protocol sets this above its window.
    #[must_use]
    pub fn max_unread(mut self, bytes: usize) -> Self {
        self.max_unread = bytes;
        self
    }

    /// Opens an active child on this loop, with this channel as its parent and the same peer address.
    ///
    /// `on_event` is called with this handler and its context for all that the child gives back, never
    /// inside another callback. Fails if the key is in use, too many are open, or the channel is closing.
    pub fn open<H: Handler, P: FitsSocket<R, W>, T: Outcome>(
        &mut self,
        ctx: &mut Context<'_, H>,
        key: K,
        pipeline: P,
        on_event: impl Fn(&mut H, &mut Context<'_, H>, K, ChildEvent<W>) -> T + 'static,
    ) -> Result<Channel<P::Accepts>> {
        let parent = ctx.core();
        self.admit(parent, &key)?;
        let child = Core::new(parent.executor(), self.setup.clone());
        child.replace_peer(parent.peer());
        let link = Rc::new(Link::new(parent, &child, self.sizes, self.max_unread));
        self.family.links.borrow_mut().insert(key.clone(), link.clone());
        if self.family.input_ended.get() {
            link.end_input();
        }

        let stage = ctx.stage_handle();
        let errand = Rc::new((Rc::downgrade(&self.family), link.clone(), key, on_event));
        let call_parent = Box::new(move || {
            let errand = errand.clone();
            stage.run(move |handler, ctx| {
                let (family, link, key, on_event) = &*errand;
                while let Some(event) = family.upgrade().and_then(|all| all.next_event(ctx.core(), key, link))
                {
                    if let Err(error) = on_event(handler, ctx, key.clone(), event).into_result() {
                        ctx.fire_exception_caught(error);
                    }
                }
            });
        });
        child.start(ChildEnd { link, call_parent }, true, |_| Ok(pipeline.fit()))?;
        Ok(Channel::assume(child.handle()))
    }

    fn admit(&mut self, parent: &Core, key: &K) -> Result<()> {
        if !parent.is_open() {
            Err(ChannelError::Closed)?;
        } else if self.contains(key) {
            Err(MultiplexError::KeyInUse)?;
        } else if self.len() >= self.max_children {
            Err(MultiplexError::TooManyChildren { limit: self.max_children })?;
        } else if self.parent.is_none() {
            self.setup.config.validate()?;
            Arc::make_mut(&mut self.setup).parent = Some(parent.handle());
            let ended = self.family.when(parent, |promise| parent.wait_for(END, promise), Family::end_input);
            self.parent = Some(Parent { core: parent.downgrade(), _watching_input: ended });
        }
        Ok(())
    }

    fn link(&self, key: &K) -> Result<Rc<Link<R, W>>> {
        self.family.links.borrow().get(key).cloned().ok_or_else(|| MultiplexError::NoSuchChild.into())
    }

    /// Gives a child a message to read. Fails if there is no such child, or its input has ended.
    pub fn feed(&mut self, key: &K, msg: impl Into<R>) -> Result<()> {
        let link = self.link(key)?;
        let parent =
            self.parent.as_ref().and_then(|parent| parent.core.upgrade()).ok_or(ChannelError::Closed)?;
        if link.feed(&parent, msg.into()) { Ok(()) } else { Err(MultiplexError::InputEnded.into()) }
    }

    /// Ends a child's input after what it has been fed, as a peer's EOF would.
    pub fn end_input(&mut self, key: &K) -> Result<()> {
        self.link(key).map(|link| link.end_input())
    }

    /// Raises `cause` in a child and closes it at once, as when the peer resets a stream.
    pub fn reset(&mut self, key: &K, cause: impl Into<Error>) -> Result<()> {
        self.link(key).map(|link| link.abort(Some(cause.into())))
    }

    /// Takes no more of a child's writes, as when its flow-control window is used up.
    pub fn pause_output(&mut self, key: &K) -> Result<()> {
        self.link(key).map(|link| link.set_paused(true))
    }

    /// Undoes [`pause_output`](Self::pause_output).
    pub fn resume_output(&mut self, key: &K) -> Result<()> {
        self.link(key).map(|link| link.set_paused(false))
    }

    /// A child's handle, to close it, set its attributes or raise a user event in it.
    pub fn get(&self, key: &K) -> Option<AnyChannel> {
        Some(self.family.links.borrow().get(key)?.child()?.handle())
    }

    /// Whether this key is in use: from `open` until [`ChildEvent::Closed`].
    pub fn contains(&self, key: &K) -> bool {
        self.family.links.borrow().contains_key(key)
    }

    /// The keys in use, in no particular order.
    pub fn keys(&self) -> Vec<K> {
        self.family.links.borrow().keys().cloned().collect()
    }

    /// How many are open.
    pub fn len(&self) -> usize {
        self.family.links.borrow().len()
    }

    /// Whether none is open.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<K: Eq + Hash + 'static, R: 'static, W: 'static> Family<K, R, W> {
    /// Calls `then` once the parent has fulfilled the promise that `ask` gives it.
    fn when(self: &Rc<Self>, parent: &Core, ask: impl FnOnce(Promise), then: fn(&Self)) -> Task<()> {
        let promise = Promise::on(parent.executor().remote());
        let (done, family) = (promise.future(), Rc::downgrade(self));
        ask(promise);
        parent.executor().spawn(async move {
            if let (Ok(()), Some(family)) = (done.await, family.upgrade()) {
                then(&family);
            }
        })
    }

    fn end_input(&self) {
        self.input_ended.set(true);
        self.links.borrow().values().for_each(|link| link.end_input());
    }

    fn share_out_room(&self) {
        self.waiting.take().iter().filter_map(Weak::upgrade).for_each(|link| link.stop_waiting());
    }

    fn next_event(self: Rc<Self>, parent: &Core, key: &K, link: &Rc<Link<R, W>>) -> Option<ChildEvent<W>> {
        let event = link.next_event(parent.is_writable());
        match event {
            Some(ChildEvent::Closed) => drop(self.links.borrow_mut().remove(key)),
            None if link.has_output() && link.start_waiting() => {
                let mut waiting = self.waiting.borrow_mut();
                if waiting.is_empty() {
                    let room = self.when(
                        parent,
                        |promise| parent.wait_until_writable(promise),
                        Self::share_out_room,
                    );
                    self.watching_room.replace(Some(room));
                }
                // Children that closed while they waited must not pile up.
                if waiting.len() == waiting.capacity() {
                    waiting.retain(|link| link.strong_count() > 0);
                }
                waiting.push(Rc::downgrade(link));
            }
            _ => {}
        }
        event
    }
}

impl<K, R, W> Drop for Family<K, R, W> {
    fn drop(&mut self) {
        self.links.get_mut().values().for_each(|link| link.abort(None));
    }
}

impl<K: Clone + Eq + Hash + 'static, R: 'static, W: 'static> Default for Children<K, R, W> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: fmt::Debug, R, W> fmt::Debug for Children<K, R, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.family.links.borrow().keys()).finish()
    }
}
