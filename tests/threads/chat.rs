//! The `chat` example.

use netwright_tests::{Example, PATIENCE, read_all, read_exactly};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

fn start() -> Example {
    Example::start("chat", &["--workers", "3"])
}

/// The room sends no greeting, so the first member speaks until each of the others has heard it.
fn join<const N: usize>(chat: &Example) -> [TcpStream; N] {
    let members = [(); N].map(|()| chat.connect());
    let (mut first, deadline) = (&members[0], Instant::now() + PATIENCE);
    for member in &members[1..] {
        member.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
        while first.write_all(b"?\n").and_then(|()| member.peek(&mut [0])).is_err() {
            assert!(Instant::now() < deadline, "a member never joined");
        }
        member.set_read_timeout(Some(PATIENCE)).unwrap();
    }
    first.write_all(b"!\n").unwrap();
    members[1..].iter().for_each(|member| while read_exactly(member, 2) != b"!\n" {});
    members
}

fn flood(lines: usize) -> Vec<u8> {
    (0..lines).flat_map(|n| format!("{n:01023}\n").into_bytes()).collect()
}

#[test]
fn each_line_goes_unchanged_to_every_other_member() {
    let chat = start();
    let members = join::<5>(&chat);
    for (speaker, line) in ["one\n", "twö \r\n", "\n", "a\nb\n", "last\n"].into_iter().enumerate() {
        (&members[speaker]).write_all(line.as_bytes()).unwrap();
        for (_, listener) in members.iter().enumerate().filter(|(at, _)| *at != speaker) {
            assert_eq!(read_exactly(listener, line.len()), line.as_bytes());
        }
    }
    drop(members);
    assert!(chat.stop(libc::SIGTERM).0.success());
}

#[test]
fn half_lines_of_two_speakers_do_not_mix() {
    let chat = start();
    let [mut ann, mut bob, listener] = join(&chat);
    ann.write_all(b"first\nsec").unwrap();
    assert_eq!(read_exactly(&listener, 6), b"first\n");
    bob.write_all(b"hello\n").unwrap();
    assert_eq!(read_exactly(&listener, 6), b"hello\n");
    ann.write_all(b"ond\n").unwrap();
    assert_eq!(read_exactly(&listener, 7), b"second\n");
}

#[test]
fn an_endless_line_disconnects_only_its_speaker() {
    let chat = start();
    let [mut rambler, mut speaker, listener] = join(&chat);
    rambler.write_all(&[b'x'; 200_000]).unwrap();
    assert_eq!(read_all(&rambler), b"");
    speaker.write_all(b"hello\n").unwrap();
    assert_eq!(read_exactly(&listener, 6), b"hello\n");
}

#[test]
fn a_flood_drops_the_member_who_stopped_reading_and_no_other() {
    let chat = start();
    let [mut speaker, fast, mut slow, mut stalled] = join(&chat);
    let text = flood(24 << 10);
    std::thread::scope(|scope| {
        scope.spawn(|| speaker.write_all(&text).unwrap());
        scope.spawn(|| assert!(read_exactly(&fast, text.len()) == text));
        // Small reads make this one far slower than the speaker.
        let mut piece = [0; 32];
        for expected in text.chunks(piece.len()) {
            slow.read_exact(&mut piece).unwrap();
            assert_eq!(piece, expected);
        }
    });
    let mut got = Vec::new();
    let end = stalled.read_to_end(&mut got).map_err(|error| error.kind());
    assert!(matches!(end, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{end:?}");
    assert!(text.starts_with(&got) && got.len() < text.len());

    drop((speaker, fast, slow));
    let (_, log) = chat.stop(libc::SIGTERM);
    let dropped: Vec<usize> =
        log.lines().filter_map(|line| line.split_once("behind=")?.1.parse().ok()).collect();
    assert!(matches!(dropped[..], [behind] if (512 << 10..2 << 20).contains(&behind)), "{log}");
}
