//! An HTTP server that answers as a test says, and keeps what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub const KEY: &str = "mash_0123456789abcdef";

/// How a room of ours describes itself.
pub const OUR_ROOM: &str = r#"{"room_ref":"rm_5a1c0de042","features":["fleet"]}"#;

/// From a request's path and query to a status and a body. `None` hangs.
type Answer = dyn Fn(&str) -> Option<(u16, String)> + Send + Sync;

pub struct Stub {
    pub url: String,
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Stub {
    pub fn start(answer: impl Fn(&str) -> Option<(u16, String)> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stub =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, answer) = (stub.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || serve(stream, &*answer, &requests));
            }
        });
        stub
    }

    /// The variables that name its room.
    pub fn env(&self) -> Vec<(&str, &str)> {
        vec![("AGENTMASH_URL", &self.url), ("AGENTMASH_ROOM", KEY)]
    }

    /// The targets and bodies of the requests that start with `start`, such as `POST /events`.
    pub fn received(&self, start: &str) -> Vec<(String, Value)> {
        self.requests.lock().unwrap().iter().filter(|(line, _)| line.starts_with(start)).cloned().collect()
    }
}

fn serve(mut stream: TcpStream, answer: &Answer, requests: &Mutex<Vec<(String, Value)>>) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    requests.lock().unwrap().push((head.first()?.clone(), serde_json::from_slice(&body).unwrap_or_default()));
    let Some((status, text)) = answer(head[0].split(' ').nth(1)?) else {
        return reader.read_to_end(&mut body).ok().map(drop);
    };
    write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{text}", text.len())
        .ok()
}
