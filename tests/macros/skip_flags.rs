//! Skip flags are constants, so every assertion here runs in the compiler.

use netwright::prelude::*;

const fn has_only<H: Handler>(callbacks: SkipFlags) -> bool {
    H::SKIP.complement().bits() == callbacks.bits()
}

/// One handler for each callback, which must clear that callback's flag and no other.
macro_rules! clears {
    ($($flag:ident: $name:ident($($param:ty),*);)*) => {$({
        struct One;

        #[handler]
        impl One {
            fn $name(&mut self, _: &mut Context<Self>, $(_: $param),*) {}
        }

        const { assert!(has_only::<One>(SkipFlags::$flag)) };
    })*};
}

#[test]
fn each_callback_clears_its_own_flag() {
    clears! {
        CHANNEL_REGISTERED: channel_registered();
        CHANNEL_ACTIVE: channel_active();
        CHANNEL_READ: channel_read(u8);
        CHANNEL_READ_COMPLETE: channel_read_complete();
        CHANNEL_WRITABILITY_CHANGED: channel_writability_changed();
        USER_EVENT_TRIGGERED: user_event_triggered(UserEvent);
        EXCEPTION_CAUGHT: exception_caught(Error);
        CHANNEL_INACTIVE: channel_inactive();
        CHANNEL_UNREGISTERED: channel_unregistered();
        BIND: bind(Address);
        CONNECT: connect(Address);
        READ: read();
        WRITE: write(u8);
        WRITE: encode(u8, &mut OutBuf);
        WRITE_FILE: write_file(FileRegion);
        FLUSH: flush();
        SHUTDOWN_OUTPUT: shutdown_output();
        CLOSE: close();
        DEREGISTER: deregister();
        USER_OUTBOUND_EVENT: user_outbound_event(UserEvent);
        HANDLER_ADDED: handler_added();
        HANDLER_REMOVED: handler_removed();
    }
}

#[test]
fn an_empty_handler_skips_everything() {
    struct Empty;

    #[handler]
    impl Empty {}

    const { assert!(Empty::SKIP.is_all()) };
}

#[test]
fn decode_counts_as_channel_read() {
    struct Decoder;

    #[handler]
    impl Decoder {
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u8>> {
            Ok(None)
        }
    }

    const { assert!(has_only::<Decoder>(SkipFlags::CHANNEL_READ)) };
}

#[test]
fn a_callback_marked_skip_is_skipped() {
    struct Marked;

    #[handler]
    impl Marked {
        #[skip]
        fn channel_active(&mut self, _: &mut Context<Self>) {}
        #[cfg_attr(test, skip)]
        fn channel_inactive(&mut self, _: &mut Context<Self>) {}
        #[cfg_attr(not(test), skip)]
        fn flush(&mut self, _: &mut Context<Self>) {}
    }

    const { assert!(has_only::<Marked>(SkipFlags::FLUSH)) };
}

#[test]
fn a_callback_that_is_compiled_out_is_skipped() {
    struct Conditional;

    #[handler]
    impl Conditional {
        #[cfg(not(test))]
        fn channel_read(&mut self, _: &mut Context<Self>, _: NoSuchType) {}
        #[cfg(test)]
        #[cfg(false)]
        fn flush(&mut self, _: &mut Context<Self>) {}
        #[cfg_attr(test, cfg(false))]
        fn read(&mut self, _: &mut Context<Self>) {}
        #[cfg(all(test, not(false)))]
        fn close(&mut self, _: &mut Context<Self>) {}
    }

    const { assert!(has_only::<Conditional>(SkipFlags::CLOSE)) };
}
