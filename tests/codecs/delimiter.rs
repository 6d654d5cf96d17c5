use crate::support::*;
use netwright::codec::{DelimiterCodec, FrameError};

fn codec(max: usize, delimiters: &[&str]) -> DelimiterCodec {
    DelimiterCodec::new(max, delimiters).unwrap()
}

#[test]
fn the_earliest_match_wins_and_the_first_listed_on_a_tie() {
    assert_eq!(decode(codec(9, &["b", "abc"]), "1abc2abd"), ["1", "2a"].map(frame));
    assert_eq!(decode(codec(9, &["--", "-"]), "1--2-"), ["1", "2"].map(frame));
    assert_eq!(decode(codec(9, &["-", "--"]), "1--2-"), ["1", "", "2"].map(frame));
}

#[test]
fn a_split_delimiter_is_not_counted_or_missed_while_dropping_a_long_frame() {
    let expected = [frame("abc"), Err(FrameError::NoTerminator { limit: 3 }), frame("ok")];
    assert_eq!(decode(codec(3, &["END"]), "abcENDtoo longENDokEND"), expected);
    assert_eq!(decode(codec(3, &["END"]).fail_fast(false), "too longEND"), [too_long(8, 3)]);
}

#[test]
fn lines_of_bytes_need_not_be_text() {
    assert_eq!(
        decode(DelimiterCodec::lines(9).unwrap(), b"\xFF\r\n\r\xFE\n"),
        [frame(b"\xFF"), frame(b"\r\xFE")]
    );
}

#[test]
fn an_unfinished_frame_is_dropped_unless_it_is_asked_for() {
    assert_eq!(decode(codec(9, &["::"]), "a::b:"), [frame("a")]);
    assert_eq!(decode(codec(9, &["::"]).unterminated_last(true), "a::b:"), ["a", "b:"].map(frame));
}

#[test]
fn a_frame_that_would_be_read_back_as_another_cannot_be_written() {
    assert_eq!(encode(codec(9, &["::", ";"]), "a:b"), frame("a:b::"));
    assert_eq!(encode(codec(9, &["::", ";"]), "a;b"), Err(FrameError::ContainsTerminator { at: 1 }));
    assert_eq!(encode(codec(9, &["::"]), "ab:"), Err(FrameError::ContainsTerminator { at: 2 }));
    assert_eq!(encode(codec(9, &["\r\n"]), "a\r"), frame("a\r\r\n"));
    assert_eq!(encode(codec(9, &["::", ";"]).strip(false), "a;"), frame("a;"));
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (max, delimiters) in [(0, &[";"][..]), (9, &[]), (9, &[";", ""])] {
        assert!(matches!(DelimiterCodec::new(max, delimiters), Err(FrameError::InvalidSetting(_))));
    }
}
