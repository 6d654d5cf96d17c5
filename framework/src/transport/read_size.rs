//! Guesses how large the next read will be.
//!
//! Sizes come from a table of 53: 16 to 496 in steps of 16, then 512 doubling to 2^30.

use crate::channel::ReadSizes;

const STEPPED: u8 = 31;
const LAST: u8 = 52;
const GROW_BY: u8 = 4;
/// A partial message of this size is worth not copying.
const LARGE_MESSAGE: usize = 8 << 10;

fn size_at(index: u8) -> usize {
    if index < STEPPED { 16 * (usize::from(index) + 1) } else { 512 << (index - STEPPED) }
}

/// The first entry that holds `size`.
fn index_of(size: usize) -> u8 {
    match size {
        0..=496 => (size.saturating_sub(1) / 16) as u8,
        _ => (STEPPED + (size.min(1 << 30).next_power_of_two().ilog2() - 9) as u8).min(LAST),
    }
}

/// The log of the first power of two above `size`.
fn room_bits(size: usize) -> u8 {
    size.ilog2() as u8 + 1
}

pub(super) struct ReadSize {
    /// Bytes read in this round.
    total: u32,
    index: u8,
    /// One small round has been seen; the next shrinks the guess.
    shrinking: bool,
    /// The logs of the room that the message being read needs so far, and that the one before it needed.
    /// They are 0 for small messages.
    message_bits: (u8, u8),
}

impl ReadSize {
    pub fn new(sizes: &ReadSizes) -> Self {
        Self {
            total: 0,
            index: index_of(sizes.initial).min(Self::highest(sizes)),
            shrinking: false,
            message_bits: (0, 0),
        }
    }

    fn highest(sizes: &ReadSizes) -> u8 {
        let index = index_of(sizes.maximum);
        index.saturating_sub(u8::from(size_at(index) > sizes.maximum))
    }

    /// A range that holds no table entry still bounds the guess.
    #[inline]
    pub fn guess(&self, sizes: &ReadSizes) -> usize {
        size_at(self.index).max(sizes.minimum).min(sizes.maximum)
    }

    /// A read added `bytes` to the `partial` message.
    #[inline]
    pub fn record(&mut self, partial: usize, bytes: usize) {
        self.message_bits = self.message_bits_at(partial);
        if partial >= LARGE_MESSAGE {
            // The last read is the one that takes a payload of a power of two, with its header, past that power.
            self.message_bits.0 = room_bits(partial + bytes);
        }
        self.total = self.total.saturating_add(u32::try_from(bytes).unwrap_or(u32::MAX));
    }

    /// The room that a message of `partial` bytes so far will probably need: what the one before it took.
    /// That comes from bytes that the peer has really sent, never from a header's word.
    #[inline]
    pub fn expect_message(&self, partial: usize) -> usize {
        let (_, before) = self.message_bits_at(partial);
        if before == 0 { 0 } else { 1 << before }
    }

    /// A partial message that has shrunk is a new one.
    #[inline]
    fn message_bits_at(&self, partial: usize) -> (u8, u8) {
        let bits = if partial >= LARGE_MESSAGE { room_bits(partial) } else { 0 };
        let (so_far, before) = self.message_bits;
        (bits, if bits < so_far || bits == 0 { so_far } else { before })
    }

    /// Grows at once, and shrinks only after two small rounds. A round that read nothing says nothing.
    #[inline]
    pub fn end_round(&mut self, sizes: &ReadSizes) {
        let total = std::mem::take(&mut self.total) as usize;
        if total >= self.guess(sizes) {
            self.index = (self.index + GROW_BY).min(Self::highest(sizes));
            self.shrinking = false;
        } else if total > 0 && total <= size_at(self.index.saturating_sub(2)) {
            if self.shrinking && self.index > index_of(sizes.minimum) {
                self.index -= 1;
            }
            self.shrinking = !self.shrinking;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channel::ChannelConfig;

    fn guesses(sizes: ReadSizes, totals: &[usize]) -> Vec<usize> {
        let mut size = ReadSize::new(&sizes);
        let round = |&total: &usize| {
            size.record(0, total);
            size.end_round(&sizes);
            size.guess(&sizes)
        };
        totals.iter().map(round).collect()
    }

    #[test]
    fn the_table_has_53_entries_and_each_finds_itself() {
        assert_eq!([0, 3, 30, 31, 32, 38, LAST].map(size_at), [16, 64, 496, 512, 1024, 65536, 1 << 30]);
        assert!((0..=LAST).all(|index| index_of(size_at(index)) == index));
        assert_eq!([1, 17, 497, 513, usize::MAX].map(index_of), [0, 1, 31, 32, LAST]);
    }

    #[test]
    fn the_guess_grows_at_once_and_shrinks_on_the_second_small_round() {
        let sizes = ChannelConfig::default().read_sizes;
        assert_eq!(guesses(sizes, &[1024, 16384, 262_144]), [16384, 262_144, 262_144]);
        assert_eq!(guesses(ReadSizes { maximum: 65536, ..sizes }, &[1024, 16384]), [16384, 65536]);
        assert_eq!(guesses(sizes, &[496, 496]), [1024, 512]);
        assert_eq!(guesses(sizes, &[497, 497]), [1024, 1024]);
        assert_eq!(guesses(sizes, &[100, 800, 100]), [1024, 1024, 512]);
        assert_eq!(guesses(sizes, &[1; 200]).last(), Some(&64));
    }

    #[test]
    fn a_message_is_expected_to_be_as_large_as_the_one_before() {
        let mut size = ReadSize::new(&ChannelConfig::default().read_sizes);
        let partials = [0, 100, 65536, 200_000, 0, 65536, 0, 0];
        let expected = [0, 0, 0, 0, 262_144, 262_144, 131_072, 0];
        let read = |partial| {
            let expected = size.expect_message(partial);
            size.record(partial, 1);
            expected
        };
        assert_eq!(partials.map(read), expected);
    }

    #[test]
    fn a_read_that_brings_nothing_leaves_the_expectation() {
        let mut size = ReadSize::new(&ChannelConfig::default().read_sizes);
        size.record(200_000, 1);
        assert_eq!([0, 0, 0].map(|partial| size.expect_message(partial)), [262_144; 3]);
    }

    #[test]
    fn the_last_read_of_a_message_counts_toward_its_size() {
        let mut size = ReadSize::new(&ChannelConfig::default().read_sizes);
        size.record(1_000_000, 48_580);
        assert_eq!(size.expect_message(0), 2 << 20);
    }

    #[test]
    fn the_guess_stays_in_a_range_between_table_entries() {
        let sizes = ReadSizes { minimum: 600, initial: 700, maximum: 800 };
        assert!(guesses(sizes, &[1, 1, 1, 1, 9000, 9000]).iter().all(|guess| (600..=800).contains(guess)));
        let sizes = ReadSizes { minimum: 70, initial: 1000, maximum: 3000 };
        assert_eq!(guesses(sizes, &[9000]), [2048]);
        assert_eq!(guesses(sizes, &[1; 200]).last(), Some(&80));
    }
}
