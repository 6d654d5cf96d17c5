//! The generated code calls the callbacks that exist, and only those.

use netwright::prelude::*;
use std::num::ParseIntError;

#[test]
fn a_skipped_callback_is_never_called() {
    struct Swallow;

    #[handler]
    impl Swallow {
        #[skip]
        fn channel_read(&mut self, _: &mut Context<Self>, _: ByteBuf) {}
        #[skip]
        fn write(&mut self, _: &mut Context<Self>, _: ByteBuf) {}
    }

    let channel = EmbeddedChannel::new(Swallow);
    channel.write_inbound("in");
    channel.write_outbound("out");
    assert_eq!(&channel.read_inbound().unwrap()[..], b"in");
    assert_eq!(channel.outbound_bytes(), b"out");
}

#[test]
fn a_returned_error_keeps_its_type_and_names_the_stage() {
    struct Parse;

    #[handler(fires = u8)]
    impl Parse {
        fn channel_read(&self, ctx: &mut Context<Self>, digits: ByteBuf) -> Result<(), ParseIntError> {
            ctx.fire_channel_read(String::from_utf8_lossy(&digits).parse()?);
            Ok(())
        }
    }

    let channel = EmbeddedChannel::new(pipeline![numbers: Parse]);
    channel.write_inbound("7");
    channel.write_inbound("x");
    assert_eq!(channel.drain_inbound(), [7]);
    let error = channel.take_error().unwrap();
    assert!(error.is::<ParseIntError>());
    assert_eq!(error.stage(), Some("numbers"));
}

#[test]
fn decoded_items_convert_into_what_is_fired() {
    struct Pairs;

    #[handler(fires = u32)]
    impl Pairs {
        fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<u16>> {
            Ok((buf.len() >= 2).then(|| buf.get_u16()))
        }

        fn decode_last(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> std::io::Result<Option<u8>> {
            Ok((!buf.is_empty()).then(|| buf.get_u8()))
        }
    }

    let channel = EmbeddedChannel::new(pipeline![Pairs]);
    channel.write_inbound(vec![1, 0, 9]);
    channel.end_input();
    assert_eq!(channel.drain_inbound(), [256_u32, 9]);
}

#[test]
fn self_limited_is_off_unless_given() {
    struct Decoder<const LIMITED: bool>;

    #[handler(self_limited)]
    impl Decoder<true> {
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u8>> {
            Ok(None)
        }
    }

    #[handler]
    impl Decoder<false> {
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u8>> {
            Ok(None)
        }
    }

    const { assert!(Decoder::<true>::SELF_LIMITED && !Decoder::<false>::SELF_LIMITED) };
}
