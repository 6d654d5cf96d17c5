//! The four message types that a handler's signatures and options give.

use netwright::prelude::*;
use std::marker::PhantomData;

/// What the last stage reads, fires, accepts and writes.
fn last(stage: impl Stage) -> String {
    let description = stage.describe();
    let last = description.stages().last().unwrap();
    format!("{} > {}, {} > {}", last.reads, last.fires, last.accepts, last.writes)
}

/// Fires `u8` and accepts `i8`, so a direction that the next stage leaves open shows as those.
struct Head;

#[handler(fires = u8, writes = i8)]
impl Head {}

#[test]
fn fires_defaults_to_reads_and_writes_to_accepts() {
    struct Both;

    #[handler]
    impl Both {
        fn channel_read(&mut self, _: &mut Context<Self>, _: u16) {}
        fn write(&mut self, _: &mut Context<Self>, _: &'static str) {}
    }

    assert_eq!(last(pipeline![Both]), "u16 > u16, &str > &str");
}

#[test]
fn options_set_what_is_fired_and_written() {
    struct Both;

    #[handler(fires = Vec<(u8, u8)>, writes = char)]
    impl Both {
        fn channel_read(&mut self, _: &mut Context<Self>, _: u16) {}
        fn write(&mut self, _: &mut Context<Self>, _: u32) {}
    }

    assert_eq!(last(pipeline![Both]), "u16 > Vec<(u8, u8)>, u32 > char");
    assert_eq!(last(pipeline![Head]), "u8 > u8, i8 > i8");
}

#[test]
fn a_codec_has_bytes_on_the_sockets_side() {
    struct Codec;

    #[handler]
    impl Codec {
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> std::io::Result<Option<u16>> {
            Ok(None)
        }

        fn encode(&mut self, _: &mut Context<Self>, _: u32, _: &mut OutBuf) {}
    }

    assert_eq!(last(pipeline![Codec]), "ByteBuf > u16, u32 > ByteBuf");
}

#[test]
fn fires_names_what_an_aliased_decoder_gives() {
    type Step = Result<Option<u16>>;
    struct Decoder;

    #[handler(fires = u64, writes = ByteBuf)]
    impl Decoder {
        fn decode<'a>(&'a mut self, _: &'a mut Context<Self>, _: &'a mut ByteBuf) -> Step {
            Ok(None)
        }
    }

    assert_eq!(last(pipeline![Decoder]), "ByteBuf > u64, ByteBuf > ByteBuf");
}

#[test]
fn a_direction_that_is_not_mentioned_carries_any_type() {
    struct Inbound;

    #[handler]
    impl Inbound {
        fn channel_read(&mut self, _: &mut Context<Self>, _: u8) {}
        #[cfg(false)]
        fn write(&mut self, _: &mut Context<Self>, _: u32) {}
    }

    assert_eq!(last(pipeline![Head, Inbound]), "u8 > u8, i8 > i8");
}

#[test]
fn a_skipped_callback_still_gives_its_type() {
    struct Skipping;

    #[handler]
    impl Skipping {
        #[skip]
        fn channel_read(&mut self, _: &mut Context<Self>, _: u16) {}
        #[skip]
        fn encode(&mut self, _: &mut Context<Self>, _: u32, _: &mut OutBuf) {}
    }

    assert_eq!(last(pipeline![Skipping]), "u16 > u16, ByteBuf > ByteBuf");
}

#[test]
fn cfg_chooses_between_two_forms_of_a_callback() {
    struct Either;

    #[handler(writes = ())]
    impl Either {
        #[cfg(not(test))]
        fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<u8>> {
            Ok(None)
        }

        #[cfg(test)]
        fn channel_read(&mut self, _: &mut Context<Self>, _: u16) {}
    }

    assert_eq!(last(pipeline![Either]), "u16 > u16, () > ()");
}

#[test]
fn a_generic_handler_takes_its_types_from_either_neighbour() {
    struct Watch<I, O>(PhantomData<(I, O)>);

    #[handler]
    impl<I, O> Watch<I, O> {
        fn channel_read(&mut self, _: &mut Context<Self>, _: I) {}
        fn write(&mut self, _: &mut Context<Self>, _: O) {}
    }

    assert_eq!(last(pipeline![Head, Watch(PhantomData)]), "u8 > u8, i8 > i8");
    assert_eq!(pipeline![Watch(PhantomData), Head].describe().stages()[0].handler, "Watch<u8, i8>");
}

#[test]
fn a_generic_handler_may_have_bounds_lifetimes_and_constants() {
    struct Batch<'a, I, const N: usize>(&'a str, I);

    #[handler(fires = [I::Item; N])]
    impl<I: Iterator, const N: usize> Batch<'_, I, N>
    where
        I::Item: Copy,
    {
        fn channel_read(&mut self, _: &mut Context<Self>, _: I::Item) {
            assert!(!self.0.is_empty());
        }
    }

    assert_eq!(last(pipeline![Head, Batch::<_, 3>("label", 0..1)]), "u8 > [u8; 3], i8 > i8");
}
