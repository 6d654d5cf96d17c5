//! A pipeline of 40 stages, 16 of them optional, compiles with the default recursion limit.

use netwright::prelude::*;

/// Turns the length of each read into a number, and a number into its digits.
struct Lengths;

#[handler(fires = usize, writes = ByteBuf)]
impl Lengths {
    fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
        ctx.fire_channel_read(bytes.len());
    }

    fn write(&mut self, ctx: &mut Context<Self>, number: usize) {
        ctx.write(number.to_string());
    }
}

/// Adds `N` in both directions. Each `N` is a type of its own, as real handlers are.
struct Add<const N: usize>;

#[handler]
impl<const N: usize> Add<N> {
    fn channel_read(&mut self, ctx: &mut Context<Self>, number: usize) {
        ctx.fire_channel_read(number + N);
    }

    fn write(&mut self, ctx: &mut Context<Self>, number: usize) {
        ctx.write(number + N);
    }
}

fn forty(on: bool) -> impl Pipeline<usize, Fires = usize> {
    pipeline![
        Lengths,
        if on {
            Add::<1>
        },
        Add::<2>,
        if on {
            Add::<3>
        },
        Add::<4>,
        Add::<5>,
        if on {
            Add::<6>
        },
        Add::<7>,
        if on {
            Add::<8>
        },
        Add::<9>,
        Add::<10>,
        if on {
            Add::<11>
        },
        Add::<12>,
        if on {
            Add::<13>
        },
        Add::<14>,
        Add::<15>,
        if on {
            Add::<16>
        },
        Add::<17>,
        if on {
            Add::<18>
        },
        Add::<19>,
        Add::<20>,
        if on {
            Add::<21>
        },
        Add::<22>,
        if on {
            Add::<23>
        },
        Add::<24>,
        Add::<25>,
        if on {
            Add::<26>
        },
        Add::<27>,
        if on {
            Add::<28>
        },
        Add::<29>,
        Add::<30>,
        if on {
            Add::<31>
        },
        Add::<32>,
        if on {
            Add::<33>
        },
        Add::<34>,
        Add::<35>,
        if on {
            Add::<36>
        },
        Add::<37>,
        if on {
            Add::<38>
        },
        Add::<39>,
    ]
}

#[test]
fn forty_stages_pass_messages_both_ways() {
    for on in [true, false] {
        let sum: usize = (1..40).filter(|n| on || !matches!(n % 5, 1 | 3)).sum();
        let channel = EmbeddedChannel::new(forty(on));
        assert_eq!(channel.describe().names().len(), if on { 40 } else { 24 });
        channel.write_inbound("abc");
        assert_eq!(channel.read_inbound(), Some(3 + sum));
        channel.write_outbound(0_usize);
        assert_eq!(channel.outbound_bytes(), sum.to_string().as_bytes());
    }
}
