//! The box that holds a request's contents.
//!
//! A request is moved several times between a codec and its handler. Moving one pointer instead of the
//! contents avoids those copies and their stalls, and reusing the boxes saves the allocation.

use super::{Content, Headers};
use crate::buffer::Text;
use http::{Method, Version};
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// How many unused boxes a thread keeps.
const MOST_SPARE: usize = 1024;

thread_local! {
    #[expect(clippy::vec_box, reason = "the boxes are what is being kept")]
    static SPARE: RefCell<Vec<Box<RequestData>>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug, Clone, Default)]
pub struct RequestData {
    pub method: Method,
    pub target: Text,
    pub version: Version,
    pub content: Content,
}

/// It is `None` only while it is being dropped.
#[derive(Debug, Clone)]
pub struct Recycled(Option<Box<RequestData>>);

impl Recycled {
    #[inline(always)]
    pub fn new(method: Method, target: Text, version: Version, headers: Headers) -> Self {
        let mut data = SPARE.try_with(|spare| spare.borrow_mut().pop()).ok().flatten().unwrap_or_else(fresh);
        (data.method, data.target, data.version, data.content.headers) = (method, target, version, headers);
        Self(Some(data))
    }
}

#[cold]
fn fresh() -> Box<RequestData> {
    Box::default()
}

#[inline(never)]
fn recycle(mut data: Box<RequestData>) {
    // A spare box must not keep a read buffer or a file alive.
    data.target = Text::default();
    data.content.headers = Headers::new();
    data.content.body.clear();
    data.content.extras = None;
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        if spare.len() < MOST_SPARE {
            spare.push(data);
        }
    });
}

impl Drop for Recycled {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(data) = self.0.take() {
            recycle(data);
        }
    }
}

impl Deref for Recycled {
    type Target = RequestData;

    #[inline(always)]
    fn deref(&self) -> &RequestData {
        self.0.as_deref().expect("a live request has its box")
    }
}

impl DerefMut for Recycled {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut RequestData {
        self.0.as_deref_mut().expect("a live request has its box")
    }
}
