//! On a socket an encoder writes straight into the channel's queue, and a decoder reads straight onto
//! its partial message. A stage that is put in between has to end both short cuts.

use crate::support::*;
use netwright::pipeline::Chain;
use netwright::prelude::*;
use netwright_tests::{read_exactly, serve};
use std::io::Write;

/// Echoes, and answers `on` and `off` once before the change and once after it.
fn toggling(on_line: fn(&mut Context<On>, bool) -> Result<()>) -> On {
    on(move |ctx, line| {
        if let "on" | "off" = &*line {
            ctx.write("before");
            on_line(ctx, line == "on")?;
        }
        ctx.write_and_flush(line);
        Ok(())
    })
}

fn assert_toggles<P: Pipeline<String>>(make: fn() -> P) {
    let server = serve(move || make().boxed());
    let mut client = server.connect();
    let script = [
        ("a\non\n", "a\nbefore\nON\n"),
        ("B\nPAR", "B\n"),
        ("T\nOFF\nc", "PART\nBEFORE\noff\n"),
        ("d\n", "Cd\n"),
    ];
    for (sent, expected) in script {
        client.write_all(sent.as_bytes()).unwrap();
        assert_eq!(read_exactly(&client, expected.len()), expected.as_bytes());
    }
}

#[test]
fn a_slot_before_a_codec_sees_every_byte_while_it_is_filled() {
    assert_toggles(|| {
        let last = toggling(|ctx, on| {
            if on {
                ctx.fill(SwapCase)
            } else {
                ctx.clear::<SwapCase>().then_some(()).ok_or(Error::other("empty"))
            }
        });
        pipeline![Slot::<SwapCase>::empty(), Lines, last]
    });
}

#[test]
fn a_chain_before_a_codec_does_too() {
    assert_toggles(|| {
        let last = toggling(|ctx, on| {
            let chain = ctx.get::<Chain>().unwrap();
            if on { chain.add_last("cipher", SwapCase).map(drop) } else { chain.remove("cipher") }
        });
        pipeline![Chain::new(), Lines, last]
    });
}
