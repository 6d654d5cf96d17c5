//! Connects, sends its standard input, and prints the replies until the server closes.

use clap::Parser;
use netwright::prelude::*;
use std::io::{self, BufRead, BufReader, Write};
use std::sync::mpsc;

#[derive(Parser)]
struct Args {
    /// The server's address.
    #[arg(value_name = "ADDR", default_value = "127.0.0.1:9000")]
    addr: String,
    /// The same, as an option.
    #[arg(long, value_name = "ADDR", conflicts_with = "addr")]
    connect: Option<String>,
}

/// Prints what the server sends, and reports how the connection ended. Only the first report counts.
struct Print(mpsc::Sender<Result<()>>);

#[handler]
impl Print {
    fn channel_read(&mut self, _: &mut Context<Self>, reply: ByteBuf) -> io::Result<()> {
        // This blocks the loop if the output is slow, which suits a loop with one connection.
        let mut stdout = io::stdout().lock();
        stdout.write_all(&reply)?;
        stdout.flush()
    }

    fn exception_caught(&mut self, _: &mut Context<Self>, error: Error) {
        // The server may close before all the input is sent.
        if !matches!(error.downcast_ref(), Some(ChannelError::Closed)) {
            let _ = self.0.send(Err(error));
        }
    }

    fn channel_inactive(&mut self, _: &mut Context<Self>) {
        let _ = self.0.send(Ok(()));
    }
}

/// Sends standard input no faster than the server takes it, then ends the output.
fn send_stdin(channel: &Channel) -> io::Result<()> {
    let mut stdin = BufReader::with_capacity(64 << 10, io::stdin());
    while channel.writable().wait().is_ok() && !stdin.fill_buf()?.is_empty() {
        channel.write_and_flush(stdin.buffer().to_vec());
        stdin.consume(stdin.buffer().len());
    }
    channel.shutdown_output();
    Ok(())
}

fn main() -> Result<()> {
    let args = Args::parse();
    let (report, outcome) = mpsc::channel();
    let report_input = report.clone();
    let bootstrap = Bootstrap::new().pipeline(move || pipeline![Print(report.clone())]);
    let channel = bootstrap.connect(args.connect.unwrap_or(args.addr)).wait()?;
    std::thread::spawn(move || {
        if let Err(cause) = send_stdin(&channel) {
            let _ = report_input.send(Err(Error::other(format!("cannot read standard input: {cause}"))));
        }
    });
    outcome.recv()?
}
