//! What the targets share: the layout of a case, and the checks that every parser has to pass.

use netwright::buffer::pool_stats;
use netwright::prelude::*;
use std::fmt::Debug;

/// The bytes of a case that choose the stage and its settings.
pub type Settings = [u8; 12];

/// Runs a case whole and cut, and checks that the outcomes are equal and that no buffer outlives a run.
///
/// A case is four read sizes, the [`Settings`], and then what the peer sends. An outcome owns its bytes.
pub fn check<T: Debug + PartialEq>(case: &[u8], run: impl Fn(Settings, &[&[u8]]) -> T) {
    let Some((sizes, rest)) = case.split_first_chunk::<4>() else { return };
    let Some((&settings, input)) = rest.split_first_chunk().filter(|(_, input)| !input.is_empty()) else {
        return;
    };
    let outcome = |reads: &[&[u8]]| {
        let before = pool_stats().live_buffers;
        let outcome = run(settings, reads);
        assert_eq!(pool_stats().live_buffers, before, "a pooled buffer outlives its channel");
        outcome
    };
    let mut left = input;
    let reads: Vec<_> = (sizes.iter().cycle())
        .map_while(|&size| left.split_off(..(usize::from(size) + 1).min(left.len().max(1))))
        .collect();
    assert_eq!(outcome(&[input]), outcome(&reads), "whole (left) and cut (right) differ");
}

/// Sends `reads` and then EOF. Returns the messages and errors that reached the tail.
pub fn feed<M: 'static>(
    channel: &EmbeddedChannel<impl Sized + 'static, impl Sized + 'static>,
    reads: &[&[u8]],
) -> (Vec<M>, Vec<Error>) {
    reads.iter().for_each(|read| channel.write_inbound(ByteBuf::copy_from_slice(read)));
    channel.end_input();
    let errors: Vec<_> = std::iter::from_fn(|| channel.take_error()).collect();
    for error in &errors {
        // `Panicked` above all, but no input excuses any other fault of the machinery either.
        assert!(!error.is::<PipelineError>(), "{error}");
    }
    (std::iter::from_fn(|| channel.read_inbound_as()).collect(), errors)
}

/// The outcome of a pipeline that fires messages.
pub fn messages<M: Debug + 'static, A: 'static>(channel: &EmbeddedChannel<M, A>, reads: &[&[u8]]) -> String {
    let (messages, errors) = feed::<M>(channel, reads);
    format!("{messages:?} {:?}", texts(&errors))
}

/// The outcome of a pipeline that fires a stream, whose pieces depend on the reads.
pub fn stream<M: AsRef<[u8]> + 'static, A: 'static>(
    channel: &EmbeddedChannel<M, A>,
    reads: &[&[u8]],
) -> (Vec<u8>, Vec<String>) {
    let (pieces, errors) = feed::<M>(channel, reads);
    (pieces.iter().map(M::as_ref).collect::<Vec<_>>().concat(), texts(&errors))
}

fn texts(errors: &[Error]) -> Vec<String> {
    errors.iter().map(Error::to_string).collect()
}

/// The bits of a setting, lowest first.
pub fn flags(byte: u8) -> [bool; 8] {
    std::array::from_fn(|bit| byte >> bit & 1 == 1)
}

/// A limit from 1 to 65,026. Small ones are common, so that short inputs cross them.
pub fn limit(byte: u8) -> usize {
    usize::from(byte).pow(2) + 1
}
