//! The pipeline of `strict/`, whose crate knows Netwright by another name.

use netwright::prelude::*;

#[test]
fn the_macros_work_with_the_dependency_renamed() {
    for choice in [None, Some(0), Some(1)] {
        let channel = EmbeddedChannel::new(netwright_strict_user::doubler(choice));
        channel.write_inbound(vec![1, 21]);
        assert_eq!(channel.outbound_bytes(), [2, 42]);
    }
}
