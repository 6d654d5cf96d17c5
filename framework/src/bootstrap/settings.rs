//! The settings that stream clients and datagram sockets have alike.

/// The builder methods of a bootstrap with `common` and `local` fields, each of whose channels is one socket.
macro_rules! socket_settings {
    () => {
        /// The loops that its channels take turns on.
        pub fn group(mut self, group: &$crate::event_loop::EventLoopGroup) -> Self {
            self.common.set_group(group.clone());
            self
        }

        /// Puts its channels on the loop that is running this code, so that they and the caller's channel
        /// can reach each other through [`LocalChannel`](crate::channel::LocalChannel)s.
        pub fn on_current_loop(mut self) -> Self {
            match $crate::event_loop::EventLoop::current() {
                Some(current) => self.common.set_group(current.into()),
                None => self.common.note_mistake("on_current_loop was called outside any event loop"),
            }
            self
        }

        /// Changes the channels' settings.
        pub fn config(mut self, change: impl FnOnce(&mut $crate::channel::ChannelConfig)) -> Self {
            change(&mut self.common.setup.config);
            self
        }

        /// Adds a socket option.
        pub fn option(mut self, option: $crate::bootstrap::SocketOption) -> Self {
            self.common.options.0.push(option);
            self
        }

        /// Gives each channel a clone of `value` as an attribute.
        pub fn attr<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
            self.common.setup.add_attribute(value);
            self
        }

        /// Binds each socket to this address before it connects.
        pub fn local_addr(mut self, addr: std::net::SocketAddr) -> Self {
            self.local = Some(addr);
            self
        }

        /// Replaces the system's resolver.
        pub fn resolver(mut self, resolver: impl $crate::bootstrap::Resolver) -> Self {
            self.common.resolver = std::sync::Arc::new(resolver);
            self
        }
    };
}

pub(super) use socket_settings;
