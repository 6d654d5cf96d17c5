//! Everything that travels from the socket to the tail, apart from messages.

use super::SkipFlags;
use crate::Error;
use std::any::{Any, type_name};
use std::fmt;

/// A value of any type, passed between stages beside their messages.
///
/// A handler that takes one it does not know passes it on with `ctx.fire_user_event_triggered`.
pub struct UserEvent(Box<(Box<dyn Any>, &'static str)>);

impl UserEvent {
    /// Wraps a value. A `UserEvent` stays as it is.
    pub fn new<T: Any>(value: T) -> Self {
        match (Box::new(value) as Box<dyn Any>).downcast::<Self>() {
            Ok(event) => *event,
            Err(value) => Self(Box::new((value, type_name::<T>()))),
        }
    }

    /// Whether it holds a `T`.
    pub fn is<T: Any>(&self) -> bool {
        self.0.0.is::<T>()
    }

    /// The value, if it is a `T`.
    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        self.0.0.downcast_ref()
    }

    /// Takes the value if it is a `T`, and gives the event back if not.
    pub fn downcast<T: Any>(self) -> Result<T, Self> {
        let (value, name) = *self.0;
        value.downcast().map(|value| *value).map_err(|value| Self(Box::new((value, name))))
    }
}

impl fmt::Debug for UserEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&super::describe::without_paths(self.0.1))
    }
}

/// The user event raised once when the peer ends its output, on a channel that allows half closure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct InputShutdown;

/// The user event raised when the channel's loop starts a graceful shutdown.
///
/// The channel closes once its offloads, futures and [`keep_open`](super::Context::keep_open) guards are done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShuttingDown;

/// An inbound event.
pub enum Event {
    Registered,
    Active,
    ReadComplete,
    WritabilityChanged,
    Inactive,
    Unregistered,
    User(UserEvent),
    Error(Error),
    /// No more input will come. Only decoders and the tail see it.
    InputEnd,
    /// One datagram is over. Only decoders see it.
    DatagramEnd,
}

/// Stands for the two end events in a set of callbacks.
pub(crate) const END: SkipFlags = SkipFlags::from_bits_retain(1 << 31);

impl Event {
    /// The callback that takes it.
    #[inline]
    pub(crate) fn callback(&self) -> SkipFlags {
        match self {
            Self::Registered => SkipFlags::CHANNEL_REGISTERED,
            Self::Active => SkipFlags::CHANNEL_ACTIVE,
            Self::ReadComplete => SkipFlags::CHANNEL_READ_COMPLETE,
            Self::WritabilityChanged => SkipFlags::CHANNEL_WRITABILITY_CHANGED,
            Self::Inactive => SkipFlags::CHANNEL_INACTIVE,
            Self::Unregistered => SkipFlags::CHANNEL_UNREGISTERED,
            Self::User(_) => SkipFlags::USER_EVENT_TRIGGERED,
            Self::Error(_) => SkipFlags::EXCEPTION_CAUGHT,
            Self::InputEnd | Self::DatagramEnd => END,
        }
    }
}
