//! The `frames` and `lines` examples.

use netwright_tests::{Example, example_command, read_all, read_exactly};
use std::io::Write;
use std::net::{Shutdown, TcpListener};

fn frame(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes(), payload].concat()
}

/// Sends `input` on a new connection, half-closes, and gives all that comes back.
fn exchange(server: &Example, input: &[u8]) -> Vec<u8> {
    let client = server.connect();
    std::thread::scope(|scope| {
        let replies = scope.spawn(|| read_all(&client));
        (&client).write_all(input).unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        replies.join().unwrap()
    })
}

#[test]
fn frames_returns_frames_of_up_to_a_mebibyte() {
    let input = [frame(b""), frame(&vec![7; (1 << 20) - 4]), frame(b"end")].concat();
    assert!(exchange(&Example::start("frames", &["--workers", "1"]), &input) == input);
}

#[test]
fn an_oversized_frame_is_logged_and_costs_only_its_own_connection() {
    let server = Example::start("frames", &["--workers", "1"]);
    let mut bystander = server.connect();
    bystander.write_all(&frame(b"whole")[..6]).unwrap();

    let input = [frame(b"earlier"), frame(&vec![0; (1 << 20) - 3]), frame(b"later")].concat();
    assert_eq!(exchange(&server, &input), frame(b"earlier"));

    bystander.write_all(b"ole").unwrap();
    assert_eq!(read_exactly(bystander, 9), frame(b"whole"));
    let (status, log) = server.stop(libc::SIGTERM);
    assert!(status.success() && log.contains("1048577 bytes is over the limit of 1048576"), "{log}");
}

#[test]
fn lines_answers_lf_crlf_and_an_unterminated_last_line_with_lf() {
    let (server, longest) = (Example::start("lines", &["--workers", "1"]), "é".repeat(4096));
    let replies = exchange(&server, format!("a\n\r\n{longest}\r\nlast").as_bytes());
    assert_eq!(replies, format!("a\n\n{longest}\nlast\n").as_bytes());
}

#[test]
fn a_bad_line_is_logged_with_its_cause_after_earlier_lines_are_answered() {
    let server = Example::start("lines", &["--workers", "1"]);
    assert_eq!(exchange(&server, format!("ok\n{}\nlater\n", "x".repeat(8193)).as_bytes()), b"ok\n");
    assert_eq!(exchange(&server, b"ok\nab\xFF\nlater\n"), b"ok\n");
    let (_, log) = server.stop(libc::SIGINT);
    assert!(
        log.contains("8193 bytes is over the limit of 8192") && log.contains("invalid UTF-8 at byte 2"),
        "{log}"
    );
}

#[test]
fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let addr = taken.local_addr().unwrap().to_string();
    for name in ["echo", "frames", "lines"] {
        let output = example_command(name).args(["--listen", &addr]).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), &*output.stdout), (Some(1), &b""[..]));
        assert!(message.contains(&addr) && message.contains("in use"), "{message}");
    }
}
