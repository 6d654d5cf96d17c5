use std::fmt::{self, Write};

const ROW: usize = 16;

/// Displays bytes in rows of 16: the offset, the bytes in hex, and those that are printable ASCII.
///
/// ```text
/// 00000000  48 69 0d 0a                                      |Hi..|
/// ```
#[derive(Clone, Copy, Debug)]
pub struct HexDump<'a>(pub &'a [u8]);

impl fmt::Display for HexDump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, row) in self.0.chunks(ROW).enumerate() {
            if index > 0 {
                f.write_char('\n')?;
            }
            write!(f, "{:08x} ", index * ROW)?;
            row.iter().try_for_each(|byte| write!(f, " {byte:02x}"))?;
            write!(f, "{:padding$}  |", "", padding = 3 * (ROW - row.len()))?;
            for &byte in row {
                f.write_char(if matches!(byte, b' '..=b'~') { byte.into() } else { '.' })?;
            }
            f.write_char('|')?;
        }
        Ok(())
    }
}
