//! A server of 40 stages, 16 of them optional.

use bench_ours::{Count, Echo};
use netwright::codec::LengthFieldCodec;
use netwright::prelude::*;

fn count<const N: usize>() -> Count<ByteBuf, N> {
    Count::default()
}

fn on(stage: usize) -> bool {
    bench_common::flag("--optional-from").is_some_and(|first: usize| stage >= first)
}

fn main() -> Result<()> {
    bench_ours::serve(|| {
        pipeline![
            LengthFieldCodec::u32(),
            if on(0) {
                count::<0>()
            },
            count::<1>(),
            if on(2) {
                count::<2>()
            },
            count::<3>(),
            if on(4) {
                count::<4>()
            },
            count::<5>(),
            if on(6) {
                count::<6>()
            },
            count::<7>(),
            if on(8) {
                count::<8>()
            },
            count::<9>(),
            if on(10) {
                count::<10>()
            },
            count::<11>(),
            if on(12) {
                count::<12>()
            },
            count::<13>(),
            if on(14) {
                count::<14>()
            },
            count::<15>(),
            if on(16) {
                count::<16>()
            },
            count::<17>(),
            if on(18) {
                count::<18>()
            },
            count::<19>(),
            if on(20) {
                count::<20>()
            },
            count::<21>(),
            if on(22) {
                count::<22>()
            },
            count::<23>(),
            if on(24) {
                count::<24>()
            },
            count::<25>(),
            if on(26) {
                count::<26>()
            },
            count::<27>(),
            if on(28) {
                count::<28>()
            },
            count::<29>(),
            if on(30) {
                count::<30>()
            },
            count::<31>(),
            count::<32>(),
            count::<33>(),
            count::<34>(),
            count::<35>(),
            count::<36>(),
            count::<37>(),
            Echo,
        ]
    })
}
