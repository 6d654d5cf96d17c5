use netwright::buffer::{BufferError, ByteBuf, Text};

#[test]
fn invalid_text_names_the_position_and_loses_nothing() {
    let mut buffer = ByteBuf::copy_from_slice(b"one\ntw\xff\nthree");
    assert_eq!(buffer.split_text(4).unwrap(), "one\n");
    assert_eq!(buffer.split_text(4), Err(BufferError::InvalidUtf8 { valid_up_to: 2 }));
    assert_eq!(buffer.split_to(4), b"tw\xff\n");
    assert_eq!(buffer.split_text(5).unwrap(), "three");
}

#[test]
fn validated_text_cannot_be_cut_inside_a_character() {
    let mut buffer = ByteBuf::copy_from_slice("a€b".as_bytes());
    buffer.split_text(1).unwrap();
    assert!(buffer.split_text(2).is_err());
    assert!(Text::try_from(buffer.slice(..2)).is_err());
    assert!(Text::try_from(buffer.slice(1..)).is_err());
    assert_eq!(buffer.split_text(3).unwrap(), "€");
}

#[test]
fn changed_or_reused_memory_is_validated_again() {
    let mut buffer = ByteBuf::copy_from_slice(b"abc");
    buffer.split_text(1).unwrap();
    buffer.make_mut()[1] = 0xff;
    assert!(buffer.split_text(2).is_err());

    let mut buffer = ByteBuf::copy_from_slice(b"abc");
    buffer.split_text(1).unwrap();
    buffer.truncate(1);
    buffer.extend_from_slice(b"\xff");
    assert!(buffer.split_text(2).is_err());

    ByteBuf::copy_from_slice(b"abc").split_text(1).unwrap();
    assert!(ByteBuf::copy_from_slice(b"ab\xff").split_text(3).is_err());
}

#[test]
fn a_character_may_arrive_in_two_reads() {
    let mut buffer = ByteBuf::copy_from_slice(b"a\xe2\x82");
    buffer.split_text(1).unwrap();
    buffer.extend_from_slice(b"\xac");
    assert_eq!(buffer.split_text(3).unwrap(), "€");
}

#[test]
#[should_panic(expected = "char boundary")]
fn slicing_inside_a_character_panics() {
    let _ = Text::from("€").slice(1..);
}

#[test]
fn it_formats_and_converts_as_a_string_does() {
    let word = "é".repeat(500);
    let text = Text::format(format_args!(" {word}-{:>4}{word}", word.len()));
    let expected = format!(" {word}-1000{word}");
    assert_eq!(text.slice_ref(text.trim()), expected.trim());
    assert_eq!(format!("{text}{text:?}"), format!("{expected}{expected:?}"));
    assert_eq!(String::from(text), expected);
}
