use netwright_tests::{Example, PATIENCE, read_all, read_exactly};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Instant;

pub fn array(words: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let string = |word: &[u8]| [format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat();
    format!("*{}\r\n", words.len())
        .bytes()
        .chain(words.iter().flat_map(|word| string(word.as_ref())))
        .collect()
}

fn start() -> Example {
    Example::start("kv", &["--workers", "3"])
}

/// Plays lines of `request => reply`, where `|` stands for a line end inside a reply.
#[track_caller]
fn play(mut socket: &TcpStream, script: &str) {
    for (request, reply) in script.trim().lines().map(|line| line.split_once("=> ").unwrap()) {
        socket.write_all(format!("{request}\r\n").as_bytes()).unwrap();
        let reply = reply.replace('|', "\r\n") + "\r\n";
        assert_eq!(String::from_utf8_lossy(&read_exactly(socket, reply.len())), reply, "{request}");
    }
}

/// Sends a request whose reply is one line.
fn ask(mut socket: &TcpStream, request: &[u8]) -> String {
    socket.write_all(request).unwrap();
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

#[track_caller]
fn ask_until(socket: &TcpStream, request: &[u8], reply: &str) {
    let began = Instant::now();
    while ask(socket, request) != reply {
        assert!(began.elapsed() < PATIENCE, "the reply never became {reply}");
    }
}

#[test]
fn strings_and_counters_behave_as_in_redis() {
    let server = start();
    let script = r#"
        PiNg => +PONG
        echo "a b" => $3|a b
        get k => $-1
        SET k v => +OK
        set k w nx => $-1
        set k w XX get => $1|v
        set new w xx => $-1
        set k w nx xx => -ERR syntax error
        mset a 1 b 2 => +OK
        mget a none k => *3|$1|1|$-1|$1|w
        exists a a none => :2
        del a b none => :2
        incr n => :1
        decrby n 5 => :-4
        incr k => -ERR value is not an integer or out of range
        incrby n 01 => -ERR value is not an integer or out of range
        decrby n 9223372036854775807 => -ERR increment or decrement would overflow
        GET => -ERR wrong number of arguments for 'get' command
        mset a 1 b => -ERR wrong number of arguments for 'mset' command
        subscribe => -ERR wrong number of arguments for 'subscribe' command
        config get save => *2|$4|save|$0|
        dbsize => :2
        flushall => +OK
        dbsize => :0"#;
    play(&server.connect(), script);
    assert!(server.stop(libc::SIGINT).0.success());
}

#[test]
fn collections_keep_their_order_and_go_with_their_last_member() {
    let script = "
        rpush l b c => :2
        lpush l a => :3
        lrange l 0 -1 => *3|$1|a|$1|b|$1|c
        lrange l -100 0 => *1|$1|a
        lrange l 2 9223372036854775807 => *1|$1|c
        lrange l 5 -100 => *0
        get l => -WRONGTYPE Operation against a key holding the wrong kind of value
        sadd l x => -WRONGTYPE Operation against a key holding the wrong kind of value
        rpop l => $1|c
        lpop l => $1|a
        lpop l => $1|b
        lpop l => $-1
        sadd s x x => :1
        spop s => $1|x
        zadd z 2 a -1 b -2.5 c => :3
        zadd z -3 a => :0
        zadd z nan a => -ERR value is not a valid float
        zpopmin z => *2|$1|a|$2|-3
        zpopmin z => *2|$1|c|$4|-2.5
        zpopmin z => *2|$1|b|$2|-1
        dbsize => :0
        hset h f 1 f 2 => :1
        hget h f => $1|2
        set h plain => +OK
        hget h f => -WRONGTYPE Operation against a key holding the wrong kind of value";
    play(&start().connect(), script);
}

#[test]
fn deadlines_are_set_kept_and_cleared() {
    let script = "
        ttl k => :-2
        expire k 10 => :0
        set k 1 ex 100000 => +OK
        incr k => :2
        set k 3 keepttl => +OK
        expire k 5000 nx => :0
        expire k 5000 gt => :0
        expire k 5000 lt => :1
        set k 4 => +OK
        ttl k => :-1
        pexpire k 100000 => :1
        persist k => :1
        persist k => :0
        set k 5 ex 0 => -ERR invalid expire time
        expire k 9223372036854775807 => -ERR invalid expire time
        expire k -1 => :1
        get k => $-1
        set k 6 exat 1 => +OK
        get k => $-1";
    let server = start();
    let client = server.connect();
    play(&client, script);
    play(&client, "set k v px 100000 => +OK");
    assert!((70..=100).contains(&ask(&client, b"ttl k\n")[1..].parse().unwrap()));
}

#[test]
fn expired_keys_leave_memory_though_nobody_asks_for_them() {
    let server = start();
    let client = server.connect();
    play(&client, "set kept v px 500 => +OK\nset kept v => +OK");
    (0..200).for_each(|i| play(&client, &format!("set key{i} v px 500 => +OK")));
    ask_until(&client, b"dbsize\n", ":1");
    play(&client, "get kept => $1|v");
}

#[test]
fn no_increment_is_lost_between_workers() {
    let server = start();
    let clients = [(); 6].map(|()| server.connect());
    for mut client in &clients {
        client.write_all(("incr n\r\n".repeat(2000) + "quit\r\nincr n\r\n").as_bytes()).unwrap();
    }
    clients.iter().for_each(|client| assert!(read_all(client).ends_with(b"\r\n+OK\r\n")));
    play(&server.connect(), "get n => $5|12000");
}

#[test]
fn any_bytes_are_stored_and_none_can_break_a_reply() {
    let server = start();
    let mut client = server.connect();
    let value: Vec<u8> = (0..20 << 20).map(|i| (i % 251) as u8).collect();
    assert_eq!(ask(&client, &array(&[b"set", &b"\r\n"[..], &value])), "+OK");
    client.write_all(&array(&["get", "\r\n"])).unwrap();
    let reply = &array(&[value])[4..];
    assert!(read_exactly(&client, reply.len()) == reply);
    assert_eq!(ask(&client, &array(&["x\r\n+OK"])), r"-ERR unknown command 'x\r\n+OK'");
}

#[test]
fn a_broken_request_is_explained_after_the_earlier_replies() {
    let server = start();
    let mut client = server.connect();
    client.write_all(b"ping\r\n\r\n*0\r\n*1\r\n+x\r\nping\r\n").unwrap();
    assert_eq!(read_all(client), b"+PONG\r\n-ERR Protocol error: expected '$'\r\n");
}

#[test]
fn a_post_from_a_browser_runs_nothing() {
    let server = start();
    let mut browser = server.connect();
    browser.write_all(b"POST / HTTP/1.1\r\nHost: x\r\n\r\nset k v\r\n").unwrap();
    assert_eq!(read_all(browser), b"");
    play(&server.connect(), "get k => $-1");
}

#[test]
fn messages_reach_subscribers_on_every_worker() {
    let server = start();
    let (publisher, subscribers) = (server.connect(), [(); 4].map(|()| server.connect()));
    for subscriber in &subscribers {
        play(subscriber, "subscribe a b => *3|$9|subscribe|$1|a|:1|*3|$9|subscribe|$1|b|:2");
    }
    play(&publisher, "publish a hi => :4\npublish other hi => :0");
    let script = "
        => *3|$7|message|$1|a|$2|hi
        get k => -ERR Can't execute 'get' while subscribed
        ping => *2|$4|pong|$0|
        unsubscribe a => *3|$11|unsubscribe|$1|a|:1";
    subscribers.iter().for_each(|subscriber| play(subscriber, script));
    play(
        &subscribers[0],
        "unsubscribe => *3|$11|unsubscribe|$1|b|:0\nunsubscribe => *3|$11|unsubscribe|$-1|:0",
    );
    play(&subscribers[0], "publish a hi => :0\npublish b hi => :3");
    drop(subscribers);
    ask_until(&publisher, b"publish b hi\n", ":0");
}

#[test]
fn a_subscriber_that_does_not_read_is_dropped() {
    let server = start();
    let (publisher, subscriber) = (server.connect(), server.connect());
    play(&subscriber, "subscribe a => *3|$9|subscribe|$1|a|:1");
    let publish = array(&[&b"publish"[..], b"a", &vec![0; 1 << 20]]);
    assert!((0..200).any(|_| ask(&publisher, &publish) == ":0"));
}
