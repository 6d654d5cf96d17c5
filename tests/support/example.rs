//! The examples, run as processes.

use std::io::{BufRead, BufReader, Read, Seek};
use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};

/// A command for one of the examples, which is built first if it is out of date.
pub fn example_command(name: &str) -> Command {
    let profile_dir = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let mut build = Command::new(env!("CARGO"));
    build.current_dir(env!("CARGO_MANIFEST_DIR")).args(["build", "--quiet", "--example", name]);
    build.args(profile_dir.ends_with("release").then_some("--release"));
    // Build scripts watch these, so inheriting the running test's would rebuild them each time.
    for (key, _) in std::env::vars()
        .filter(|(key, _)| key.starts_with("CARGO_PKG_") || key.starts_with("CARGO_MANIFEST_"))
    {
        build.env_remove(key);
    }
    assert!(build.status().unwrap().success(), "cannot build example {name}");
    Command::new(profile_dir.join("examples").join(name))
}

/// An example server on a free loopback port. It is killed when dropped.
pub struct Example {
    process: Child,
    log: std::fs::File,
    /// Where it listens.
    pub addr: SocketAddr,
}

impl Example {
    /// Starts it, and waits for its first line.
    pub fn start(name: &str, args: &[&str]) -> Self {
        let log = tempfile::tempfile().unwrap();
        let mut command = example_command(name);
        command
            .args(args)
            .args(["--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .stderr(log.try_clone().unwrap());
        let process = command.spawn().unwrap();
        let mut example = Self { process, log, addr: ([127, 0, 0, 1], 0).into() };
        let mut line = String::new();
        BufReader::new(example.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        example.addr = line
            .trim_end()
            .strip_prefix("listening on ")
            .unwrap_or_else(|| panic!("{name} printed {line:?}"))
            .parse()
            .unwrap();
        example
    }

    /// A plain client of it.
    pub fn connect(&self) -> TcpStream {
        crate::connect(self.addr)
    }

    /// Sends it a signal, and gives its exit status and its log.
    pub fn stop(mut self, signal: i32) -> (ExitStatus, String) {
        // SAFETY: the process is our child and has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.process.id() as i32, signal) }, 0);
        let status = self.process.wait().unwrap();
        let mut log = String::new();
        self.log.rewind().and_then(|()| self.log.read_to_string(&mut log)).unwrap();
        (status, log)
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
