//! Line numbers from byte offsets.

pub struct Lines {
    breaks: Vec<usize>,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        Self { breaks: memchr::memchr_iter(b'\n', text.as_bytes()).collect() }
    }

    /// From 1.
    pub fn at(&self, offset: usize) -> u32 {
        self.breaks.partition_point(|line_break| *line_break < offset) as u32 + 1
    }
}
