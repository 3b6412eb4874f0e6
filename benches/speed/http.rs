//! An HTTP client that costs little, since it shares the machine with the server that it loads.

use std::cell::RefCell;
use std::path::PathBuf;

use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};

use crate::support::server::Room;

pub const CONNECTIONS: usize = 64;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

#[derive(Clone)]
pub enum Listener {
    Tcp(String),
    Unix(PathBuf),
}

#[derive(Clone)]
pub struct Endpoint {
    pub listener: Listener,
    /// A key, or the name of a local room.
    pub room: String,
}

impl From<&Room> for Endpoint {
    fn from(room: &Room) -> Self {
        Self {
            listener: Listener::Tcp(room.url.trim_start_matches("http://").into()),
            room: room.key.clone(),
        }
    }
}

impl Endpoint {
    pub async fn connect(&self) -> Connection {
        let stream: Box<dyn Stream> = match &self.listener {
            Listener::Tcp(address) => Box::new(TcpStream::connect(address).await.unwrap()),
            Listener::Unix(socket) => Box::new(UnixStream::connect(socket).await.unwrap()),
        };
        Connection { stream: BufReader::new(stream), room: self.room.clone() }
    }

    /// Runs `work` on many connections at once.
    pub fn in_parallel(&self, work: impl AsyncFn(&mut Connection)) {
        block_on(join_all((0..CONNECTIONS).map(async |_| work(&mut self.connect().await).await)));
    }

    /// Runs `work` once for each of `numbers`, on whichever of many connections is free.
    pub fn share_out(
        &self,
        numbers: impl Iterator<Item = usize>,
        work: impl AsyncFn(&mut Connection, usize),
    ) {
        let numbers = RefCell::new(numbers);
        let next = || numbers.borrow_mut().next();
        self.in_parallel(async |connection| {
            while let Some(number) = next() {
                work(connection, number).await;
            }
        });
    }
}

pub struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    room: String,
}

impl Connection {
    pub async fn get(&mut self, path: &str) -> String {
        self.send("GET", path, "").await
    }

    pub async fn post(&mut self, path: &str, body: &str) -> String {
        self.send("POST", path, body).await
    }

    /// The body of an answer that must be a success.
    async fn send(&mut self, method: &str, path: &str, body: &str) -> String {
        let request = format!(
            "{method} {path} HTTP/1.1\r\nhost: room\r\nx-agentmash-room: {}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            self.room,
            body.len()
        );
        self.stream.write_all(request.as_bytes()).await.unwrap();
        let mut head = String::new();
        while self.stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut answer = vec![0; length.unwrap_or_else(|| panic!("{path} gave no length: {head}"))];
        self.stream.read_exact(&mut answer).await.unwrap();
        let answer = String::from_utf8(answer).unwrap();
        assert!(head.starts_with("HTTP/1.1 2"), "{path}: {head}{answer}");
        answer
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}
