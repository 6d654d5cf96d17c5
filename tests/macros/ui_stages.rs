//! Sound handlers for the compile-error cases to misuse.

#![allow(dead_code)]

use netwright::prelude::*;

/// Turns bytes into lines and back.
pub struct Lines;

impl Lines {
    pub fn new(_limit: usize) -> Self {
        Self
    }
}

#[handler]
impl Lines {
    fn decode(&mut self, _: &mut Context<Self>, _: &mut ByteBuf) -> Result<Option<String>> {
        Ok(None)
    }

    fn encode(&mut self, _: &mut Context<Self>, _: String, _: &mut OutBuf) {}
}

/// Reads and writes lines.
pub struct Shout;

#[handler(writes = String)]
impl Shout {
    fn channel_read(&mut self, _: &mut Context<Self>, _: String) {}
}

/// Reads numbers.
pub struct Sum;

#[handler]
impl Sum {
    fn channel_read(&mut self, _: &mut Context<Self>, _: u32) {}
}

/// Writes numbers.
pub struct Tick;

#[handler(writes = u32)]
impl Tick {}

/// Carries any type both ways.
pub struct Log;

#[handler]
impl Log {
    fn channel_active(&mut self, _: &mut Context<Self>) {}
}
