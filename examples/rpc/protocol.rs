//! The messages. Each travels as JSON, after a 4-byte length.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The response carries it back, so responses may come in any order.
    pub id: u64,
    pub method: Method,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Ping,
    Add(i64, i64),
    Divide(i64, i64),
    /// Answers with this many milliseconds, once they have passed.
    Sleep(u16),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Response {
    pub id: u64,
    pub result: Result<i64, String>,
}

impl From<Method> for Request {
    fn from(method: Method) -> Self {
        Self { id: 0, method }
    }
}
